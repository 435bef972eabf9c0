"""Live hardware traces. The simulated PMU writes made-up pieces of trace for a workload that has their code mapped."""
import re

import pytest
import traces
from harness import FOREVER
from simulated_pmu import SimulatedPmu
from stepping import BASE, counts, traced_run
from traces import pt_pieces

pytestmark = [pytest.mark.parallel, pytest.mark.built_with("libipt")]

PT = ("-e", "intel_pt//u")


def intel(t, cuts=(1000, 1001, 3000), **options):
    pmu, run = SimulatedPmu(t, "Sapphire Rapids"), traced_run(t)
    pmu.add_tracer("intel_pt", pt_pieces(run.steps, cuts, **options), run.program, BASE)
    return pmu, run


def times(number, counted):
    return {name: number * count for name, count in counted.items()}


@pytest.mark.parametrize("is_privileged", [True, False])
def test_a_command_and_its_children_have_exact_counts(t, is_privileged):
    pmu, run = intel(t)
    if not is_privileged:
        t.drop_privileges()
    snapshot = t.snapshot(*PT, "--", "sh", "-c", '"$@" & "$@"; wait', "sh", *pmu.replay(20, 1000))
    assert (counts(snapshot), snapshot.notice("trace")) == (times(40, run.instructions()), "")
    assert {call["code"] for call in pmu.opened() if call["type"] == traces.PT_TYPE} == {1 | 1 << 11 | 1 << 13}


def test_branches_come_from_the_trace_beside_a_sampled_event(t):
    pmu, run = intel(t)
    snapshot = t.snapshot(*PT, "-e", "cpu-clock", "-j", "any", "--", *pmu.replay(3))
    assert counts(snapshot, ("from", "to"), "traced-branches") == times(3, run.branches())


def test_the_area_wraps_around_and_is_traced_into_again_after_it_has_overflowed(t):
    """Padding makes each round a third of the area. A burst fills that, and later rounds must still be counted."""
    pmu, run = SimulatedPmu(t, "Sapphire Rapids"), traced_run(t)
    pmu.add_tracer("intel_pt", [bytes(700_001), *pt_pieces(run.steps)], run.program, BASE)
    pin = ("taskset", "-c", pmu.cpus[0])
    slow = t.snapshot(*PT, "--", *pin, *pmu.replay(4, 300_000))
    assert (counts(slow), slow.notice("trace")) == (times(4, run.instructions()), "")
    t.copy(pmu.replay(1)[0], "late")
    snapshot = t.snapshot(*PT, "-s", "comm", "--", *pin, "sh", "-c", '"$@"; sleep 0.5; exec ./late "$2" "$3" 1 0 "$6" "$7"', "sh", *pmu.replay(50))
    assert "overflowed" in snapshot.notice("trace") and counts(snapshot, "comm")["late"] == len(run.steps)


@pytest.mark.parametrize("text", ["guess", " FILTER  guess @ {path} ", "{start:#x}/{size}@{path}", "filter {address:#x}-{end:#x}@{path}", "guess/guess@{path}"])
def test_an_address_filter_names_a_function_as_people_write_it(t, text):
    run = traced_run(t)
    address, end = run.starts["guess"], run.starts["descend"]
    pmu, _ = intel(t, is_traced=lambda at: address <= at < end)
    path = t.copy(run.program, "two words")
    command = pmu.replay(2)
    if text == "guess":
        command = [path]
    snapshot = t.snapshot(*PT, "--addr-filter", text.format(path=path, start=address - BASE, size=end - address, address=address, end=end), "--", *command)
    assert pmu.filter.read_text() == f"filter {address - BASE:#x}/{end - address:#x} {path}\n"
    assert text == "guess" or (counts(snapshot), snapshot.notice("trace")) == ({"guess": 2 * run.instructions()["guess"]}, "")


@pytest.mark.needs("kernel samples", "kernel addresses")
def test_an_address_filter_takes_a_whole_file_and_a_function_of_the_kernel(t):
    pmu, run = intel(t)
    t.snapshot("-e", "intel_pt//", "--addr-filter", f"{run.program}, schedule", "--", "true")
    assert re.fullmatch(f"filter 0x0/{run.program.stat().st_size:#x} {run.program}\nfilter 0xff\\w+/0x\\w+ kernel\n", pmu.filter.read_text())


def test_what_cannot_be_traced_is_refused_with_its_cause(t):
    pmu, run = intel(t)
    for status, cause, *arguments in [
            (2, "takes 3 address filters, and this CPU has 2", *PT, "--addr-filter", "guess,descend,_start"),
            (2, "at most 16 filters", *PT, "--addr-filter", "guess," * 17),
            (2, "no function or range 'gues'", *PT, "--addr-filter", "gues"),
            (2, "cannot open 'nowhere'", *PT, "--addr-filter", "guess@nowhere"),
            (2, "is empty", *PT, "--addr-filter", "0x1000"),
            (1, "or such an --addr-filter", *PT, "--addr-filter", "start guess"),
            (2, "Add -e intel_pt//", "-e", "cpu-clock", "--addr-filter", "guess"),
            (2, "takes no rate", "-e", "intel_pt//u@1000"),
            (2, "only one hardware trace", *PT, "-e", "intel_pt/pt/"),
            (2, "only 'any'", *PT, "-j", "any_call"),
            (2, "no call stacks", *PT, "-g"),
            (2, "Name a process", *PT, "-a")]:
        t.refuses(status, cause, "-b", *arguments, "--", run.program)
    assert re.search("intel_pt// .*Every instruction", t.output("--list-events", "intel"))
    t.refuses(2, "measured already", "-b", "-i", run.program, "--addr-filter", "guess")


@pytest.mark.built_with("OpenCSD")
def test_coresight_is_decoded_with_the_registers_in_sysfs(t):
    pmu = SimulatedPmu(t, "Neoverse V2")
    (t.dir / "arm").write_bytes(traces.ARM_PROGRAM)
    pmu.add_tracer("cs_etm", [traces.framed({0x10: traces.etm_run([5, 1, 40])})], t.dir / "arm", traces.ARM_BASE)
    snapshot = t.snapshot("-e", "cs_etm//u", "--", *pmu.replay(10))
    assert (counts(snapshot), snapshot.notice("trace")) == ({"outer": 90, "inner": 1410}, "")


def test_the_screen_follows_a_running_process_while_its_other_events_change(t, open_screen):
    pmu, _ = intel(t)
    target = t.start("env", "SAYS_READY=1", *pmu.replay(FOREVER * 100, 10_000))
    ui = open_screen(*PT, "-d", 0.2, "--window", 0.4, "-p", target.pid, env=pmu.env, size=(120, 24))
    ui.shows("traced-instructions", "guess", "descend", "Traced/s")
    ui.press("e", "page-faults", "Enter")
    ui.shows("Added page-faults")
    ui.press("z")
    ui.shows("guess", "descend", without=["counts are too low"])
