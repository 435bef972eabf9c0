"""Comparing with a baseline. The workload "phases" takes the CPU time that it is told to, in calm and in spike."""
import csv
import io
import re

import pytest
from harness import CLOCK, FOREVER, Folded

pytestmark = pytest.mark.built_with("protobuf-c")


@pytest.fixture
def before(t):
    t.output(*CLOCK, "-g", "--format", "pprof", "-o", "before.pb.gz", "--", t.build("phases"), 0.4, 0.1)
    return ("--baseline", "before.pb.gz")


def seconds(cost):
    return cost["baseline"] / 1e9, cost["delta"] / 1e9, cost["significant"]


def about(*values):
    return tuple(value if isinstance(value, bool) else pytest.approx(value, abs=0.06) for value in values)


@pytest.mark.parallel
def test_twice_the_work_is_twice_the_cost_at_the_same_shares(t, before):
    after = t.snapshot(*CLOCK, "-g", *before, "--", t.build("phases"), 0.8, 0.2)
    assert seconds(after["cost"]) == about(0.5, 0.5, True)
    assert seconds(after.row(symbol="calm")["cost"]) == about(0.4, 0.4, True)
    assert seconds(after.row(symbol="main")["changes"]["inclusive_cost"]) == about(0.5, 0.5, True)
    assert after.row(symbol="calm")["delta"] == pytest.approx(0, abs=8)


@pytest.mark.parallel
def test_the_function_that_got_faster_is_on_top_and_the_other_has_not_changed(t, before):
    after = t.snapshot(*CLOCK, *before, "--order", "delta", "--", t.build("phases"), 0.1, 0.1)
    assert after["rows"][0]["symbol"] == "calm" and seconds(after["rows"][0]["cost"]) == about(0.4, -0.3, True)
    assert seconds(after.row(symbol="spike")["cost"])[:2] == about(0.1, 0) and after.row(symbol="spike")["delta"] > 15


def test_what_is_not_a_whole_run_costs_so_much_a_second(t, before):
    target = t.start(t.build("phases"), FOREVER)
    after = t.snapshot(*CLOCK, *before, "-d", 0.3, "-p", target.pid)
    assert after["cost"]["baseline"] + after["cost"]["delta"] == pytest.approx(after.seconds() * 1e9 / 0.3, rel=0.01)


@pytest.mark.parallel
def test_every_format_has_the_change_of_cost(t, before):
    t.output(*CLOCK, "-g", "--format", "pprof", "-o", "after.pb.gz", "--", t.build("phases"), 0.8, 0.2)
    both = ("-i", "after.pb.gz", *before)
    assert re.search(r"^# cost: .*\+(8[5-9]|9\d|1[01]\d)%", t.output("-b", *both), re.M)
    [calm] = (row for row in csv.DictReader(io.StringIO(t.output("--format", "csv", *both))) if row["symbol"] == "calm")
    assert (float(calm["cost:baseline"]) / 1e9, float(calm["cost:delta"]) / 1e9) == about(0.4, 0.4)
    lines = [line.rsplit(" ", 2) for line in t.output("--format", "folded", *both).splitlines()]
    assert [Folded("".join(f"{line[0]} {line[side]}\n" for line in lines)).weight("calm") / 1e9 for side in (1, 2)] == list(about(0.4, 0.8))
    assert re.search(r"<title>calm [^<]*cost [34]\d\dms to [78]\d\dms", t.output("--format", "svg", *both))


@pytest.mark.parallel
def test_the_screen_has_it_at_80_columns(t, before, open_screen):
    ui = open_screen(*CLOCK, *before, "--order", "delta", "--", t.build("phases"), 0.1, 0.1)
    ui.shows("exited", "ΔCost", such_that=lambda text: re.search(r"Symbol.*\n.* -[23]\d\dms +-[678]\d% .* calm", text))


@pytest.mark.parallel
def test_a_rebuilt_program_compares_by_name(t, before):
    after = t.snapshot(*CLOCK, "-g", *before, "--order", "delta", "--", t.build("phases", "-O1", "-no-pie"), 0.1, 0.4)
    calm, spike = sorted(after["rows"][:2], key=lambda row: row["symbol"])
    assert (spike["symbol"], calm["symbol"]) == ("spike", "calm")
    assert [spike["baseline"], spike["delta"], calm["delta"]] == pytest.approx([20, 60, -60], abs=8)
    assert spike["significant"] and spike["changes"]["rates"]["cpu-clock"]["delta"] > 0
    assert not after.row(symbol="main")["changes"]["inclusive"]["significant"]
    assert sum(row["delta"] for row in after["rows"]) == pytest.approx(0, abs=0.01)


@pytest.mark.parallel
def test_a_row_that_has_vanished_is_in_every_format(t, before):
    command = (*CLOCK, *before, "--percent-limit", 5, "--", t.build("phases"), 0.2)
    row = t.snapshot(*command).row(symbol="spike")
    assert row["percent"] == 0 and row["delta"] == -row["baseline"] < -10
    assert re.search(r"\n +gone +\d\d\.\d% +-\d\d\.\d .* spike\n", t.output("-b", *command))
    rows = {row["symbol"]: row for row in csv.DictReader(io.StringIO(t.output("--format", "csv", *command)))}
    assert float(rows["spike"]["delta"]) < -10 < 10 < float(rows["calm"]["delta"])


def test_threads_compare_by_name_and_ratios_have_their_change(t):
    command = ("-e", "cpu-clock,page-faults@1", "-F", 3989, "--metric", "per-second=[page-faults]/seconds", "-s", "thread")
    t.output(*command, "--format", "pprof", "-o", "before.pb.gz", "--", t.build("split"), 0.1)
    row = t.snapshot(*command, "--baseline", "before.pb.gz", "--order", "delta:per-second", "--", t.build("split"), 0.5).row(comm="split")
    assert row["baseline"] == pytest.approx(100, abs=3)
    change = row["changes"]["metrics"]["per-second"]
    assert change["delta"] < 0 and change["baseline"] + change["delta"] == pytest.approx(row["metrics"]["per-second"])


@pytest.mark.parallel
def test_a_baseline_without_the_event_says_so(t, before):
    snapshot = t.snapshot("-e", "page-faults@1", *before, "--", "true")
    assert "has no page-faults" in snapshot.notice("baseline") and "delta" not in snapshot["rows"][0]


@pytest.mark.parallel
def test_a_baseline_that_is_missing_stops_the_run_before_it_starts(t):
    t.refuses(1, "cannot open none.pb.gz", "-b", "--baseline", "none.pb.gz", "--", "touch", "ran")
    t.refuses(2, "--baseline", "-b", "--order", "delta", "--", "touch", "ran")
    assert not (t.dir / "ran").exists()
