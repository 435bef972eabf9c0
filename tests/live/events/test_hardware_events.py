"""Hardware events: on a made-up PMU, and on this machine's own if it has one."""
import re

import pytest
from fake_pmu import ATOM, CORE, FakePmu
from harness import FAULTS, FOREVER
from needs import needs

CACHE_MISSES = 3


def attrs(t, *arguments):
    """What -v says of each event."""
    done = t.run("-b", "-v", *arguments, "--", "true")
    assert done.returncode == 0, done.stderr
    return re.findall(r"^ptop: (\S+): type=(.*)", done.stderr, re.M)[1:]


def groups(t, *arguments):
    return {name: (re.findall(r"group=(\S+)", fields) or [None])[0] for name, fields in attrs(t, *arguments)}


def test_cache_misses_on_some_cpus_come_with_their_ratio(t):
    cpu = FakePmu(t).cpus[0]
    snapshot = t.snapshot("-e", "cache-misses@97", "-C", cpu, "-s", "process", "--", "taskset", "-c", cpu, t.build("faults"))
    assert snapshot.event_names() == ["cache-misses", "instructions", "cpu-clock"]
    row = snapshot["rows"][0]
    assert row["counts"]["cache-misses"] == pytest.approx(FAULTS, rel=0.05)
    assert row["metrics"] == pytest.approx({"cache-mpki": FAULTS / row["counts"]["instructions"] * 1000}, rel=0.05)


@pytest.mark.parallel
def test_the_defaults_are_one_group_with_three_ratios(t):
    FakePmu(t)
    assert groups(t) == {"cycles": "cycles", "instructions": "cycles", "cache-misses": "cycles",
                         "branch-misses": "cycles", "cpu-clock": None}
    snapshot = t.snapshot("--", t.build("split"), 1)
    assert not snapshot.notice("no-pmu")
    assert list(snapshot.row(symbol="sixty")["metrics"]) == ["ipc", "cache-mpki", "branch-mpki"]
    assert snapshot.row(symbol="sixty")["metrics"]["ipc"] == pytest.approx(1, rel=0.2)
    assert snapshot.row(symbol="sixty")["metrics"]["cache-mpki"] is None


def test_a_ratio_that_does_not_fit_its_group_takes_turns(t):
    FakePmu(t)
    found = groups(t, "-e", "cycles,instructions,cache-misses,branch-misses,cache-references")
    assert (found["branch-misses"], found["cache-references"]) == ("cycles", None)


@pytest.mark.parallel
@pytest.mark.parametrize("arguments, events, metrics", [
    ("-e cycles", "cycles instructions cpu-clock", "ipc"),
    ("-e instructions:upp", "instructions:upp cycles:u cpu-clock", "ipc"),
    ("-e cpu/cache-misses/k", "cpu/cache-misses/k instructions:k cpu-clock", "cache-mpki"),
    ("-e r412e", "r412e instructions cpu-clock", "per-ki"),
    ("-e cache-misses --no-metrics", "cache-misses", ""),
    ("-e cycles,instructions --no-metrics", "cycles instructions", ""),
    ("-e cycles:u --metric IPC --no-metrics", "cycles:u instructions:u", "ipc"),
    ("-e cpu-clock --order cache-miss-rate", "cpu-clock cache-misses cache-references", "cache-miss-rate"),
])
def test_companions(t, arguments, events, metrics):
    FakePmu(t)
    if ":k" in events:
        needs("kernel samples")
    snapshot = t.snapshot(*arguments.split(), "--", "true")
    assert snapshot.event_names() == events.split()
    assert [metric["name"] for metric in snapshot["metrics"]] == metrics.split()


def test_a_companion_does_not_take_the_period_of_another_event(t):
    FakePmu(t)
    fields = dict(attrs(t, "-e", "cache-misses", "-c", 101))
    assert "sample_period=101 " in fields["cache-misses"] and "periods=tuned" in fields["instructions"]


def test_a_frequency_becomes_a_fixed_prime_period_for_the_rate_of_the_event(t):
    pmu = FakePmu(t)
    snapshot = t.snapshot("-e", "cycles", "--no-metrics", "-F", 2000, "--", t.build("split"), 0.5)
    assert not any(call["freq"] for call in pmu.opened())
    period = pmu.opened()[-1]["period"]
    assert period == pytest.approx(1e9 / 2000, rel=0.3) and all(period % divisor for divisor in range(2, 1000))
    assert snapshot["events"][0]["total"] == pytest.approx(0.5e9, rel=0.25)


@pytest.mark.parametrize("quirk, cause", [("counts-nothing", "count nothing"), ("never-interrupts", "take no samples")])
def test_default_counters_that_open_and_do_not_work_give_way_to_the_clock(t, quirk, cause):
    FakePmu(t, quirk=quirk)
    snapshot = t.snapshot("--", t.build("split"), 0.7)
    assert snapshot.event_names()[0] == "cpu-clock" and cause in snapshot.notice("no-pmu") and not snapshot.notice("idle")
    snapshot.assert_split()


def test_an_event_that_was_asked_for_and_counts_nothing_says_so(t):
    FakePmu(t, quirk="counts-nothing")
    snapshot = t.snapshot("-e", "cycles", "--", t.build("split"), 0.3)
    assert "cycles had a counter" in snapshot.notice("not-counted") and not snapshot.notice("idle")


def test_a_ratio_that_is_added_over_open_events_groups_them(t, open_screen):
    target, pmu = t.start(t.build("split"), FOREVER), FakePmu(t)
    ui = open_screen("-e", "cycles,instructions", "--no-metrics", "-p", target.pid, env=pmu.env)
    ui.shows("sixty")
    assert pmu.opened()[-1]["leader"] < 0
    ui.press("m", "ipc", "Enter")
    ui.shows("IPC", "Added ipc")
    assert [call["leader"] >= 0 for call in pmu.opened()[-2 * len(pmu.cpus):]] == [False, True] * len(pmu.cpus)


def test_each_refusal_has_its_own_message(t):
    FakePmu(t)
    t.refuses(1, "cannot count 'bus-cycles'", "-b", "-e", "cycles,bus-cycles")
    t.refuses(1, "only the first 4 of these 5", "-b", "-e", "{cycles,instructions,cache-misses,branch-misses,r3c}")
    t.refuses(1, "at most pp", "-b", "-e", "cycles:ppp")
    t.refuses(1, "'frontend-stalls' needs an event", "-b", "--metric", "frontend-stalls")


@pytest.mark.parametrize("quirk", ["", "untyped"])
def test_one_name_opens_on_both_types_of_core_and_adds_up(t, quirk):
    pmu = FakePmu(t, hybrid=True, quirk=quirk)
    (core, atom), faults = pmu.cpus[:2], t.build("faults")
    snapshot = t.snapshot("-e", "cache-misses@97", "-s", "cpu", "--", "sh", "-c",
                          f"taskset -c {core} {faults} & taskset -c {atom} {faults}; wait")
    assert snapshot["events"][0]["total"] == pytest.approx(2 * FAULTS, rel=0.05)
    for cpu, kind in (core, CORE), (atom, ATOM):
        assert snapshot.row(cpu=cpu)["counts"]["cache-misses"] == pytest.approx(FAULTS, rel=0.05)
        assert (0 if quirk else kind) << 32 | CACHE_MISSES in {call["config"] for call in pmu.opened() if call["cpu"] == cpu}
    assert not snapshot.notice("some-cores")


def test_the_highest_precision_is_found_for_each_type_of_core(t):
    FakePmu(t, hybrid=True)
    found = [re.search(r"precise_ip=(\d).*pmu=(\w+)", fields).groups() for _, fields in attrs(t, "-e", "cycles:P", "--no-metrics")]
    assert sorted(found) == [("1", "cpu_atom"), ("2", "cpu_core")]


def test_a_ratio_of_events_on_different_cores_is_unreliable(t):
    FakePmu(t, hybrid=True)
    snapshot = t.snapshot("-e", "stalled-cycles-backend,cycles", "--", "true")
    assert "cpu_atom" in snapshot.notice("some-cores") and re.search("backend-stalls .* core", snapshot.notice("unreliable"))
    assert " core" not in t.snapshot("-e", "cpu_atom/stalled-cycles-backend/", "--", "true").notice("unreliable")


def test_uncore_events_are_rates_in_the_header(root):
    FakePmu(root)
    arguments = "-e", "power/energy-pkg/,imc/cas_count_read/", "--metric", "watts=[energy-pkg]/seconds", "-d", 1
    snapshot = root.snapshot(*arguments)
    energy, reads, clock = snapshot["events"]
    assert (energy["rate"], energy["unit"], energy["total"]) == (pytest.approx(10, rel=0.3), "Joules", 0)
    assert reads["counted"] == pytest.approx(2 * energy["counted"], rel=0.1)
    assert snapshot["metrics"][0]["value"] == pytest.approx(energy["rate"], rel=1e-3)
    assert clock["name"] == "cpu-clock" and all(row["metrics"] == {"watts": None} for row in snapshot["rows"])
    assert re.search(r"power/energy-pkg/, only counts: [\d.]+ W \(whole machine\)", root.output("-b", *arguments))


def test_an_unprivileged_user_is_refused_uncore_events(t):
    FakePmu(t)
    t.drop_privileges()
    t.refuses(1, "perf_event_paranoid=0", "-b", "-e", "power/energy-pkg/")


@pytest.mark.parallel
def test_cores_that_cannot_sample_still_count(t):
    FakePmu(t, quirk="no-interrupt")
    assert t.snapshot("--", "true").notice("no-pmu")
    snapshot = t.snapshot("-e", "cycles,instructions", "--", t.build("split"), 0.3)
    assert "cycles, instructions" in snapshot.notice("count-only") and snapshot.share(symbol="sixty")
    assert snapshot["metrics"][0]["value"] == pytest.approx(1, rel=0.1)


def test_the_list_has_what_opens(root):
    FakePmu(root)
    names = [line.split()[0] for line in root.output("--list-events").splitlines()]
    assert {"cache-misses", "cpu/cache-misses/", "uncore_imc/cas_count_read/", "ipc", "cache-miss-rate"} <= set(names)
    assert not {"bus-cycles", "LLC-loads", "uncore_imc_0/cas_count_read/", "frontend-stalls"} & set(names)


def test_the_screen_has_ratio_columns_at_80_columns(t, open_screen):
    target = t.start(t.build("split"), FOREVER)
    ui = open_screen("-p", target.pid, env=FakePmu(t).env)
    ui.shows("IPC", "Miss/ki", "instructions", such_that=lambda text: re.search(r" (0\.[89]|1\.[01])\d +\S+M +split +sixty", text))
    ui.press(">", ">", ">", ">")
    ui.shows("BrM/ki▼")
    ui.press("m", "cache-miss-r", "Enter")
    ui.shows("Miss%", "Added cache-miss-rate")


@pytest.fixture
def real_pmu(t):
    needs("hardware counters")
    return t


def test_real_counters_agree_with_the_clock(real_pmu):
    """The three functions run the same loop, so they have one IPC, and their cycles are as their time."""
    snapshot = real_pmu.snapshot("-e", "cycles:u,instructions:u", "--", real_pmu.build("split"), 3)
    snapshot.assert_split()
    ipc = snapshot.row(symbol="sixty")["metrics"]["ipc"]
    assert 0.05 < ipc < 8 and snapshot.row(symbol="thirty")["metrics"]["ipc"] == pytest.approx(ipc, rel=0.25)


def test_real_counters_take_turns(real_pmu):
    events = ",".join(f"instructions/name=i{number}/u" for number in range(24))
    snapshot = real_pmu.snapshot("-e", events, "-F", 499, "--", real_pmu.build("split"), 3)
    totals = [event["total"] for event in snapshot["events"][:24]]
    assert all(0 < event["coverage"] < 0.9 for event in snapshot["events"][:24]) and max(totals) < 1.5 * min(totals)


@pytest.mark.needs("x86-64")
@pytest.mark.parametrize("model, status, cause", [("ix86arch", 1, "does not know this CPU"), ("skl", 2, "there is no event")])
def test_a_name_is_not_called_wrong_on_a_cpu_that_libpfm4_does_not_know(bench, model, status, cause):
    FakePmu(bench)
    bench.env["LIBPFM_FORCE_PMU"] = model
    bench.refuses(status, cause, "-b", "-e", "serialization.c01_ms_scb", "--", "true")
