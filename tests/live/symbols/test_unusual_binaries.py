"""Names and lines of programs that are built, stored or replaced in a less common way."""
import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from harness import CLOCK, FOREVER, PERF_RECORD, WORKLOADS, wait_for
from needs import needs

NO_BUILD_ID = "-Wl,--build-id=none"
HOT_LINE = next(number for number, line in enumerate((WORKLOADS / "packaged.c").read_text().splitlines(), 1) if "hot line" in line)


def user_share(snapshot, **labels):
    return 100 * snapshot.share(**labels) / (100 - snapshot.share(dso="[kernel]"))


@pytest.mark.parallel
def test_one_program_without_a_build_id_is_one_row_however_often_it_runs(t):
    program = t.build("split", NO_BUILD_ID)
    snapshot = t.snapshot(*CLOCK, "--", "sh", "-c", f"for i in 1 2 3 4 5 6; do {program} 0.05; sleep 0.15; done >/dev/null")
    assert len(snapshot.rows(symbol="sixty")) == 1


@pytest.mark.parallel
@pytest.mark.parametrize("flags", [(), ("-gdwarf-4",), ("-fuse-ld=lld",)])
def test_the_lines_of_a_dropped_function_are_not_given_to_live_code(t, flags):
    program = t.build("packaged", "-ffunction-sections", "-Wl,--gc-sections", "-pie", "-fPIE", *flags)
    assert user_share(t.snapshot(*CLOCK, "-s", "line", "--", program, "twin"), line=HOT_LINE) > 90


@pytest.mark.parallel
def test_folded_functions_are_known_by_each_name_also_once_saved(t):
    program = t.build("packaged", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all")
    t.output(*CLOCK, "-o", "run.pb.gz", "--", program, "twin")
    for source in ("--", program, "twin"), ("-i", "run.pb.gz"):
        for name in "twin", "never_called":
            snapshot = t.snapshot("--symbols", name, "--annotate", name, *source)
            [row] = snapshot["rows"]
            assert {row["symbol"], *row["aliases"]} == {"twin", "never_called"} and snapshot["annotation"]


@pytest.mark.parallel
def test_a_file_without_section_headers_has_names_and_callers(t):
    needs("a 64-bit machine")
    program = t.copy(t.build("split", "-rdynamic"))
    image = bytearray(program.read_bytes())
    image[0x28:0x30], image[0x3c:0x40] = bytes(8), bytes(4)
    program.write_bytes(image)
    assert t.folded(*CLOCK, "-g", "--", program, 0.3).share("main", "sixty") > 40


@pytest.mark.parallel
def test_a_library_that_is_mapped_from_inside_a_zip(t):
    library = t.build("packaged", "-shared", "-fPIC")
    member = zipfile.ZipInfo("lib/native.so")
    start = 1 << 16
    gap = start - 30 - len(member.filename) - 4
    member.extra = b"\xfe\xca" + gap.to_bytes(2, "little") + bytes(gap)
    with zipfile.ZipFile(t.dir / "app.apk", "w") as archive:
        archive.writestr(member, library.read_bytes())
    address = re.search(r"(\w+) T twin", t.sh("nm", library).decode())[1]
    snapshot = t.snapshot(*CLOCK, "--", t.build("packaged"), "zip", "app.apk", start, address)
    assert user_share(snapshot, symbol="twin") > 90 and "app.apk" in snapshot["rows"][0]["dso"]


def test_a_daemon_that_has_called_chroot_keeps_its_debug_file(root):
    program = root.copy(root.build("packaged"))
    root.sh("objcopy", "--only-keep-debug", program, "packaged.debug")
    root.sh("objcopy", "--strip-all", "--add-gnu-debuglink=packaged.debug", program)
    (root.dir / "empty").mkdir()
    target = root.start(program, "chroot", "empty")
    assert user_share(root.snapshot(*CLOCK, "-d", 0.3, "-s", "symbol,line", "-p", target.pid), symbol="twin", line=HOT_LINE) > 90


@pytest.mark.parallel
@pytest.mark.parametrize("version, packer", [(4, "dwp"), (5, "llvm-dwp")])
def test_inlined_functions_come_from_a_dwp(t, version, packer):
    needs(packer)
    (t.dir / "app.c").write_text("static inline __attribute__((always_inline)) void folded_in(void) { for (volatile int i = 0; i < 200000000;) i++; }\n"
                                 "int main(void) { folded_in(); }\n")
    compiler = "cc" if version == 4 else "clang"
    needs(compiler)
    t.sh(compiler, "-O2", f"-gdwarf-{version}", "-gsplit-dwarf", *["-fno-split-dwarf-inlining"] * (version == 5), "-c", "app.c")
    t.sh(compiler, "app.o", "-o", "app")
    t.sh(packer, "app.dwo", "-o", "app.dwp")
    (t.dir / "app.dwo").unlink()
    assert t.folded(*CLOCK, "-g", "--inline", "--", "./app").share("main", "folded_in_[i]") > 80


def test_two_builds_with_one_inode_in_two_btrfs_subvolumes(root):
    needs("mkfs.btrfs", "btrfs")
    with open(root.dir / "disk", "wb") as disk:
        disk.truncate(128 << 20)
    root.sh("mkfs.btrfs", "-q", "disk")
    (root.dir / "mount").mkdir()
    root.sh("mount", "-o", "loop", "disk", "mount")
    root.cleanup.callback(root.sh, "umount", "-l", "mount")
    (root.dir / "at").mkdir()
    pids = []
    for name in "first", "other":
        root.sh("btrfs", "-q", "subvolume", "create", f"mount/{name}")
        shutil.copy(root.build("split", NO_BUILD_ID, f"-Dsixty={name}"), root.dir / "mount" / name / "app")
    assert len({(root.dir / "mount" / name / "app").stat().st_ino for name in ("first", "other")}) == 1
    for name in "first", "other":
        pids.append(root.start("unshare", "-m", "sh", "-c", f"mount --bind mount/{name} at && exec at/app {FOREVER}").pid)
    snapshot = root.snapshot(*CLOCK, "-d", 0.4, "-s", "symbol,process", "-p", ",".join(map(str, pids)))
    assert [[row["pid"] for row in snapshot.rows(symbol=name)] for name in ("first", "other")] == [[pid] for pid in pids]


@pytest.mark.parallel
def test_a_program_that_is_replaced_during_a_recording_does_not_get_the_new_names(t):
    needs("perf", "perf record")
    for name in "older", "newer":
        t.copy(t.build("split", f"-Dsixty={name}"), name)
    t.sh(*PERF_RECORD, "-q", "-o", "perf.data", *CLOCK, "sh", "-c", "mv older app; ./app 0.6; mv newer app; ./app 0.2")
    snapshot = t.snapshot("-i", "perf.data")
    assert 5 < snapshot.share(symbol="newer") < 25 and not snapshot.rows(symbol="older")


def generated_code_of(t, target):
    path = Path(f"/tmp/perf-{target.pid}.map")
    t.cleanup.callback(path.unlink, missing_ok=True)
    return path, next(line for line in Path(f"/proc/{target.pid}/maps").read_text().splitlines() if "rwx" in line).split("-")[0]


@pytest.mark.parallel
def test_a_java_map_names_nothing_once_it_may_be_older_than_the_code(t):
    target = t.start(t.copy(t.build("runtime"), "java"), "nothing", FOREVER)
    path, start = generated_code_of(t, target)
    path.write_text(f"0x{start} 0x100 void Old.run()\n")
    stream = t.stream(*CLOCK, "-d", 0.2, "-p", target.pid)
    assert b"Old.run" in stream.stdout.readline() + stream.stdout.readline()
    line = wait_for(lambda: b"Old.run" not in (line := stream.stdout.readline()) and line, "the name stays")
    assert b"[generated code]" in line and b"Compiler.perfmap again" in line


def test_a_long_map_is_read_to_its_end(t):
    target = t.start(t.build("runtime"), "nothing", FOREVER)
    path, start = generated_code_of(t, target)
    with path.open("w") as out:
        out.writelines(f"{0x100000 + 16 * i:x} 10 JS:*function_{i} /srv/app/node_modules/package/lib/index.js:{i}:1\n" for i in range(1_300_000))
        out.write(f"{start} 100 last_of_all\n")
    assert os.path.getsize(path) > 100 << 20
    assert t.snapshot(*CLOCK, "-d", 0.3, "-p", target.pid)["rows"][0]["symbol"] == "last_of_all"
