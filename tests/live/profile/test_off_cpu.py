"""Time off the CPU, of processes that the tests start."""
import json
import os
import signal
from pathlib import Path

import pytest

from harness import Snapshot, wait_for
from needs import needs

STUCK = {"locker": ("lock", "take_lock"), "sleeper": ("sleep", "go_to_sleep"), "reader": ("io", "read_pipe")}


def blocked(snapshot, event="off-cpu", **labels):
    return sum(row["counts"][event] for row in snapshot.rows(**labels)) / 1e9


def start_stuck(t, *under):
    target = t.start(*under, t.build("waiter"), "stuck")
    wait_for(lambda: all(") S " in stat.read_text() for stat in Path(f"/proc/{target.pid}/task").glob("*/stat")), "it does not block")
    return target


@pytest.mark.parametrize("stacks", [(), ("-g",)], ids=["alone", "with stacks"])
def test_blocked_time_goes_to_the_function_that_waits(root, stacks):
    done = root.run("--format", "json", "-e", "off-cpu", *stacks, "--", root.build("waiter"), "naps")
    snapshot = Snapshot(json.loads(done.stdout))
    long_took, short_took = map(float, done.stderr.split())
    for name, asked, took in ("long_nap", 0.6, long_took), ("short_nap", 0.2, short_took):
        assert 0.9 * asked <= blocked(snapshot, symbol=name) <= took  # a call also takes time on the CPU
    assert sum(row["counts"]["off-cpu"] for row in snapshot["rows"]) == snapshot["events"][0]["total"]
    assert snapshot.event_names() == ["off-cpu", "cpu-clock", "cpu-wait"]


def test_each_thread_has_its_blocked_time_with_any_rights(any_way):
    snapshot = any_way.snapshot("--off-cpu", "-s", "thread", "--", any_way.build("waiter"), "timed", 0.5)
    for name in STUCK:
        assert blocked(snapshot, comm=name) == pytest.approx(0.5, abs=0.1)
    assert ("where and for what it waits is missing" in snapshot.notice("waits-unplaced")) == bool(any_way.user or os.geteuid())


def test_a_wait_has_its_kind_and_a_stack_into_the_kernel(root):
    command = ("--", root.build("waiter"), "timed", 0.3)
    snapshot = root.snapshot("-s", "wait,symbol,comm", *command)
    for name, (kind, function) in {**STUCK, "waiter": ("child", "await_child")}.items():
        assert blocked(snapshot, comm=name, wait=kind, symbol=function) == pytest.approx(0.3, abs=0.1)
    frames, _ = max((line for line in root.folded("-e", "off-cpu", "-g", *command) if line[0][0] == "locker"), key=lambda line: line[1])
    assert any("futex" in frame for frame in frames[frames.index("take_lock"):]) and "schedule" in frames[-1]


@pytest.mark.parametrize("old_kernel", [False, True])
def test_a_thread_that_was_blocked_all_along_is_blocked_in_every_interval(root, old_kernel):
    if old_kernel:
        root.pretend_old_kernel()
    snapshots = root.snapshots("-g", "-s", "wait,symbol,thread", "-d", 0.3, "-n", 3, "-p", start_stuck(root).pid)
    for snapshot in snapshots[1:]:
        for name, (kind, function) in STUCK.items():
            assert blocked(snapshot, comm=name, wait=kind, symbol=function) == pytest.approx(0.3, rel=0.001)
        assert [row["inclusive"] for row in snapshot.rows(symbol="main")] == pytest.approx([20, 20], abs=0.1)  # it has a child


def test_a_user_sees_their_own_blocked_threads(t):
    t.drop_privileges()
    snapshot = t.snapshots("-e", "off-cpu", "-s", "thread", "-d", 0.3, "-n", 2, "-p", start_stuck(t).pid)[-1]
    assert [blocked(snapshot, comm=name) for name in STUCK] == pytest.approx([0.3] * 3, rel=0.001)


def test_only_the_chosen_thread_and_cpus_count(root):
    needs("CPUs 0 and 1")
    target = start_stuck(root, "taskset", "-c", 1)
    common = ("-e", "off-cpu", "-s", "thread", "-d", 0.2, "-n", 2)
    assert [row["tid"] for row in root.snapshots(*common, "-t", target.pid)[-1]["rows"]] == [target.pid]
    assert len(root.snapshots(*common, "-C", 1, "-p", target.pid)[-1]["rows"]) == 5
    assert not root.snapshots(*common, "-C", 0, "-p", target.pid)[-1]["rows"]


def test_a_wait_ends_when_its_thread_does(t):
    target, other = start_stuck(t), start_stuck(t)
    stream = t.stream("-e", "off-cpu", "-s", "process", "-d", 0.2, "-p", f"{target.pid},{other.pid}")
    os.kill(target.pid, signal.SIGKILL)
    target.wait()
    wait_for(lambda: not Snapshot(json.loads(stream.stdout.readline())).rows(pid=target.pid), "it is still blocked")
    assert blocked(Snapshot(json.loads(stream.stdout.readline())), pid=other.pid) == pytest.approx(0.8, rel=0.001)


def test_waiting_for_a_cpu_is_not_being_blocked(any_way):
    snapshot = any_way.snapshot("-e", "cpu-clock", "--off-cpu", "-s", "wait", "--", any_way.build("waiter"), "crowd", 0.6)
    assert blocked(snapshot, "cpu-wait", wait="cpu") > 0.45
    assert blocked(snapshot, "cpu-wait") + snapshot.seconds() == pytest.approx(1.2, abs=0.3)
    assert blocked(snapshot) < 0.1


def test_lost_switches_never_add_time(root):
    snapshot = root.snapshot("-e", "off-cpu", "-m", 4, "-s", "thread", "--", root.build("waiter"), "rally", 1)
    for row in snapshot["rows"]:
        assert row["counts"]["off-cpu"] + row["counts"]["cpu-wait"] <= snapshot["window"]["seconds"] * 1e9
    assert snapshot["events"][0]["samples"] > 0


def test_an_idle_target_is_offered_off_cpu(t):
    assert "--off-cpu" in t.snapshot("-d", 0.6, "-p", start_stuck(t).pid).notice("idle")


@pytest.mark.parametrize("events", ["off-cpu@7", "off-cpu:u", "{off-cpu,cpu-clock}"])
def test_off_cpu_takes_no_rate_modifier_or_group(t, events):
    t.refuses(2, "measures every wait", "-b", "-e", events, "--", "true")


def test_off_cpu_is_added_once_and_ignores_the_common_rate(t):
    assert t.snapshot("-e", "OFF-CPU", "--off-cpu", "-F", 99, "--no-metrics", "--", "true").event_names() == ["off-cpu"]
