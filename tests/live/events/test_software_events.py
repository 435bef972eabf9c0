"""Groups, tracepoints, events that only count, and metrics, with what any machine has."""
import json
import re
import signal

import pytest
from harness import FAULTS, FOREVER
from needs import needs

FPM = "fpm=[page-faults]/[cpu-clock]*1e6"
WRITES = ("dd", "if=/dev/zero", "of=/dev/null", "bs=7", "count=3000", "status=none")


@pytest.fixture
def traced(root):
    needs("system call tracepoints")
    return root


def test_members_of_a_group_sample_themselves(any_way):
    snapshot = any_way.snapshot("-e", "{cpu-clock,page-faults}:u", "--", any_way.build("faults"))
    assert snapshot.row(symbol="toucher")["counts"]["page-faults:u"] == pytest.approx(FAULTS, rel=0.05)
    assert snapshot.row(symbol="spinner")["counts"]["page-faults:u"] < FAULTS / 100
    assert [event["coverage"] for event in snapshot["events"]] == [1, 1]


def test_as_many_events_as_the_limit_says(t):
    events = ",".join(f"page-faults/name=f{number},period=997/" for number in range(48))
    snapshot = t.snapshot("-e", events, "--", t.build("faults"))
    assert [event["total"] for event in snapshot["events"][:48]] == pytest.approx([FAULTS] * 48, rel=0.15)
    t.refuses(2, "limit of 48", "-b", "-e", events, "--metric", "x=[cpu-clock]")


def test_a_tracepoint_counts_exactly_what_its_filter_lets_through(traced):
    snapshot = traced.snapshot("-e", "SYSCALLS:sys_enter_write", "--event-filter", "FD == 1 && count == 7",
                               "-e", "syscalls:sys_enter_write/name=none/", "--event-filter", "count == 8", "--", *WRITES)
    assert [(event["name"], event["total"]) for event in snapshot["events"][:2]] == [("syscalls:sys_enter_write", 3000), ("none", 0)]


def test_a_wildcard_opens_each_tracepoint_with_the_filter(traced):
    snapshot = traced.snapshot("-e", "syscalls:sys_enter_wri*", "--event-filter", "fd == 99", "--no-metrics", "--", *WRITES)
    assert {event["name"]: event["total"] for event in snapshot["events"]} == \
        {"syscalls:sys_enter_write": 0, "syscalls:sys_enter_writev": 0}


def test_mistakes_with_tracepoints(traced):
    write = "-b", "-e", "syscalls:sys_enter_write"
    traced.refuses(2, "Did you mean 'syscalls:sys_enter_write'", "-b", "-e", "syscalls:sys_enter_wirte")
    traced.refuses(2, "Did you mean 'count'", *write, "--event-filter", "fd == 1 && cuont > 1")
    traced.refuses(2, "refuses the filter", *write, "--event-filter", "fd === 1")
    traced.refuses(2, "limit of 255", *write, "--event-filter", "fd == 1 || " * 30 + "fd == 1")
    traced.refuses(2, "limit of 48", "-b", "-e", "syscalls:*")
    assert "Fields: " in traced.output("--list-events", "SYS_ENTER_WRITE$")


def test_an_unprivileged_user_is_told_how_to_get_tracepoints(t):
    t.drop_privileges()
    t.refuses(1, "sudo", "-b", "-e", "sched:sched_switch")


def test_an_event_that_only_counts_is_a_rate_in_the_header(root):
    needs("the msr PMU")
    snapshot = root.snapshot("-e", "msr/tsc/", "--", root.build("split"), 0.5)
    tsc = snapshot["events"][0]
    assert tsc["rate"] > 1e8 and (tsc["samples"], tsc["scope"]) == (0, "all tasks")
    snapshot.assert_split()
    assert "No event is sampled" in root.output("-b", "-e", "tsc", "--no-metrics", "-d", 0.1)


def test_the_list_is_searched_in_any_letter_case(t):
    assert t.output("--list-events", "MINOR") == t.output("--list-events=minor")
    assert re.search(r"^minor-faults +software +Page faults", t.output("--list-events", "minor"), re.M)
    assert "nothing" in t.run("--list-events", "no such thing").stderr
    t.refuses(2, "regular expression", "--list-events", "(")


def test_a_formula_opens_its_events_and_follows_the_counts(any_way):
    snapshot = any_way.snapshot("-e", "cpu-clock", "--metric", FPM, "--metric", "fps = [FAULTS] / seconds",
                                "-s", "process", "--", any_way.build("faults"))
    row = snapshot.row(comm="faults")
    assert snapshot.event_names() == ["cpu-clock", "page-faults"]
    assert row["metrics"] == pytest.approx({"fpm": FAULTS / snapshot.seconds(comm="faults") / 1000, "fps": FAULTS / snapshot["window"]["seconds"],
                                            "faults-per-ms": row["metrics"]["fpm"]}, rel=0.05)
    assert 0 < row["metric_errors"]["fpm"] < row["metrics"]["fpm"] / 2


def test_a_ratio_is_blank_where_too_few_samples_support_it(t):
    snapshot = t.snapshot("-e", "cpu-clock", "--metric", FPM, "--metric", "ms=[cpu-clock]/1e6", "--", t.build("faults"))
    assert snapshot.row(symbol="spinner")["metrics"]["fpm"] is None
    for row in snapshot["rows"]:
        assert (row["metrics"]["ms"] is None) == (row["samples"]["cpu-clock"] < 30) or row["samples"]["cpu-clock"] == 30


@pytest.mark.parallel
def test_faults_for_each_millisecond_are_not_given_by_code(t):
    faults = t.build("faults")
    snapshot = t.snapshot("-e", "cpu-clock,page-faults", "--", faults)
    assert all(row["metrics"] == {} for row in snapshot["rows"]) and snapshot["metrics"][0]["value"] > 0
    snapshot = t.snapshot("-e", "cpu-clock", "--metric", "faults-per-ms", "--", faults)
    assert snapshot.row(symbol="toucher")["metrics"] == {"faults-per-ms": None} and "-s thread" in snapshot.notice("other-view")
    t.refuses(2, "-s thread", "-b", "--order", "faults-per-ms")


def test_rows_sort_by_a_metric_in_text_too(t):
    both = "sh", "-c", f"{t.build('split')} 1 & {t.build('faults')}; wait"
    lines = t.output("-b", "-e", "cpu-clock", "--metric", FPM, "--order", "FPM", "-s", "process", "--", *both).splitlines()
    titles, first, second = [line.split() for line in lines if line and line != "ready" and not line.startswith("#")][:3]
    assert first[-1].endswith("/faults") and float(first[titles.index("fpm")]) > 1 and second[titles.index("fpm")] == "-"
    assert any(line.startswith("# metric: fpm = [page-faults]") for line in lines)


@pytest.mark.parallel
def test_lost_samples_make_a_ratio_unreliable(root):
    target = root.start(root.build("split"), FOREVER)
    ptop = root.stream("-e", "cpu-clock", "-F", 3989, "-m", 1, "--metric", "cpus=[cpu-clock]/1e9/seconds", "-p", target.pid)
    ptop.send_signal(signal.SIGSTOP)
    root.sh(root.build("split"), 0.5)
    ptop.send_signal(signal.SIGCONT)
    snapshots = [json.loads(ptop.stdout.readline()) for _ in range(2)]
    assert any(not snapshot["metrics"][0]["reliable"] and "unreliable" in [notice["code"] for notice in snapshot["notices"]]
               for snapshot in snapshots)


@pytest.mark.parallel
def test_names_of_events_and_metrics_stay_text(t):
    arguments = "-e", "cpu-clock,page-faults/name=a\x1b[31m\udcff/", "--metric", "b\x1b\udcff=1", "--", t.build("faults")
    assert "\x1b" not in t.output("-b", *arguments)
    row = t.snapshot(*arguments)["rows"][0]
    assert "a\x1b[31m\\xff" in row["counts"] and row["metrics"]["b\x1b\\xff"] == 1
