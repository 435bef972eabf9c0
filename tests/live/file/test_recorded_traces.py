"""Hardware traces in recordings. The traces are made up from runs whose every instruction is known."""
import random
import re
import struct
import subprocess
from collections import Counter

import pytest
import traces
from stepping import BASE, counts, traced_run
from traces import ARM_BASE, ARM_PROGRAM, ETM_TYPE, PT_TYPE, IntelPt, Recording, Step, etm_run, framed, pt_pieces

pytestmark = pytest.mark.parallel
intel, arm = pytest.mark.built_with("libipt"), pytest.mark.built_with("OpenCSD")

KERNEL = 0xffffffff81000000
HERE = ("--symfs", "/")  # the recordings have no build ids


def opened(t, recording, *arguments):
    (t.dir / "perf.data").write_bytes(recording.file())
    return t.snapshot("-i", "perf.data", *HERE, *arguments)


def faults(snapshot):
    return {name: count for name, count in snapshot["trace"].items() if count and name != "bytes"}


def recording_of(run, *pieces, **options):
    recording = Recording(PT_TYPE)
    recording.map(run.program, BASE)
    recording.add(*pieces, **options)
    return recording


def arm_recording(t, pids=(7,), is_cpu_wide=False):
    (t.dir / "arm").write_bytes(ARM_PROGRAM)
    recording = Recording(ETM_TYPE, is_cpu_wide)
    for pid in pids:
        recording.map(t.dir / "arm", ARM_BASE, pid)
    return recording


@intel
@pytest.mark.parametrize("seed", range(3))
def test_every_instruction_and_taken_branch_is_counted_wherever_the_trace_is_cut(t, seed):
    run = traced_run(t)
    cuts = sorted(random.Random(seed).sample(range(1, len(run.steps)), 40 * seed))
    recording = recording_of(run, *pt_pieces(run.steps, cuts, psb_every=997), is_chunk_first=seed == 1)
    snapshot = opened(t, recording)
    assert (counts(snapshot), faults(snapshot), snapshot.notice("trace")) == (run.instructions(), {}, "")
    assert counts(opened(t, recording, "-s", "branch"), ("from", "to"), "traced-branches") == run.branches()


@intel
@pytest.mark.built_with("a disassembler", "protobuf-c")
def test_lines_and_annotation_have_exact_counts_which_a_saved_profile_keeps(t):
    run = traced_run(t)
    recording = recording_of(run, *pt_pieces(run.steps), flags=traces.TRUNCATED)
    places = subprocess.check_output(["addr2line", "-e", run.program], text=True, input="\n".join(hex(step.address) for step in run.steps))
    lines = Counter(int(place.split(":")[1].split()[0]) for place in places.splitlines())
    assert counts(opened(t, recording, "-s", "line"), "line") == lines
    t.output("-i", "perf.data", *HERE, "--format", "pprof", "-o", "saved.pb.gz")
    saved = t.snapshot("-i", "saved.pb.gz", "-s", "line")
    assert (counts(saved, "line"), faults(saved)) == (lines, {"overflows": 1})
    table = t.output("-i", "saved.pb.gz", "-b")
    assert f"exact: {len(run.steps)} in all" in table and " Count " in table and "+/-" not in table
    returns = 100 * 20 / run.instructions()["guess"]
    assert re.search(rf" {returns:.1f}% .*ret\n", t.output("-i", "perf.data", *HERE, "--annotate", "guess"))


@intel
def test_the_rate_is_for_the_time_since_the_trace_began(t):
    run = traced_run(t)
    recording = recording_of(run, *pt_pieces(run.steps), time=3 * 10**9)
    recording.records.insert(2, recording.attr.other(12, struct.pack("ii", 7, 7), 10**9))
    assert opened(t, recording)["window"]["seconds"] == 2


@intel
def test_a_trace_comes_through_a_pipe(t):
    run = traced_run(t)
    (t.dir / "piped").write_bytes(recording_of(run, *pt_pieces(run.steps, [100])).pipe())
    assert counts(t.snapshot("-i", "-", *HERE, under=("sh", "-c", 'cat piped | "$@"', "sh"))) == run.instructions()


@intel
def test_an_overflow_is_told_and_decoding_goes_on_after_it(t):
    run = traced_run(t)
    first = next(place for place, step in enumerate(run.steps) if place > 500 and step.kind == "far") + 1
    second = first + 1000
    trace = IntelPt().run(run.steps[:first])
    trace.add(traces.OVERFLOW)
    trace.last_ip = None
    snapshot = opened(t, recording_of(run, trace.run(run.steps[second:]).data))
    assert (counts(snapshot), faults(snapshot)) == (run.instructions(run.steps[:first] + run.steps[second:]), {"overflows": 1})
    assert "overflowed" in snapshot.notice("trace")


@intel
def test_missing_code_is_told_and_all_other_code_is_counted(t):
    run = traced_run(t)
    steps = [part for step, after in zip(run.steps, [*run.steps[1:], None])
             for part in [step, *[Step(0x7f0000001000, 1, "indirect")] * (step.kind == "indirect" and after.address == run.starts["guess"])]]
    snapshot = opened(t, recording_of(run, *pt_pieces(steps)))
    assert (counts(snapshot), snapshot["trace"]["missing_code"], snapshot["trace"]["errors"]) == (run.instructions(), 20, 0)
    assert "missing code 20 times" in snapshot.notice("trace")


@intel
def test_a_trace_of_other_code_or_of_noise_is_told(t):
    run = traced_run(t)
    shifted = Recording(PT_TYPE)
    shifted.map(run.program, BASE + 7)
    shifted.add(*pt_pieces(run.steps))
    assert "did not match the code" in opened(t, shifted).notice("trace")
    snapshot = opened(t, recording_of(run, random.Random(1).randbytes(5000), *pt_pieces(run.steps)))
    assert counts(snapshot) == run.instructions() and "could not be decoded" in snapshot.notice("trace")


@intel
def test_a_piece_goes_on_through_an_exec(t):
    run = traced_run(t)
    recording = Recording(PT_TYPE)
    recording.map(t.copy(run.program, "first"), BASE, name="first")
    recording.map(t.copy(run.program, "second"), 2 * BASE, time=500, name="second", is_exec=True)
    recording.add(*pt_pieces(run.steps + [step._replace(address=step.address + BASE) for step in run.steps]))
    assert counts(opened(t, recording, "-s", "comm,dso"), ("comm", "dso")) == {(name, name): len(run.steps) for name in ("first", "second")}


@intel
def test_a_trace_of_a_whole_cpu_is_divided_among_its_threads_by_its_times(t):
    run = traced_run(t)
    recording, trace = Recording(PT_TYPE, is_cpu_wide=True), IntelPt()
    for turn, pid in enumerate([7, 8, 7]):
        recording.map(run.program, BASE * (pid - 6), pid, name=f"name{pid}")
        trace.add_time(1000 * turn + 100)
        trace.run([step._replace(address=step.address + BASE * (pid - 7)) for step in run.steps])
        recording.switch_out(1000 * turn + 900, pid)
    recording.add(trace.data, time=5000, pid=9)
    snapshot = opened(t, recording, "-s", "comm")
    assert (counts(snapshot, "comm"), faults(snapshot)) == ({"name7": 2 * len(run.steps), "name8": len(run.steps)}, {})
    recording.attr = Recording(PT_TYPE).attr
    assert "lacks the times" in opened(t, recording).notice("trace")


@intel
def test_the_kernel_is_decoded_from_its_copy_as_its_pokes_have_changed_it(t):
    """A static key is turned on and off again. It jumps from `check` to `slow_path`."""
    nop, jump, leave = b"\x0f\x1f\x44\0\0", b"\xe9\x0b\0\0\0", b"\x48\x0f\x07"
    code = (nop + leave).ljust(16, b"\xcc") + b"\x90" * 4 + leave
    passes = IntelPt().run([Step(KERNEL, 5, "plain"), Step(KERNEL + 5, 3, "far")]).data
    recording, folder = Recording(PT_TYPE), t.dir / "recorded/kcore_dir"
    recording.add(passes, time=1000)
    recording.poke(1500, KERNEL, nop, jump)
    recording.add(passes, passes, time=2000)
    recording.poke(3500, KERNEL, jump, nop)
    recording.add(passes, time=4000)
    folder.mkdir(parents=True)
    (folder / "../data").write_bytes(recording.file())
    (folder / "kallsyms").write_text("".join(f"{KERNEL + at:x} T {name}\n" for at, name in [(0, "_stext"), (0, "check"), (16, "slow_path"), (32, "_etext")]))
    assert faults(t.snapshot("-i", "recorded"))["missing_code"] == 4
    (folder / "kcore").write_bytes(b"\x7fELF\2\1\1" + bytes(9) + struct.pack("=HHI3QI6H", 4, 62, 1, 0, 64, 0, 0, 64, 56, 1, 0, 0, 0) +
                                   struct.pack("II6Q", 1, 5, 120, KERNEL, 0, len(code), len(code), 1) + code)
    snapshot = t.snapshot("-i", "recorded")
    assert (counts(snapshot), faults(snapshot)) == ({"check": 2 + 1 + 1 + 2, "slow_path": 2 * 5}, {})


@arm
@pytest.mark.parametrize("is_raw", [False, True])
def test_coresight_has_every_instruction_and_taken_branch(t, is_raw):
    recording, stream = arm_recording(t), etm_run([5, 1, 40])
    recording.add(stream if is_raw else framed({0x12: stream}), flags=traces.RAW * is_raw)
    snapshot = opened(t, recording)
    assert (counts(snapshot), faults(snapshot)) == ({"outer": 9, "inner": 3 * 46 + 3}, {})
    assert counts(opened(t, recording, "-s", "branch"), ("from", "to"), "traced-branches") == {
        ("outer+0x4", "inner"): 3, ("inner+0x8", "inner"): 43, ("inner+0xc", "outer+0x8"): 3, ("outer+0x8", "outer"): 2}


@arm
def test_cpus_that_share_a_coresight_buffer_keep_their_threads_apart(t):
    recording = arm_recording(t, (7, 8), is_cpu_wide=True)
    recording.add(framed({0x10: etm_run([30], 7), 0x12: etm_run([20, 20], 8) + traces.ETM_OVERFLOW + etm_run([2], 7)}), pid=9)
    snapshot = opened(t, recording, "-s", "thread")
    assert (counts(snapshot, "tid"), faults(snapshot)) == ({7: 94 + 10, 8: 2 * 64}, {"overflows": 1})


@arm
def test_coresight_without_its_code_or_its_bytes_says_so(t):
    recording = arm_recording(t)
    recording.add(framed({0x10: etm_run([5])}))
    (t.dir / "arm").unlink()
    assert "missing code" in opened(t, recording).notice("trace")
    recording.records.pop()
    assert "lacks a piece" in opened(t, recording).notice("trace")


def test_a_trace_of_another_kind_is_refused_by_name(t):
    recording = Recording(PT_TYPE)
    recording.records[0] = traces.record(70, traces.words(4, PT_TYPE))
    recording.attr = traces.Attr(type=1, config=9)
    (t.dir / "perf.data").write_bytes(recording.file())
    t.refuses(1, "ptop knows only Intel PT and CoreSight", "-b", "-i", "perf.data")
