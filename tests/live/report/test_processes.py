"""Rows by process say which process and when, and a snapshot has the time of day."""
import csv
import datetime
import json
import os
import re
import time
from pathlib import Path

import pytest

from harness import FOREVER, PERF_RECORD, Snapshot, wait_for
from needs import cgroup_root, needs

pytestmark = pytest.mark.parallel
BY_PROCESS = ("-e", "cpu-clock", "-s", "process", "-E", 0)


def spinner(t, seconds, *arguments):
    """A command that spins for this CPU time, with these further arguments."""
    return " ".join(map(str, [t.build("burn"), seconds, *arguments]))


def test_each_process_has_its_arguments_parent_start_and_duration(any_way):
    first, second = spinner(any_way, 0.3, "big.cc"), spinner(any_way, 0.1, "small.cc")
    snapshot = any_way.snapshot(*BY_PROCESS, "--", "sh", "-c", f"echo $$ >shell; {first}; sleep 0.2; {second}; true")
    big, small = snapshot.row(cmdline=first), snapshot.row(cmdline=second)
    assert big["ppid"] == small["ppid"] == int((any_way.dir / "shell").read_text())
    assert big["duration"] >= 0.3 and small["duration"] >= 0.1
    assert 0 < big["started"] and big["started"] + big["duration"] + 0.2 <= small["started"]
    assert small["started"] + small["duration"] < snapshot["window"]["seconds"]


def test_short_processes_have_their_own_arguments(t):
    """Each is gone long before the next round. A starved ptop may miss one, but never gives it another's."""
    snapshot = t.snapshot(*BY_PROCESS, "--", "sh", "-c", f"for n in $(seq 20); do {spinner(t, 0.02, '$n')}; done")
    rows = sorted(snapshot.rows(comm="burn"), key=lambda row: row["started"])
    assert len(rows) == 20 and sum(row["cmdline"] is not None for row in rows) >= 15
    assert all(row["cmdline"] in (None, spinner(t, 0.02, n)) for n, row in enumerate(rows, 1))


def test_a_forked_child_has_its_parents_arguments_and_an_exec_replaces_them(t):
    script = f"(n=0; while [ $n -lt 30000 ]; do n=$((n + 1)); done); exec {spinner(t, 0.1, 'last')}"
    snapshot = t.snapshot(*BY_PROCESS, "--", "sh", "-c", script)
    assert snapshot.row(cmdline=f"sh -c {script}")["ppid"] == snapshot.row(cmdline=spinner(t, 0.1, "last"))["pid"]


def test_a_rewritten_title_is_followed(t):
    snapshot = t.snapshot(*BY_PROCESS, "--", t.build("retitle"), 1, "db: shop SELECT", "db: shop COMMIT", "db: shop COMMIT")
    assert snapshot["rows"][0]["cmdline"] == "db: shop COMMIT"


def test_a_process_that_already_runs_has_started_before_the_run(any_way):
    program, before = any_way.build("burn"), time.time()
    target = any_way.start(program, FOREVER)
    after = time.time()
    snapshot = any_way.snapshot(*BY_PROCESS, "-d", 0.2, "-p", target.pid)
    row, began = snapshot.row(pid=target.pid), datetime.datetime.fromisoformat(snapshot["window"]["time"]).timestamp()
    assert (row["cmdline"], row["ppid"]) == (f"{program} {FOREVER}", os.getpid())
    assert after <= began + 0.001 <= time.time()
    assert before - 0.02 <= began + row["started"] <= after  # /proc counts in hundredths of a second
    assert row["duration"] == pytest.approx(snapshot["window"]["seconds"] - row["started"], abs=1e-5)


def test_a_long_line_keeps_its_ends_and_is_outside_text(t):
    options = [f"-I/include/{n}" for n in range(2000)]
    command = ("--", t.build("burn"), 0.1, *options, "\x1b[31m", "last.cc")
    line = t.snapshot(*BY_PROCESS, *command)["rows"][0]["cmdline"]
    assert len(line) < 4096 and line.startswith(spinner(t, 0.1, *options[:9])) and " ... -I/include/1" in line
    assert line.endswith("-I/include/1999 \x1b[31m last.cc")
    assert re.search(r"% .* \\x1b\[31m last.cc\n", t.output("-b", *BY_PROCESS, *command))


@pytest.mark.built_with("protobuf-c")
def test_a_saved_profile_keeps_processes_time_and_meters_and_filters_match(t, open_screen):
    options = " ".join(f"-I/usr/include/{n}" for n in range(40))
    wanted = spinner(t, 0.2, options, "-D", "X=a.c", "src/big.cc", "-dumpbase", "big.cc", "-o", "/tmp/big.s")
    before = time.time()
    t.output("-e", "cpu-clock", "-o", "saved.pb.gz", "--", "sh", "-c", f"{wanted}; {spinner(t, 0.1, 'small.cc')}; true")
    snapshot = t.snapshot("-i", "saved.pb.gz", "-s", "process", "--filter", r"src/big\.cc -dump")
    began = datetime.datetime.fromisoformat(snapshot["window"]["time"])
    row = snapshot.row(comm="burn")
    assert before <= began.timestamp() <= time.time()
    assert row["cmdline"] == wanted and 0.2 <= row["duration"] < snapshot["window"]["seconds"] - 0.1

    line = next(csv.DictReader(t.output("-i", "saved.pb.gz", "-s", "process", "--format", "csv").splitlines()))
    assert list(line.items())[-1] == ("cmdline", wanted) and int(line["ppid"]) == row["ppid"]
    assert f"# time:   {began:%Y-%m-%d %H:%M:%S %z}\n" in t.output("-b", "-i", "saved.pb.gz")
    open_screen("-i", "saved.pb.gz", "-s", "process").shows(
        "src/big.cc", "burn 0.1 small.cc", "Started", "Lived", " user ", f"from {began:%H:%M:%S}", without=["/include/9"])


def test_the_time_of_day_is_local(t):
    t.env["TZ"] = "NST3:30"
    began = t.snapshot("--", "true")["window"]["time"]
    assert began.endswith("-03:30") and abs(datetime.datetime.fromisoformat(began).timestamp() - time.time()) < 60


def test_a_recording_has_lifetimes_and_only_with_clock_data_a_time_of_day(t):
    needs("perf")
    command = ("-e", "cpu-clock", "--", "sh", "-c", f"{spinner(t, 0.1)}; true")
    t.sh(*PERF_RECORD, "-o", "plain.data", *command)
    t.sh(*PERF_RECORD, "-o", "clock.data", "-k", "CLOCK_MONOTONIC", *command)
    plain, clock = (t.snapshot("-i", name, "-s", "process") for name in ("plain.data", "clock.data"))
    assert "time" not in plain["window"]
    assert 0 < time.time() - datetime.datetime.fromisoformat(clock["window"]["time"]).timestamp() < 60
    row = plain.row(comm="burn")
    assert row["cmdline"] is None and row["ppid"] > 0 and 0.1 <= row["duration"] < 60


@pytest.mark.needs("strace")
@pytest.mark.parametrize("options, is_read", [(("-s", "process"), True), (("-s", "process", "--no-runtimes"), True), ((), False)])
def test_arguments_are_read_only_of_targets_and_only_if_rows_may_show_them(t, options, is_read):
    target = t.start(t.build("burn"), FOREVER)
    t.spawn("sh", "-c", f"while :; do {spinner(t, 0.01)} >/dev/null; done")
    t.snapshot(*options, "-d", 0.3, "-p", target.pid, under=("strace", "-f", "-o", "calls", "-e", "openat"))
    assert set(re.findall(r"/proc/(\d+)/cmdline", (t.dir / "calls").read_text())) == ({str(target.pid)} if is_read else set())


@pytest.mark.alone
@pytest.mark.needs("strace")
def test_a_whole_machine_without_runtimes_reads_no_arguments(root):
    busy = root.start(root.build("burn"), FOREVER)
    snapshot = root.snapshot("-a", "--no-runtimes", *BY_PROCESS, "-d", 0.3, under=("strace", "-f", "-o", "calls", "-e", "openat"))
    assert snapshot.row(pid=busy.pid)["ppid"] == os.getpid()
    assert not re.findall(r"/proc/\d+/cmdline", (root.dir / "calls").read_text())


@pytest.fixture
def service(root):
    needs("writable cgroups")
    group = Path(cgroup_root()) / f"{root.dir.name}\\x2dweb.service"
    group.mkdir()
    root.cleanup.callback(lambda: wait_for(lambda: not (group / "cgroup.procs").read_text(), "the cgroup is in use") and group.rmdir())
    return group


@pytest.mark.needs("strace")
def test_a_cgroup_has_its_unit_and_only_its_own_processes_are_read(root, service):
    target = root.start("sh", "-c", f"echo $$ >'{service}/cgroup.procs'; exec {spinner(root, FOREVER)}")
    root.spawn("sh", "-c", f"while :; do {spinner(root, 0.01)} >/dev/null; done")
    snapshot = root.snapshot("-s", "cgroup,process", "-d", 0.3, "-G", service.name, under=("strace", "-f", "-o", "calls", "-e", "openat"))
    row = snapshot.row(pid=target.pid)
    assert (row["unit"], row["container"], row["cmdline"]) == (f"{root.dir.name}-web.service", None, spinner(root, FOREVER))
    assert set(re.findall(r"/proc/(\d+)/cmdline", (root.dir / "calls").read_text())) == {str(target.pid)}


@pytest.mark.alone
@pytest.mark.built_with("Jansson")
def test_short_processes_of_the_whole_machine_have_their_arguments(root):
    """In a pid namespace of its own, ptop can read no process that the test has not started."""
    script = f"while :; do {spinner(root, 0.02, 'x')}; done >/dev/null & exec {root.ptop} -a --format json -s process -E 0 -d 1"
    rows = Snapshot(json.loads(root.sh(*root.own_pid_namespace(), "sh", "-c", script))).rows(comm="burn")
    assert len(rows) > 5 and sum(row["cmdline"] == spinner(root, 0.02, "x") for row in rows) > len(rows) / 2


def test_the_sort_event_keeps_its_column_among_many(t, open_screen):
    ui = open_screen("-e", "page-faults,cpu-clock", "--off-cpu", "--", "sh", "-c", f"while :; do {t.build('faults')}; done")
    ui.shows("Share", "Faults/s")


def test_the_timeline_is_blank_until_the_target_runs(t, open_screen):
    ui = open_screen("-e", "cpu-clock", "--window", "all", "--", "sh", "-c", f"sleep 1.2; exec {spinner(t, FOREVER)}")
    ui.shows(such_that=lambda text: re.search(r"0:00 \[ {4,}[▁-▇]+\] 0:0[3-9]", text))
