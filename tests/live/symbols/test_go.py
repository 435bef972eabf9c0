"""Names, lines and stacks of Go programs, with each toolchain that is installed."""
import contextlib
import struct
import time
from pathlib import Path

import pytest

import elf_file
import go_table
from go_toolchains import TOOLCHAINS, build_switches, minor_version
from harness import CLOCK, PATIENCE, PERF_RECORD, WORKLOADS, Folded, wait_for
from needs import needs
from perf_data import Attr, file

pytestmark = [pytest.mark.built_with("Jansson", "protobuf-c"), pytest.mark.needs("x86-64 or arm64")]
STRIP = "-ldflags=-s -w"
SOURCE = WORKLOADS / "switches.go"
INNER_LINE = next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if "// the inner line" in line)
OUTER = ("runtime.goexit", "runtime.main", "main.main", "main.outer")
SECONDS = 0.2  # 800 samples, in which a share of 60% has a standard deviation of 1.7


@pytest.fixture(params=TOOLCHAINS)
def go(request):
    return request.param


def stripped(t, go="go", *flags, **options):
    return build_switches(go, t.programs, STRIP, *flags, **options)


def stacks_of(t, program, mode, *options):
    """By the kernel's chain alone."""
    return t.folded(*CLOCK, *(options or ["-g"]), "--no-runtimes", "--", program, mode, SECONDS)


def reads_frames_with_bpf(ptop):
    """The first of its BPF programs for samples only filters them."""
    count = 0
    for path in Path(f"/proc/{ptop.pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            count += "prog_type:\t7\n" in path.read_text()
    return count > 1


def stacks_with_bpf(t, *command, events=CLOCK):
    """The program idles until ptop has had time to find it."""
    ptop = t.spawn_ptop("--format", "folded", *events, "-g", "--", *command, "start")
    wait_for(lambda: reads_frames_with_bpf(ptop), "ptop loads no program for Go")
    time.sleep(0.5)
    (t.dir / "start").touch()
    out, err = ptop.communicate(timeout=PATIENCE)
    assert ptop.returncode == 0, err
    return Folded(out.decode())


def assert_split(snapshot):
    shares = [snapshot.share(symbol=f"main.{name}", dso="switches") for name in ("sixty", "thirty", "ten")]
    assert sum(shares) > 80, snapshot
    assert [100 * share / sum(shares) for share in shares] == pytest.approx([60, 30, 10], abs=8)


def assert_only_called_by(stacks, function, *callers):
    """A stack may end at the function, if it says so."""
    found = {caller for frames, _ in stacks for caller, callee in zip(frames, frames[1:]) if callee == function}
    assert set() < found - {"[incomplete]"} <= set(callers)


def without_section_headers(t, program):
    copy = t.copy(program)
    with open(copy, "r+b") as changed:
        changed.seek(0x28)
        changed.write(bytes(8))
        changed.seek(0x3c)
        changed.write(bytes(4))
    return copy


@pytest.mark.parallel
@pytest.mark.parametrize("linking", ["plain", "pie", "cgo", "cgo pie", "no sections"])
def test_a_stripped_program_has_names_lines_and_callers(t, go, linking):
    program = stripped(t, go, *["-buildmode=pie"] * (linking not in ("plain", "cgo")), cgo="cgo" in linking)
    if linking == "no sections":
        program = without_section_headers(t, program)
    t.output(*CLOCK, "-g", "-o", "run.pb.gz", "--", program, "split", SECONDS)
    snapshot = t.snapshot("-i", "run.pb.gz")
    assert_split(snapshot)
    assert "switches" not in snapshot.notice("no-symbols")
    assert t.folded("-i", "run.pb.gz").share(*OUTER, "main.split", "main.sixty") > 45
    assert t.snapshot("-i", "run.pb.gz", "-s", "inline").share(inline="main.square") > 50
    assert t.snapshot("-i", "run.pb.gz", "-s", "line").share(file=str(SOURCE), line=INNER_LINE) > 50


@pytest.mark.parallel
@pytest.mark.parametrize("flags", [(), ("-trimpath",)])
def test_stripping_changes_no_name_or_line(t, go, flags):
    """The same addresses are looked up in both builds, by giving a recording of one the other file."""
    needs("perf record", "objcopy")
    program = t.copy(build_switches(go, t.programs, *flags, "-ldflags=-B 0x0123456789abcdef0123456789abcdef01234567"))
    t.sh(*PERF_RECORD, "-o", "perf.data", "-e", "cpu-clock:u", "-F", 3989, program, "grows", SECONDS)

    def rows():
        snapshot = t.snapshot("-i", "perf.data", "--symfs", t.dir / "root", "--entries", 10000, "-s", "dso,symbol,inline,line")
        return {(row["symbol"], row["inline"], row["file"], row["line"], row["percent"]) for row in snapshot.rows(dso="switches")}

    copy = t.dir / "root" / program.relative_to("/")
    copy.parent.mkdir(parents=True)
    program.rename(copy)
    before = rows()
    t.sh("objcopy", "--strip-all", copy)
    assert b".debug_line" not in copy.read_bytes() and b".zdebug_line" not in copy.read_bytes()
    assert rows() == before and len(before) > 30


@pytest.mark.parallel
@pytest.mark.built_with("a disassembler")
def test_annotation_has_the_source_and_names_callees(t):
    text = t.output(*CLOCK, "--annotate", "main.sixty", "--", stripped(t), "split", SECONDS)
    assert "// the inner line" in text and "main.square" in text
    assert "main.leaf" in t.output(*CLOCK, "--annotate", "main.brief", "--", stripped(t), "tiny", SECONDS)


@pytest.mark.parametrize("machine", elf_file.MACHINES, ids=lambda machine: str(machine.number))
@pytest.mark.parametrize("magic", go_table.MAGICS, ids=hex)
def test_each_format_is_read_for_each_word_size(bench, machine, magic):
    (bench.dir / "made").write_bytes(go_table.program(machine, magic))
    attr, start = Attr(type=1), 0x10000 + elf_file.TEXT + go_table.SIZE * go_table.NAMES.index("runtime.newstack")
    (bench.dir / "perf.data").write_bytes(file([attr], attr.map(1, 0x10000, "/made"), attr.sample(2, start + 15), attr.sample(3, start + 16)))
    rows = bench.snapshot("-i", "perf.data", "--symfs", bench.dir, "-s", "symbol,inline,line")["rows"]
    assert {(row["symbol"], row["inline"], row["file"], row["line"]) for row in rows} == {
        ("runtime.newstack", "runtime.newstack", "main.go", 7), ("runtime.newstack", "main.leaf", "main.go", 9)}


def test_an_unknown_format_has_no_names_and_says_so(t):
    program = t.copy(stripped(t))
    data = program.read_bytes()
    [header] = [header for magic in (0xfffffffa, 0xfffffff0, 0xfffffff1) for size in (1, 4)
                if (header := struct.pack("IHBB", magic, 0, size, 8)) in data]
    program.write_bytes(data.replace(header, b"\xf2" + header[1:]))  # the runtime refuses to start with it
    snapshot = t.snapshot("-e", "page-faults", "-c", 1, "--", "sh", "-c", f"for i in 1 2 3 4 5 6 7 8; do {program} 2>&-; done; true")
    assert {row["symbol"] for row in snapshot.rows(dso="switches")} == {"[unknown]"}
    assert "switches is a stripped Go program whose table" in snapshot.notice("no-symbols")


@pytest.mark.parallel
def test_no_prologue_or_leaf_skips_a_caller(t, go):
    stacks = stacks_of(t, stripped(t, go), "tiny")
    assert stacks.share(*OUTER, "main.tiny") > 85
    assert_only_called_by(stacks, "main.leaf", "main.brief")
    assert_only_called_by(stacks, "main.brief", "main.tiny")


@pytest.mark.parallel
@pytest.mark.needs("x86-64")
@pytest.mark.parametrize("mode, inner", [("vdso", "clock_gettime"), ("system", "runtime.systemstack"), ("faults", "runtime.sigpanic")])
def test_stacks_are_whole_across_a_switch(t, go, mode, inner):
    stacks = stacks_of(t, stripped(t, go), mode)
    whole = sum(weight for frames, weight in stacks if frames[1:6] == [*OUTER, f"main.{mode}"] and any(inner in frame for frame in frames))
    assert whole > 0.5 * stacks.weight() and stacks.share("[incomplete]") < 8
    if mode == "system":
        assert_only_called_by(stacks, "runtime.callers", "main.system", "runtime.Callers", "runtime.mProf_Malloc")
        assert stacks.weight("runtime.callers", "runtime.systemstack", "runtime.callers.func1") > 0.95 * stacks.weight("runtime.callers.func1")


@pytest.mark.parallel
@pytest.mark.needs("x86-64")
def test_the_collector_has_whole_stacks(t, go):
    stacks = stacks_of(t, stripped(t, go), "collects")
    marking = sum(weight for frames, weight in stacks if "runtime.gcDrain" in frames and "runtime.gcBgMarkWorker.func2" in frames)
    assert stacks.weight("runtime.gcBgMarkWorker", "runtime.systemstack") > 0.9 * marking > 0


@pytest.mark.parallel
@pytest.mark.needs("x86-64")
@pytest.mark.parametrize("cgo", [False, True])
def test_a_signal_handler_has_the_interrupted_stack(t, go, cgo):
    stacks = stacks_of(t, stripped(t, go, cgo=cgo), "signals")
    handling = [(frames, weight) for frames, weight in stacks if any("igtramp" in frame for frame in frames)]
    whole = sum(weight for frames, weight in handling if frames[1:8] == [*OUTER, "main.signals", "main.raise", "syscall.RawSyscall"])
    assert whole > 0.8 * sum(weight for _, weight in handling) > 0
    assert stacks.share("[incomplete]") < 8


@pytest.mark.parallel
@pytest.mark.needs("x86-64")
def test_a_growing_stack_has_no_false_caller(t, go):
    stacks = stacks_of(t, stripped(t, go), "grows")
    assert_only_called_by(stacks, "main.wide", "main.deepen")
    assert_only_called_by(stacks, "main.deepen", "main.deepen", "main.sprout")
    growing = stacks.weight("runtime.morestack", "runtime.newstack", "runtime.copystack")
    callers = ["main.deepen", "main.wide"] if minor_version(go) <= 20 else ["[incomplete]"]
    assert sum(stacks.weight(caller, "runtime.morestack", "runtime.newstack", "runtime.copystack") for caller in callers) > 0.9 * growing > 0


@pytest.mark.parallel
@pytest.mark.parametrize("mode", ["dwarf", "fp"])
def test_the_scheduler_works_for_no_goroutine(t, go, mode):
    stacks = stacks_of(t, stripped(t, go), "yields", "--call-graph", mode)
    assert stacks.weight("switches", "runtime.mcall", ...) >= stacks.weight("runtime.mcall", "runtime.gosched_m") > 0.4 * stacks.weight()
    assert not stacks.weight("main.yields", "runtime.mcall", "runtime.gosched_m")


@pytest.mark.parallel
@pytest.mark.needs("x86-64")
def test_c_has_its_go_callers(t, go):
    stacks = stacks_of(t, build_switches(go, t.programs, cgo=True), "cgo")
    assert stacks.share(*OUTER, "main.cgo", "main._Cfunc_c_middle", "runtime.cgocall", "runtime.asmcgocall", "c_middle", "c_leaf") > 75


@pytest.mark.parallel
@pytest.mark.needs("x86-64")
def test_a_callback_has_the_go_callers_of_its_c_callers(t, go):
    stacks = stacks_of(t, stripped(t, go, callbacks=True), "callback")
    assert stacks.share(*OUTER, "main.callback", "main._Cfunc_c_caller", "runtime.cgocall", "[switches]") > 85
    assert stacks.share("crosscall2", "runtime.cgocallback") > 85 and stacks.share("main.sixty") > 85


@pytest.mark.parallel
@pytest.mark.needs("x86-64")
def test_with_frame_pointers_it_has_the_c_callers_too(t):
    stacks = stacks_of(t, build_switches("go", t.programs, callbacks=True, CGO_CFLAGS="-O2 -fno-omit-frame-pointer"), "callback")
    assert stacks.share("main._Cfunc_c_caller", "runtime.cgocall", "runtime.asmcgocall", "c_caller", "backInGo", "crosscall2") > 85


CALLS_C = "runtime.cgocall", "runtime.asmcgocall"

# For each mode, a function that runs on another stack, and frames that must be among its callers.
SWITCHES = {
    "clobbers": ("c_leaf", [*OUTER, "main.clobbers", "main._Cfunc_c_clobbers", *CALLS_C, "c_clobbers", "c_leaf"]),
    "moves": ("c_busy", ["main.mover", "main.callC", "main._Cfunc_c_after_move", *CALLS_C, "c_after_move", "c_busy"]),
    "grows": ("runtime.copystack", ["main.deepen", ..., "runtime.morestack", "runtime.newstack", "runtime.copystack"]),
    "deep": ("runtime.callers.func1", [*OUTER, "main.deep", *["main.descend"] * 151, "main.system"]),
    "collects": ("runtime.gcDrain", ["runtime.gcBgMarkWorker", "runtime.systemstack", "runtime.gcBgMarkWorker.func2"]),
    "timed": ("main.vdso", [*OUTER, "main.timed", *["main.descend"] * 151, "main.vdso"]),
    "interrupted": ("runtime.sighandler", [*OUTER, "main.interrupted", *["main.descend"] * 151, "main.signals", "main.raise"]),
}


@pytest.mark.needs("x86-64")
@pytest.mark.parametrize("mode", SWITCHES)
def test_with_bpf_stacks_are_whole_across_every_switch(bpf, go, mode):
    inner, callers = SWITCHES[mode]
    stacks = stacks_with_bpf(bpf, build_switches(go, bpf.programs, callbacks=True), mode, SECONDS).only(inner)
    assert stacks.share(*callers) > 85 and stacks.share("[incomplete]") < 10, stacks
    assert not stacks.weight("main.decoy")


@pytest.mark.needs("x86-64")
@pytest.mark.parametrize("linking", ["plain", "pie", "cgo pie"])
def test_with_bpf_a_stripped_program_has_the_callers_of_a_growing_stack(bpf, go, linking):
    program = stripped(bpf, go, *["-buildmode=pie"] * ("pie" in linking), cgo="cgo" in linking)
    stacks = stacks_with_bpf(bpf, program, "grows", SECONDS)
    assert stacks.only("runtime.copystack").share("main.sprout", "main.deepen") > 90
    assert_only_called_by(stacks, "main.wide", "main.deepen")
    assert_only_called_by(stacks, "main.deepen", "main.deepen", "main.sprout")


@pytest.mark.needs("cc", "x86-64")
def test_with_bpf_a_library_for_c_has_whole_stacks(bpf, go):
    library = stripped(bpf, go, "-buildmode=c-shared", callbacks=True)
    (bpf.dir / "host.c").write_text("""#include <unistd.h>
        void backInGo(void), deepInGo(void);
        int main(void) { for (; access("start", F_OK); usleep(20000)) backInGo(); for (int i = 0; i < 20; i++) deepInGo(); }""")
    bpf.sh("cc", "host.c", library, "-o", "host")
    assert stacks_with_bpf(bpf, "./host").only("runtime.callers.func1").share("main.deep", *["main.descend"] * 151, "main.system") > 90


@pytest.mark.needs("x86-64")
def test_with_bpf_the_scheduler_still_works_for_no_goroutine(bpf, go):
    stacks = stacks_with_bpf(bpf, stripped(bpf, go), "yields", SECONDS).only("runtime.gosched_m")
    assert stacks.share("switches", "runtime.mcall", "runtime.gosched_m") > 95 and not stacks.weight("main.yields")


@pytest.mark.needs("kernel samples", "x86-64")
def test_with_bpf_a_wait_in_c_has_its_go_callers(bpf):
    stacks = stacks_with_bpf(bpf, build_switches("go", bpf.programs, callbacks=True), "moves", SECONDS, events=("-e", "off-cpu"))
    assert stacks.only("main._Cfunc_c_rest").weight("main.decoy", "main.callC") > 0.05 * SECONDS * 1e9


@pytest.mark.parallel
@pytest.mark.needs("x86-64")
@pytest.mark.parametrize("mode, inner", [("moves", "c_busy"), ("clobbers", "c_leaf")])
def test_without_bpf_c_has_no_callers_that_frame_pointers_do_not_prove(root, go, mode, inner):
    root.forbid_bpf()
    stacks = root.folded(*CLOCK, "-g", "--", build_switches(go, root.programs, callbacks=mode == "moves", cgo=True), mode, SECONDS)
    assert stacks.only(inner).share("[incomplete]", "runtime.asmcgocall") > 95 and not stacks.only(inner).weight("main.decoy")


@pytest.mark.parallel
@pytest.mark.parametrize("options, version", [((), b"go1."), (("--call-graph", "fp"), b"go1."), (("-e", "off-cpu"), b"go1."),
                                              (("-g", "--no-runtimes"), b"go1."), (("-g",), b"go2.")])
def test_no_bpf_is_loaded_for_go_unless_it_is_of_use(bpf, options, version):
    program = bpf.copy(stripped(bpf))
    program.write_bytes(program.read_bytes().replace(b"go1.", version))
    ptop = bpf.stream(*CLOCK, *options, "-d", 0.3, "--", program, "split", 60)
    assert ptop.stdout.readline() and ptop.stdout.readline() and not reads_frames_with_bpf(ptop)


@pytest.mark.needs("x86-64")
def test_with_bpf_go_is_still_native_code(bpf):
    ptop = bpf.stream(*CLOCK, "-g", "-d", 0.3, "-p", bpf.spawn(stripped(bpf), "system", 60).pid)
    wait_for(lambda: reads_frames_with_bpf(ptop), "ptop loads no program for Go")
    time.sleep(0.7)
    snapshot = bpf.finish(ptop)[-2]
    assert snapshot.share(dso="switches") > 80 and not snapshot.notice("runtime")


@pytest.mark.parallel
@pytest.mark.needs("cc")
def test_a_library_for_c_has_names(t, go):
    library = stripped(t, go, "-buildmode=c-shared", callbacks=True)
    (t.dir / "host.c").write_text("void backInGo(void); int main(void) { for (int i = 0; i < 1000; i++) backInGo(); }")
    t.sh("cc", "host.c", library, "-o", "host")
    stacks = t.folded(*CLOCK, "-g", "--", "./host")
    assert stacks.share("main.sixty") > 60
    assert_only_called_by(stacks, "runtime.cgocallback", "crosscall2")


@pytest.mark.parallel
def test_only_the_c_functions_of_a_stripped_program_lack_names(t):
    snapshot = t.snapshot(*CLOCK, "--", stripped(t, cgo=True), "cgo", SECONDS)
    assert snapshot["rows"][0]["symbol"].startswith("[switches+0x") and "is stripped" in snapshot.notice("no-symbols")


@pytest.mark.parallel
@pytest.mark.needs("perf record --call-graph dwarf", "x86-64")
def test_a_recording_without_the_chain_ends_at_a_switch(t):
    t.sh(*PERF_RECORD, "-o", "perf.data", "-e", "cpu-clock:u", "--call-graph", "dwarf,4096", stripped(t), "system", SECONDS)
    stacks = t.folded("-i", "perf.data")
    assert stacks.weight("[incomplete]", "runtime.systemstack") + stacks.weight("runtime.callers", "runtime.systemstack") > 0.4 * stacks.weight()
    assert not stacks.weight("main.system", "runtime.systemstack")


@pytest.mark.needs("kernel samples")
def test_waits_have_stacks(t, go):
    stacks = t.folded("-e", "off-cpu", "-g", "--", stripped(t, go), "sleeps", 0.3)
    assert stacks.weight(*OUTER, "main.sleeps") > 0.1 * stacks.weight()
    assert stacks.weight("runtime.mstart", ...) + stacks.weight("runtime.mcall", ...) > 0 and stacks.share("[incomplete]") < 10
