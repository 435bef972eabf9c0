"""The right name for a sample, or none."""
import os
import random
import shutil
import signal

import pytest
from harness import CLOCK, FOREVER
from needs import needs

LAYOUTS = {
    "PIE": ("-fPIE", "-pie"),
    "fixed address": ("-fno-PIE", "-no-pie"),
    "static": ("-static",),
    "static PIE": ("-static-pie",),
    "lld": ("-fuse-ld=lld",),
    "gold": ("-fuse-ld=gold",),
    "code and data in one segment": ("-Wl,-z,noseparate-code",),
    "two text segments": ("-DFAR", "-no-pie", "-Wl,--section-start=far_text=0x900000"),
    "no build id": ("-Wl,--build-id=none",),
    "long build id": ("-Wl,--build-id=0x" + "ab" * 32,),
}


def plugin(t, name, *flags):
    return t.build("plugin", "-shared", "-fPIC", f"-DNAME={name}", *flags)


@pytest.mark.parallel
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_named_from_records_and_from_proc(t, layout):
    split = t.build("split", *LAYOUTS[layout])
    t.snapshot(*CLOCK, "--", split, 0.4).assert_split()
    t.snapshot(*CLOCK, "-d", 0.4, "-p", t.start(split, FOREVER).pid).assert_split()


@pytest.mark.parallel
def test_a_32_bit_program_is_named(t):
    bare = t.build("bare", "-m32", "-nostdlib", "-static")
    assert t.snapshot(*CLOCK, "-n", 1, "-d", 0.3, "--", bare).share(symbol="narrow", dso="bare") > 80


@pytest.mark.parallel
def test_a_stripped_program_has_its_exported_names_and_a_row_for_each_other_function(t):
    snapshot = t.snapshot(*CLOCK, "--", t.build("split", "-s", "-rdynamic"), 0.5)
    assert [row["symbol"][:9] for row in snapshot.rows(dso="split")[:3]] == ["sixty", "thirty", "[split+0x"]
    assert "split is stripped" in snapshot.notice("no-symbols")


@pytest.mark.parallel
@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)])
def test_a_debug_link_is_followed_only_to_the_matching_file(t, flags):
    split = t.copy(t.build("split", *flags))
    (t.dir / ".debug").mkdir()
    t.sh("objcopy", "--only-keep-debug", split, ".debug/split.debug")
    t.sh("objcopy", "--strip-all", "--add-gnu-debuglink=.debug/split.debug", split)
    os.mkfifo(t.dir / "split.debug")  # lies before it on the search path, and would block
    t.snapshot(*CLOCK, "--", split, 0.4).assert_split()
    t.sh("objcopy", "--only-keep-debug", t.build("split", "-O1", *flags), ".debug/split.debug")
    assert t.snapshot(*CLOCK, "--", split, 0.2)["rows"][0]["symbol"].startswith("[split+0x")


def test_a_debug_file_is_found_by_build_id_in_the_targets_own_root(root):
    program = root.build("split", "-static", "-Wl,--build-id=0x0123456789abcdef")
    debug = root.dir / "usr/lib/debug/.build-id/01/23456789abcdef.debug"
    debug.parent.mkdir(parents=True)
    root.sh("objcopy", "--only-keep-debug", program, debug)
    root.sh("objcopy", "--strip-all", program, "split")
    root.snapshot(*CLOCK, "-d", 0.4, "-p", root.start("chroot", root.dir, "/split", FOREVER).pid).assert_split()


@pytest.mark.parallel
def test_each_program_keeps_its_samples_across_exec(any_way):
    first = any_way.build("split", "-no-pie")
    second = any_way.copy(any_way.build("split", "-no-pie", "-Dsixty=other"), "second")
    snapshot = any_way.snapshot(*CLOCK, "-s", "comm,symbol", "--", first, 0.3, second, 0.3)
    assert snapshot.seconds(comm="split", symbol="sixty") == pytest.approx(0.18, rel=0.35)
    assert snapshot.seconds(comm="second", symbol="other") == pytest.approx(0.18, rel=0.35)
    assert not snapshot.rows(comm="second", symbol="sixty") and not snapshot.rows(comm="split", symbol="other")


@pytest.mark.parallel
def test_libraries_that_take_turns_at_one_address_keep_their_samples(any_way):
    host = any_way.build("host", "-ldl")
    snapshot = any_way.snapshot(*CLOCK, "--", host, 20, plugin(any_way, "aaa"), 0.03, plugin(any_way, "bbb"), 0.01)
    assert snapshot.row(symbol="aaa")["percent"] == pytest.approx(73, abs=12)
    assert snapshot.row(symbol="bbb")["percent"] == pytest.approx(24, abs=10)


def test_a_reused_pid_is_another_process(root):
    needs("clone3 with set_tid")
    snapshot = root.snapshot(*CLOCK, "-s", "process,symbol", "--", root.build("tasks"), "reuse", 0.4)
    first, second = snapshot.row(symbol="big_work"), snapshot.row(symbol="small_work")
    assert first["pid"] == second["pid"]
    assert (first["comm"], second["comm"]) == ("big", "tasks")


@pytest.mark.parallel
@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)])
def test_a_file_that_is_rewritten_between_runs_never_lends_its_names(any_way, flags):
    old, new = any_way.build("split", *flags), any_way.build("split", "-Dsixty=newer", *flags)
    snapshot = any_way.snapshot(*CLOCK, "--", "sh", "-c", f"cp {old} job; ./job 0.02; cp {new} job; ./job 0.5")
    assert snapshot.seconds(symbol="newer") == pytest.approx(0.3, rel=0.3)
    assert snapshot.seconds(symbol="sixty") < 0.03
    snapshot = any_way.snapshot(*CLOCK, "--", "sh", "-c", f"cp {old} job; ./job 0.5; cp {new} job")
    assert not snapshot.rows(symbol="newer")


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)])
def test_a_file_that_is_rewritten_before_ptop_can_open_it_has_no_names(root, flags):
    old, new = root.build("split", *flags), root.build("split", "-Dsixty=newer", *flags)
    stream = root.stream(*CLOCK, "-d", 0.2, "--dsos", "job")
    stream.send_signal(signal.SIGSTOP)
    root.sh(root.copy(old, "job"), 0.2)
    root.copy(new, "job")
    stream.send_signal(signal.SIGCONT)
    snapshots = root.finish(stream)
    assert {row["symbol"] for snapshot in snapshots for row in snapshot["rows"]} == {"[unknown]"}
    assert any("job" in snapshot.notice("no-symbols") for snapshot in snapshots)


@pytest.mark.parallel
def test_a_program_that_was_replaced_before_ptop_started_keeps_its_names(any_way):
    target = any_way.start(any_way.copy(any_way.build("split")), FOREVER)
    any_way.copy(any_way.build("split", "-Dsixty=newer"), "next").rename(any_way.dir / "split")
    any_way.snapshot(*CLOCK, "-d", 0.4, "-p", target.pid).assert_split()


def test_a_file_known_from_proc_and_from_records_is_one_dso(root):
    root.start(root.build("split"), FOREVER)
    snapshot = root.snapshot(*CLOCK, "-a", "--", root.build("split"), 0.3)
    assert len(snapshot.rows(symbol="sixty")) == 1


@pytest.mark.parallel
def test_damage_past_the_code_costs_only_names(t):
    whole = t.build("split", "-g0").read_bytes()
    tables = whole.index(b"GCC: ") if b"GCC: " in whole else len(whole) - 3000
    chance = random.Random(1)
    for attempt in range(12):
        damaged = bytearray(whole[:chance.randrange(tables, len(whole))] if attempt % 3 == 0 else whole)
        for _ in range(200):
            damaged[chance.randrange(tables, len(damaged))] = chance.choice([0, 1, 0x7F, 0xFF])
        program = t.dir / f"damaged{attempt}"
        program.write_bytes(damaged)
        program.chmod(0o755)
        assert t.snapshot(*CLOCK, "-s", "dso", "--", program, 0.05)["rows"][0]["dso"] == program.name


@pytest.mark.parallel
@pytest.mark.built_with("libiberty")
def test_cpp_names_are_demangled(t):
    symbol = t.snapshot(*CLOCK, "--", t.build("templates", "-std=c++17"), 0.2)["rows"][0]["symbol"]
    assert symbol.startswith("storage::engine::ConcurrentHashTable<std::") and ">::find_free_slot(" in symbol


def test_kernel_code_is_named(root):
    needs("kernel addresses")
    snapshot = root.snapshot(*CLOCK, "-U", "--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=60")
    known = {line.split()[2] for line in open("/proc/kallsyms")}
    assert sum(row["percent"] for row in snapshot["rows"] if row["symbol"] in known) > 85


@pytest.mark.parallel
def test_the_vdso_is_named(any_way):
    snapshot = any_way.snapshot(*CLOCK, "--", any_way.build("places"), "vdso", 0.3)
    symbol = snapshot.rows(dso="[vdso]")[0]["symbol"]
    assert "clock_gettime" in symbol or symbol.startswith("[vdso+0x")


@pytest.mark.parallel
@pytest.mark.parametrize("memory", ["anonymous", "memfd"])
def test_generated_code_has_a_row_and_a_reason(root, memory):
    needs("x86-64 or arm64", "executable memory")
    snapshot = root.snapshot(*CLOCK, "--", root.build("places"), memory, 0.5)
    assert snapshot.row(dso="[jit]")["percent"] > 80
    assert "generated" in snapshot.notice("no-symbols")


def test_bpf_programs_are_named_whether_loaded_before_or_after(root):
    needs("CAP_BPF", "BPF symbols")
    places = root.build("places")
    after = root.snapshot(*CLOCK, "--", places, "bpf", 0.3)
    before = root.snapshots(*CLOCK, "-n", 3, "-d", 0.3, "-p", root.start(places, "bpf", FOREVER).pid)
    for snapshot in (after, *before):
        assert snapshot["rows"][0]["symbol"].endswith("_multiplies") and snapshot["rows"][0]["dso"] == "[bpf]"


def test_outside_text_stays_text(t):
    name = 'a"\\\x1b[31m\n\u65e5'
    program = shutil.copy(t.build("tasks"), os.fsencode(t.dir) + b"/x\x1b]0;\xff")
    target = t.start(os.fsdecode(program), "orphan", name)
    arguments = (*CLOCK, "-d", 0.3, "-s", "comm,dso", "-p", target.pid)
    for locale in ("C.UTF-8", "C"):
        t.env["LC_ALL"] = locale
        top = t.snapshot(*arguments)["rows"][0]
        assert (top["comm"], top["dso"]) == (name, "x\x1b]0;\\xff")
        text = t.output("-b", *arguments)
        assert "\x1b" not in text and "\\x1b[31m\\x0a" in text
