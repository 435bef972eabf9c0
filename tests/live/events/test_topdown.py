"""Top-down analysis on simulated CPUs, whose counts are known and which have the kernel's constraints."""
import csv
import gzip
import re

import pytest
from cpu_models import FUNCTIONS, METRICS, MODELS
from fake_pmu import FakePmu
from harness import FOREVER, WORKLOADS
from needs import needs
from pythons import SYSTEM
from simulated_pmu import SimulatedPmu

pytestmark = pytest.mark.parallel

LEVEL_1 = list(METRICS)[:4]
FAST = ("-F", 8000, "-m", "2M")
FOUR = ("chase", "guess", "sprawl", "add")
WORDS = {"chase": ("backend", "memory"), "guess": ("speculation", "mispredicts"), "sprawl": ("frontend", "fetch"),
         "divide": ("backend", "core"), "add": ("retiring", "retiring")}
KNOWN = [name for name, (_, cores) in MODELS.items() if len(cores) == 1 and name not in ("Haswell", "Zen 3")]


def truth(metric, *functions):
    return sum(100 * METRICS[metric](FUNCTIONS[function]) for function in functions) / len(functions)


def assert_covers(row, metric, true, suffix=""):
    """The error is a 95% interval, so this allows for five standard deviations."""
    value, error = row["metrics"][metric + suffix], row["metric_errors"][metric + suffix]
    assert abs(value - true) <= 2.5 * error + 0.5, (row.get("symbol"), metric, value, error, true)


def totals(snapshot):
    return {metric["name"]: metric["value"] for metric in snapshot["metrics"]}


def lacking(model):
    if "Neoverse" in model:
        return set(METRICS) - set(LEVEL_1)
    operations = {"heavy-operations", "light-operations"}
    if model in ("Alder Lake N", "Sierra Forest"):
        return operations | {"memory-bound", "core-bound"}
    return operations if model.startswith(("Skylake", "Ice")) else set()


@pytest.mark.built_with("protobuf-c")
@pytest.mark.parametrize("model", KNOWN)
def test_each_cpu_gives_each_function_its_bottleneck_with_a_watchdog_and_few_counters(t, model):
    pmu = SimulatedPmu(t, model)
    level = 1 if "Skylake" in model else 2  # its four counters would need many seconds for level 2
    t.output("--topdown", level, *FAST, "-o", "saved.pb.gz", "--", *pmu.pipeline({"Skylake": 1.5, "Skylake with SMT": 2.5}.get(model, 0.6), *FOUR))
    t.preload = ()  # the profile has all that it needs
    snapshot, expected = t.snapshot("-i", "saved.pb.gz"), set(METRICS if level == 2 else LEVEL_1) - lacking(model)
    assert set(totals(snapshot)) & set(METRICS) == expected
    assert not snapshot.notice("unreliable") and not snapshot.notice("not-counted")
    for function in FOUR:
        row = snapshot.row(symbol=function)
        assert row["bottleneck"] in WORDS[function]
        for metric in LEVEL_1:
            assert_covers(row, metric, truth(metric, function))


@pytest.mark.parametrize("model", KNOWN)
def test_each_formula_is_exact_where_all_events_have_counters(t, model):
    """One function has all samples, so only the unfinished period of each counter is missing."""
    pmu = SimulatedPmu(t, model)
    pmu.add_counters()
    snapshot = t.snapshot("--topdown", 2, "-F", 20000, "-m", "2M", "--", *pmu.pipeline(0.1, "guess"))
    assert ("only level 1" in snapshot.notice("topdown")) == ("Neoverse" in model)
    row = snapshot.row(symbol="guess")
    expected = {metric: truth(metric, "guess") for metric in set(METRICS) - lacking(model)}
    assert {metric: row["metrics"][metric] for metric in expected} == pytest.approx(expected, abs=0.6)
    assert row["metrics"].get("smt-contention", 0) < 0.6


def test_the_errors_cover_bursts_that_multiplexing_sees_only_in_part(t):
    pmu = SimulatedPmu(t, "Skylake")
    snapshot = t.snapshot("--topdown", *FAST, "--", *pmu.pipeline(1, *FOUR, seed=7))
    assert all(event["coverage"] < 0.7 for event in snapshot["events"] if event["name"] != "cpu-clock")
    for function in FOUR:
        for metric in LEVEL_1:
            assert_covers(snapshot.row(symbol=function), metric, truth(metric, function))


@pytest.mark.parametrize("is_privileged", [True, False])
@pytest.mark.parametrize("watchdog, groups", [(False, 1), (True, 2)])
def test_groups_are_fitted_to_the_free_counters(t, is_privileged, watchdog, groups):
    """Level 1 needs four counters and one for cycles. The watchdog takes the one that counts only those."""
    pmu = SimulatedPmu(t, "Skylake", watchdog)
    if not is_privileged:
        t.drop_privileges()
    events = t.snapshot("--topdown", "--", *pmu.pipeline(0.15))["events"]
    assert [event["coverage"] for event in events if event["name"] != "cpu-clock"] == pytest.approx([1 / groups] * 6, abs=0.25)


def test_a_row_is_blank_with_few_samples_and_mixed_with_two_causes(t):
    pmu = SimulatedPmu(t, "Sapphire Rapids")
    row = t.snapshot("--topdown", "-F", 100, "--", *pmu.pipeline(0.15, "chase")).row(symbol="chase")
    assert row["samples"]["cycles"] and row["bottleneck"] is None and all(row["metrics"][metric] is None for metric in LEVEL_1)
    assert t.snapshot("--topdown", *FAST, "--", *pmu.pipeline(0.2, "balanced")).row(symbol="balanced")["bottleneck"] == "mixed"


def test_lines_and_threads_have_their_own_bottlenecks_in_each_format(t):
    pmu = SimulatedPmu(t, "Sapphire Rapids")
    source = (WORKLOADS / "pipeline.c").read_text().splitlines()
    adds, chases = (1 + next(place for place, line in enumerate(source) if f"/* {word} */" in line) for word in ("adds", "chases"))
    arguments = "--topdown=2", *FAST, "--", *pmu.pipeline(0.3, "halves")
    snapshot = t.snapshot("-s", "line", "--annotate", "halves", *arguments)
    for rows in snapshot["rows"], snapshot["annotation"]["lines"]:
        assert {row["line"]: row["bottleneck"] for row in rows if row.get("bottleneck")} == {adds: "retiring", chases: "memory"}
    [thread] = csv.DictReader(t.output("--format", "csv", "-s", "thread", *arguments).splitlines())
    assert thread["bottleneck"] == "memory" and float(thread["metrics:retiring"]) == pytest.approx(truth("retiring", "add", "chase"), abs=5)
    text = t.output("-b", *arguments)
    assert re.search(r"R{4,5}S?F?B{4,5} +memory .* halves", text) and re.search(r"# topdown: retiring 4\d.*\(counted\)", text)


@pytest.mark.parametrize("way", ["command", "pid", "unprivileged"])
def test_the_totals_are_those_of_the_slots_group_for_the_target_alone(t, way):
    """Ice Lake's group counts too little for the back end, which the formula corrects."""
    pmu = SimulatedPmu(t, "Ice Lake")
    if way == "unprivileged":
        t.drop_privileges()
    t.start(*pmu.pipeline(FOREVER, "add"))
    target = ("-d", 0.4, "-p", t.start(*pmu.pipeline(FOREVER, "chase")).pid) if way == "pid" else ("--", *pmu.pipeline(0.3, "chase"))
    snapshot = t.snapshot("--topdown", "-F", 4000, *target)
    assert snapshot["topdown"] == {"level": 1, "counted": True, "bottleneck": "backend"}
    assert {metric: totals(snapshot)[metric] for metric in LEVEL_1} == pytest.approx({metric: truth(metric, "chase") for metric in LEVEL_1}, abs=1.5)
    assert all(metric["error"] < 3 for metric in snapshot["metrics"] if metric["name"] in LEVEL_1)
    assert not snapshot.notice("count-only")


@pytest.mark.parametrize("events", ["{slots,topdown-retiring,topdown-be-bound}", "topdown-be-bound,topdown-retiring", "r8000,slots"])
def test_the_events_of_the_slots_group_open_behind_their_leader(t, events):
    pmu = SimulatedPmu(t, "Sapphire Rapids")
    snapshot = t.snapshot("-e", events, "--", *pmu.pipeline(0.05, "chase"))
    counted = {event["name"].removeprefix("cpu/").strip("/"): event.get("counted") for event in snapshot["events"]}
    assert counted.get("topdown-retiring", counted.get("r8000")) / counted["slots"] == pytest.approx(0.1, abs=0.001)
    assert not any("scope" in event for event in snapshot["events"])


@pytest.mark.parametrize("model", ["Alder Lake", "Meteor Lake"])
def test_each_type_of_core_has_its_own_figures_and_a_row_has_those_of_all(t, model):
    pmu = SimulatedPmu(t, model)
    commands = [" ".join(map(str, ["taskset", "-c", cpu, *pmu.pipeline(0.4, *functions)]))
                for cpu, functions in zip(pmu.cpus, [("chase", "add"), ("guess", "add")])]
    snapshot = t.snapshot("--topdown=2", *FAST, "--", "sh", "-c", " & ".join([*commands, "wait"]))
    chase, guess, add = (snapshot.row(symbol=name) for name in ("chase", "guess", "add"))
    assert [row["bottleneck"] for row in (chase, guess, add)] == ["memory", "mispredicts", "retiring"]
    assert chase["metrics"]["retiring.cpu_atom"] is None and guess["metrics"]["retiring.cpu_core"] is None
    for suffix in "", ".cpu_core", ".cpu_atom":
        assert_covers(add, "retiring", truth("retiring", "add"), suffix)
    assert totals(snapshot)["backend-bound.cpu_core"] == pytest.approx(truth("backend-bound", "chase", "add"), abs=4)
    assert totals(snapshot)["backend-bound.cpu_atom"] == pytest.approx(truth("backend-bound", "guess", "add"), abs=4)
    assert not snapshot.notice("unreliable")


@pytest.mark.built_with("protobuf-c")
def test_a_baseline_of_another_cpu_keeps_its_own_formulas_and_merging_the_two_is_refused(t):
    """The two have events of the same names, but six and eight slots in a cycle."""
    for model, file, function in ("Zen 4", "old.pb.gz", "chase"), ("Zen 5", "new.pb.gz", "add"):
        pmu = SimulatedPmu(t, model)
        t.output("--topdown", "--metric", "lost=100 - retiring", *FAST, "-o", file, "--", *pmu.pipeline(0.15, function))
    t.preload = ()
    [row] = t.snapshot("-i", "new.pb.gz", "--baseline", "old.pb.gz", "-s", "comm")["rows"]
    assert row["changes"]["metrics"]["retiring"] == {"baseline": pytest.approx(10, abs=1), "delta": pytest.approx(76, abs=2), "significant": True}
    assert row["changes"]["metrics"]["lost"]["baseline"] == pytest.approx(90, abs=1)
    assert "topdown" not in t.snapshot("-i", "old.pb.gz", "new.pb.gz")
    t.refuses(1, "different CPUs", "-b", "--topdown", "-i", "old.pb.gz", "new.pb.gz")
    t.refuses(1, "no top-down analysis of level 2", "-b", "--topdown=2", "-i", "old.pb.gz")
    assert totals(t.snapshot("-i", "old.pb.gz", "--metric", "width=#slots"))["width"] == 6


def test_one_category_is_a_metric_like_any_other(t):
    pmu = SimulatedPmu(t, "Zen 4")
    snapshot = t.snapshot("-e", "cpu-clock", "--order", "Memory-Bound", *FAST, "--", *pmu.pipeline(0.2, "divide", "chase"))
    assert [row["symbol"] for row in snapshot["rows"][:2]] == ["chase", "divide"] and "topdown" not in snapshot
    assert list(totals(snapshot)) == ["memory-bound"]


def test_an_event_that_a_hypervisor_filters_makes_the_analysis_unreliable(t):
    pmu = SimulatedPmu(t, "Sapphire Rapids")
    pmu.rule("rate", code=0x2a4, value=0)
    text = t.output("-b", "--topdown", *FAST, "--", *pmu.pipeline(0.2, "chase"))
    assert "speculation?" in text and re.search("top-down analysis is unreliable.*backend_bound_slots", text)


def test_an_unknown_cpu_is_refused_by_name(t):
    SimulatedPmu(t, "Haswell")
    t.refuses(1, "no top-down events for this CPU: GenuineIntel-6-3F-2", "-b", "--topdown", "--", "true")
    t.refuses(1, "GenuineIntel-6-3F-2", "-b", "--metric", "x=2*retiring", "--", "true")
    t.refuses(2, "takes the level 1 or 2", "-b", "--topdown=3", "--", "true")
    assert "topdown" not in t.output("--list-events", "metric")
    t.preload = ("env", f"SYSFS_PATH={t.dir}/nothing")
    t.refuses(1, "needs hardware counters", "-b", "--topdown", "--", "true")
    SimulatedPmu(t, "Sapphire Rapids")
    assert {"topdown", "topdown-2", "memory-bound"} <= {line.split()[0] for line in t.output("--list-events", "metric").splitlines()}
    t.refuses(1, "no formula on this CPU", "-b", "--metric", "smt-contention", "--", "true")
    t.refuses(2, "has a metric 'retiring' of its own", "-b", "--topdown", "--metric", "retiring=1", "--", "true")


def test_the_functions_of_a_runtime_have_figures_too(bpf):
    """On this PMU a clock stands in for each event, so a sixth of the slots retire."""
    needs("Python 3.9 to 3.14")
    FakePmu(bpf, quirk="any-code")
    bpf.preload += ("PERF_CPUID=GenuineIntel-6-AF",)
    script = "import time\ndef work():\n    while time.process_time() < 0.5:\n        for _ in range(9999): pass\nwork()"
    snapshot = bpf.snapshot("--topdown", "-e", "cycles,cpu/topdown_retiring.all_p/", "-c", "1M", "--", SYSTEM, "-c", script)
    assert_covers(snapshot.row(dso="[python]", symbol="work"), "retiring", 100 / 6)


@pytest.mark.built_with("protobuf-c")
def test_counts_of_the_same_time_are_not_divided_by_those_of_a_profile_that_lacks_their_events(t):
    """Both runs have cycles, but only one has the analysis and the instructions. A third has none of the three."""
    pmu = SimulatedPmu(t, "Zen 4")
    pmu.add_counters()
    for name, options in ("all", ("--topdown", "-e", "cycles,instructions")), ("cycles", ("-e", "cycles", "--no-metrics")), ("clock", ("-e", "cpu-clock")):
        (t.dir / "steps").write_text("")
        t.output(*options, "-F", 8000, "-o", f"{name}.pb.gz", "--", *pmu.pipeline(0.2, "chase"))
        packed = gzip.decompress((t.dir / f"{name}.pb.gz").read_bytes())
        (t.dir / f"{name}.pb.gz").write_bytes(gzip.compress(re.sub(rb'(?<="began":)\d{19}', b"%d" % (17 * 10**17 + len(name)), packed)))
    t.output("-i", "all.pb.gz", "-i", "cycles.pb.gz", "-o", "merged.pb.gz")
    for inputs in ("-i", "all.pb.gz", "-i", "cycles.pb.gz"), ("-i", "merged.pb.gz"):
        row = t.snapshot(*inputs).row(symbol="chase")
        assert (row["bottleneck"], row["metrics"]["ipc"]) == (None, None)
    assert t.snapshot("-i", "all.pb.gz", "-i", "clock.pb.gz").row(symbol="chase")["bottleneck"] == "backend"


def test_the_picker_turns_the_analysis_on_and_off_and_the_details_explain_it(t, open_screen):
    pmu = SimulatedPmu(t, "Sapphire Rapids")
    target = t.start(*pmu.pipeline(FOREVER, "chase", "chase", "guess"))
    ui = open_screen(*FAST, "-d", 0.2, "-p", target.pid, env=pmu.env)
    ui.shows("chase", "IPC", without=["Bottleneck"])
    ui.press("m", "topdown", "Enter")
    ui.shows("Top-down", "Bottleneck", "counted", such_that=lambda text: re.search(r"backend .* pipeline +chase", text)
             and re.search(r"speculation .* pipeline +guess", text))
    ui.press("m", "topdown-2", "Enter")
    ui.shows(such_that=lambda text: re.search(r"memory .* pipeline +chase", text))
    ui.press("i")
    ui.shows("waits for loads and stores", "What usually helps", "branch-mispredicts")
    ui.press("Escape")
    ui.shows("Top-down")
    ui.press("m", "topdown", "Enter")
    ui.shows("chase", "Removed topdown", without=["Bottleneck", "counted"])
