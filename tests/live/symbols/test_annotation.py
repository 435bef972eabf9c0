"""Lines, inlined functions and instructions: in batch mode and on the screen."""
import os
import random
import re
import shutil
import signal
import time

import pytest
from harness import CLOCK, FOREVER, WORKLOADS
from needs import kernel_build_id, needs, needs_compiler, needs_library

pytestmark = pytest.mark.parallel

SOURCE = (WORKLOADS / "lines.c").read_text().splitlines()
HEAVY, LIGHT = (next(number for number, text in enumerate(SOURCE, 1) if mark in text) for mark in ("heavy line", "light line"))

FORMS = {
    "gcc, DWARF 4": ("cc", "-gdwarf-4"),
    "gcc, DWARF 5": ("cc", "-gdwarf-5"),
    "gcc, compressed": ("cc", "-gz"),
    "gcc, zstd": ("cc", "-Wl,--compress-debug-sections=zstd"),
    "gcc, split 4": ("cc", "-gdwarf-4", "-gsplit-dwarf"),
    "gcc, split 5": ("cc", "-gdwarf-5", "-gsplit-dwarf"),
    "gcc, LTO": ("cc", "-flto"),
    "clang, DWARF 4": ("clang", "-gdwarf-4"),
    "clang, DWARF 5": ("clang", "-gdwarf-5"),
    "clang, split": ("clang", "-gsplit-dwarf"),
    "clang, lld": ("clang", "-fuse-ld=lld"),
}


def build_here(t, compiler="cc", *flags):
    """From a copy of the source, which the test may then change."""
    needs_compiler(compiler, *flags)
    for name in "lines.c", "spin.h":
        shutil.copy(WORKLOADS / name, t.dir)
    t.sh(compiler, "-O2", "-g", *flags, "-c", "lines.c")
    t.sh(compiler, "-O2", "-g", *flags, "lines.o", "-o", "lines")
    return t.dir / "lines"


def annotate(t, *arguments):
    return t.snapshot(*CLOCK, "--annotate", "outer", *arguments)


def assert_lines(snapshot, has_text=True):
    lines = {(line["line"], line["inline"]): line for line in snapshot["annotation"]["lines"]}
    assert [lines[HEAVY, None]["percent"], lines[LIGHT, "tucked_in"]["percent"]] == pytest.approx([75, 25], abs=8)
    assert lines[HEAVY, None]["text"].strip() == (SOURCE[HEAVY - 1].strip() if has_text else "")
    assert lines[HEAVY, None]["file"].endswith("/lines.c")
    assert sum(instruction["percent"] for instruction in snapshot["annotation"]["instructions"]) == pytest.approx(100, abs=0.01)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_debug_information(t, form):
    if "zstd" in form:
        needs_library("libzstd")
    assert_lines(annotate(t, "--", build_here(t, *FORMS[form]), 0.3))


def test_a_debug_file_that_dwz_has_shared(t):
    needs("dwz")
    lines = build_here(t)
    for name in "lines.debug", "twin.debug":
        t.sh("objcopy", "--only-keep-debug", lines, name)
    t.sh("dwz", "-m", "shared.debug", "-r", "lines.debug", "twin.debug")
    t.sh("objcopy", "--strip-all", "--add-gnu-debuglink=lines.debug", lines)
    assert_lines(annotate(t, "--", lines, 0.3))


def test_rows_by_line_and_by_inlined_function(any_way):
    lines = any_way.build("lines")
    snapshot = any_way.snapshot(*CLOCK, "-s", "srcline", "--", lines, 0.4)
    assert snapshot.share(line=HEAVY, file=str(WORKLOADS / "lines.c")) == pytest.approx(75, abs=10)
    snapshot = any_way.snapshot(*CLOCK, "-s", "inline,symbol", "--", lines, 0.4)
    assert snapshot.share(inline="tucked_in", symbol="outer") == pytest.approx(25, abs=8)
    assert snapshot.share(inline="outer") == pytest.approx(75, abs=10)


def test_without_debug_information_there_is_code_and_a_remedy(t):
    lines = t.build("lines", "-g0")
    snapshot = annotate(t, "-s", "line", "--", lines, 0.2)
    assert snapshot["annotation"]["instructions"] and not snapshot["annotation"]["lines"]
    assert "-g" in snapshot.notice("annotation") and "-g" in snapshot.notice("no-lines")
    assert (snapshot["rows"][0]["file"], snapshot["rows"][0]["line"]) == ("[outer]", -1)


def test_source_that_is_missing_elsewhere_newer_or_hostile(t):
    lines = build_here(t)
    (t.dir / "elsewhere").mkdir()
    moved = (t.dir / "lines.c").rename(t.dir / "elsewhere/lines.c")
    os.mkfifo(t.dir / "lines.c")
    snapshot = annotate(t, "--", lines, 0.3)
    assert_lines(snapshot, has_text=False)
    assert "--source-dir" in snapshot.notice("annotation")

    snapshot = annotate(t, "--source-dir", "elsewhere", "--", lines, 0.3)
    assert_lines(snapshot)
    assert not snapshot.notice("annotation")

    moved.write_bytes(moved.read_bytes().replace(b"\n", b"\r\n").replace(b"the light", b"\x1b[2J\xff"))
    assert_lines(annotate(t, "--source-dir", "elsewhere", "--", lines, 0.3))
    text = t.output("--annotate", "OUTER", "--source-dir", "elsewhere", "--", lines, 0.1)
    assert "is newer than the binary" in text and "\\x1b[2J\\xff" in text and "\x1b" not in text


@pytest.mark.alone
def test_the_code_is_that_which_ran_after_an_upgrade(t):
    lines = t.copy(t.build("lines"))
    target = t.start(lines, FOREVER)
    os.replace(t.copy(t.build("split")), lines)
    assert_lines(annotate(t, "-d", 0.3, "-p", target.pid))


@pytest.mark.alone
def test_also_when_its_process_and_file_have_gone(t):
    lines = t.copy(t.build("lines"))
    assert_lines(annotate(t, "--", "sh", "-c", f"{lines} 0.6; rm {lines}; sleep 0.1"))


@pytest.mark.alone
def test_a_file_that_is_written_over_shows_no_code(t):
    lines = t.copy(t.build("lines"))
    snapshot = annotate(t, "--", "sh", "-c", f"{lines} 0.6; cat {t.build('split')} >{lines}")
    assert not snapshot["annotation"]["instructions"] and "changed" in snapshot.notice("annotation")


@pytest.mark.alone
def test_source_and_debug_file_come_from_the_container(root):
    lines = build_here(root)
    script = (f"mkdir held && cp lines lines.c held && cd held && mount -t tmpfs none {root.dir} && cp * {root.dir} && cd {root.dir} && "
              "objcopy --only-keep-debug lines lines.debug && objcopy --strip-all --add-gnu-debuglink=lines.debug lines && "
              f"exec ./lines {FOREVER}")
    needs("mount namespaces", "no chroot")
    target = root.start("unshare", "-m", "sh", "-c", script)
    lines.unlink()
    (root.dir / "lines.c").write_text("the host's file\n" * 99)
    assert_lines(annotate(root, "-d", 0.3, "-p", target.pid))


def test_a_vmlinux_gives_lines_only_if_it_is_the_running_kernel(root):
    """It is made up: one function of one line, as long as any kernel's text, under this kernel's build id."""
    needs("a kernel build id", "kernel addresses")
    (root.dir / "kernel.c").write_text('void _start(void)\n{\n__asm__("nop; .fill 0x4000000");\n}\n')
    work = "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=3000"
    for digits, has_lines in (kernel_build_id(), True), ("ab" * 20, False):
        root.sh("cc", "-g", "-nostdlib", "-static", f"-Wl,--build-id=0x{digits}", "kernel.c", "-o", "vmlinux")
        snapshot = root.snapshot(*CLOCK, "-k", "vmlinux", "-s", "line", *work)
        assert (snapshot.share(dso="[kernel]", file=f"{root.dir}/kernel.c", line=3) > 50) == has_lines


@pytest.mark.built_with("a disassembler")
def test_an_instructions_total_is_never_below_its_own_share(t):
    annotation = t.snapshot(*CLOCK, "-g", "--annotate", "lead", "--", t.build("halves"), 0.5)["annotation"]
    assert all(line["inclusive"] >= line["percent"] - 1e-6 for line in annotation["instructions"] + annotation["lines"])
    assert sum(line["inclusive"] for line in annotation["instructions"]) == pytest.approx(100, abs=0.5)
    assert sum(line["percent"] for line in annotation["instructions"]) == pytest.approx(50, abs=8)


def test_a_name_without_samples(t):
    snapshot = t.snapshot(*CLOCK, "--annotate", "outr", "--", t.build("lines"), 0.1)
    assert snapshot["annotation"] is None and "Did you mean 'outer'" in snapshot.notice("annotation")


@pytest.mark.needs("x86-64")
def test_both_syntaxes(t):
    texts = [" ".join(instruction["text"] for instruction in annotate(t, "-M", syntax, "--", t.build("lines"), 0.1)["annotation"]["instructions"])
             for syntax in ("att", "INTEL")]
    assert "imul %r" in texts[0] and "imul r" in texts[1] and all("<cold_callee>" in text for text in texts)
    t.refuses(2, "att or intel", "-M", "arm")


def test_damaged_debug_information_costs_only_lines(t):
    whole, chance = t.build("lines").read_bytes(), random.Random(1)
    sections = re.findall(r"\.debug_\w+ +\w+ +\w+ (\w+) (\w+)", t.sh("readelf", "-SW", t.build("lines")).decode())
    for _ in range(12):
        damaged = bytearray(whole)
        for start, size in sections:
            for _ in range(chance.choice([0, 1, 10])):
                damaged[int(start, 16) + chance.randrange(int(size, 16))] = chance.randrange(256)
        (t.dir / "damaged").write_bytes(damaged)
        (t.dir / "damaged").chmod(0o755)
        assert annotate(t, "--", "./damaged", 0.05)["annotation"]["instructions"]


@pytest.mark.alone
@pytest.mark.built_with("a disassembler")
def test_the_screen_drills_down_follows_a_call_and_returns(t, open_screen):
    ui = open_screen("-e", "cpu-clock", "--", t.build("lines"), FOREVER, size=(100, 30))
    ui.shows("outer")
    ui.press("Enter")
    ui.shows("the heavy line", "mixed", "Skid")
    ui.press("s")
    ui.shows("samples, source", "inlined tucked_in", such_that=lambda text: re.search(rf"^ +[678]\d\.\d% +{HEAVY} .*heavy", text, re.M))
    ui.press("s")
    ui.shows("assembly", without=["heavy line"])
    ui.press("/", "COLD_C", "Enter", "Enter")
    ui.shows("cold_callee in lines")
    ui.press("s")
    ui.shows("the cold line")
    ui.press("Escape", "Escape")
    ui.shows("outer in lines", "assembly")
    ui.press("Escape")
    ui.shows("Share", without=["assembly"])


@pytest.mark.alone
@pytest.mark.built_with("a disassembler")
def test_an_annotation_is_live_and_keeps_to_the_zoom(t, open_screen):
    lines = t.build("lines")
    busy, stopped = t.start(lines, FOREVER), t.start(t.copy(lines, "other"), FOREVER)
    ui = open_screen("-e", "cpu-clock", "-z", "-d", 0.3, "-s", "process", "--filter", "^other", "-p", f"{busy.pid},{stopped.pid}")
    ui.shows("other")
    ui.press("Enter", "a")
    ui.shows("outer in other", "the heavy line", without=[" 0 samples"])
    stopped.send_signal(signal.SIGSTOP)
    time.sleep(0.3)
    ui.shows("outer in other", " 0 samples")
