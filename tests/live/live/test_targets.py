"""Whose samples count."""
import os
import re
from pathlib import Path

import pytest
from harness import AS_NOBODY, CLOCK, FOREVER, NOBODY, wait_for
from needs import cgroup_root, needs


def tid_named(process, comm):
    def find():
        return [int(path.parent.name) for path in Path(f"/proc/{process.pid}/task").glob("*/comm")
                if path.read_text() == comm + "\n"]
    return wait_for(find, f"no thread is named {comm}")[0]


def test_a_command_is_profiled_and_nothing_else(any_way):
    any_way.start(any_way.build("tasks"), "pair", FOREVER)
    snapshot = any_way.snapshot(*CLOCK, "--", any_way.build("split"), 0.5)
    snapshot.assert_split()
    assert snapshot.seconds(dso="split") == pytest.approx(0.5, rel=0.3)
    assert not snapshot.rows(dso="tasks")


def test_a_running_process_is_profiled_and_nothing_else(any_way):
    any_way.start(any_way.build("tasks"), "orphan", "other")
    target = any_way.start(any_way.build("split"), FOREVER)
    snapshot = any_way.snapshot(*CLOCK, "-d", 0.6, "-p", target.pid)
    snapshot.assert_split()
    assert not snapshot.rows(dso="tasks")


def test_with_no_target_running_programs_are_seen(any_way):
    any_way.start(any_way.build("split"), FOREVER)
    any_way.snapshot(*CLOCK, "-d", 0.6).assert_split()


@pytest.mark.parallel
def test_threads_have_one_row_under_the_name_they_took(any_way):
    snapshot = any_way.snapshot(*CLOCK, "-s", "thread", "--", any_way.build("tasks"), "pair", 0.8)
    assert snapshot.row(comm="big")["percent"] == pytest.approx(75, abs=8)
    assert snapshot.row(comm="small")["percent"] == pytest.approx(25, abs=8)


def test_one_thread_is_profiled_without_its_siblings(any_way):
    tid = tid_named(any_way.start(any_way.build("tasks"), "pair", FOREVER), "small")
    snapshot = any_way.snapshot(*CLOCK, "-d", 0.4, "-s", "thread,symbol", "-t", tid)
    assert {row["tid"] for row in snapshot["rows"] if row["symbol"] != "[unsampled]"} == {tid}
    assert snapshot["rows"][0]["symbol"] == "small_work"


def test_a_process_whose_main_thread_has_exited_has_names(any_way):
    target = any_way.start(any_way.build("tasks"), "orphan", "survivor")
    wait_for(lambda: ") Z " in Path(f"/proc/{target.pid}/stat").read_text(), "the main thread lives")
    snapshot = any_way.snapshot(*CLOCK, "-d", 0.4, "-s", "comm,symbol", "-p", target.pid)
    assert snapshot.share(comm="survivor", symbol="big_work") > 80
    assert not snapshot.notice("target-exited")


@pytest.mark.parallel
def test_new_threads_and_children_are_followed_unless_told_not_to(any_way):
    command = ("--", any_way.build("tasks"), "family", 0.2)
    followed, alone = any_way.snapshot(*CLOCK, *command), any_way.snapshot(*CLOCK, "--no-inherit", *command)
    for symbol in ("small_work", "big_work"):
        assert followed.seconds(symbol=symbol) == pytest.approx(0.2, rel=0.4)
        assert not alone.rows(symbol=symbol)
    assert alone.rows(dso="tasks")


def test_threads_that_come_and_go_while_attaching_are_no_error_and_count_once(any_way):
    target = any_way.start(any_way.build("tasks"), "crowd", 100)
    snapshot = any_way.snapshot("-e", "cpu-clock", "-F", 9973, "-d", 0.5, "-p", target.pid)
    assert 0 < snapshot.seconds(symbol="brief") <= 0.52


@pytest.mark.parallel
@pytest.mark.parametrize("stacks", [(), ("-g",)], ids=["alone", "with stacks"])
def test_the_workers_that_a_server_already_has_are_profiled_unless_told_not_to(any_way, stacks):
    server = any_way.start("sh", "-c", f"({any_way.build('split')} {FOREVER} & wait) & wait")
    any_way.snapshot(*CLOCK, *stacks, "-d", 0.4, "-p", server.pid).assert_split()
    assert not any_way.snapshot(*CLOCK, *stacks, "-d", 0.1, "--no-inherit", "-p", server.pid).rows(dso="split")


@pytest.mark.parallel
def test_a_pid_that_has_gone_is_named_and_the_others_are_profiled(any_way):
    target, gone = any_way.start(any_way.build("split"), FOREVER), any_way.spawn("true")
    gone.wait()
    snapshot = any_way.snapshot(*CLOCK, "-d", 0.4, "-p", f"{gone.pid},{target.pid}")
    snapshot.assert_split()
    assert str(gone.pid) in snapshot.notice("target-missing")
    any_way.refuses(1, f"there is no process {gone.pid}", "-b", "-p", gone.pid)


def test_processes_shorter_than_a_period_are_counted(root):
    snapshot = root.snapshot("-e", "cpu-clock", "--", "bash", "-c", "for i in {1..600}; do /bin/true; done; times >used")
    used = sum(map(float, re.findall(r"m([\d.]+)s", (root.dir / "used").read_text())))
    assert snapshot.seconds() == pytest.approx(used, rel=0.4)


def test_a_cpu_shows_only_what_runs_on_it(any_way):
    needs("two CPUs")
    cpus = sorted(os.sched_getaffinity(0))
    any_way.start("taskset", "-c", cpus[1], any_way.build("split"), FOREVER)
    assert not any_way.snapshot(*CLOCK, "-d", 0.3, "-C", cpus[0]).rows(dso="split")
    snapshot = any_way.snapshot(*CLOCK, "-d", 0.5, "-C", cpus[1], "-s", "cpu,socket,symbol")
    snapshot.assert_split()
    assert {row["cpu"] for row in snapshot["rows"] if row["symbol"] != "[unsampled]"} == {cpus[1]}


def test_a_program_that_started_on_another_cpu_has_names(any_way):
    needs("two CPUs")
    cpus = sorted(os.sched_getaffinity(0))
    script = f"{any_way.build('split')} 0.7 & sleep 0.1; taskset -pc {cpus[0]} $!; wait"
    any_way.snapshot(*CLOCK, "-C", cpus[0], "--", "taskset", "-c", cpus[1], "sh", "-c", script).assert_split()


def test_a_user_is_profiled_also_in_processes_that_become_theirs(root):
    needs("setpriv")
    root.start(root.build("tasks"), "orphan", "of-root")
    stream = root.stream(*CLOCK, "-d", 0.3, "-s", "comm", "-u", NOBODY)
    root.sh(*AS_NOBODY, root.build("split"), 0.5)
    snapshots = root.finish(stream)
    assert sum(snapshot.seconds(comm="split") for snapshot in snapshots) == pytest.approx(0.5, rel=0.3)
    assert not any(snapshot.rows(comm="of-root") for snapshot in snapshots)


def test_own_processes_that_start_elsewhere_are_picked_up(t):
    t.drop_privileges()
    stream = t.stream(*CLOCK, "-d", 0.2)
    t.start(t.build("split"), FOREVER)
    wait_for(lambda: b'"sixty"' in stream.stdout.readline(), "the new process is never seen")


@pytest.fixture
def cgroup(root):
    needs("writable cgroups")
    group = Path(cgroup_root()) / root.dir.name
    group.mkdir()
    root.cleanup.callback(group.rmdir)
    return group


@pytest.mark.parametrize("old_kernel", [False, True])
def test_a_cgroup_is_a_target_and_a_row(root, cgroup, old_kernel):
    if old_kernel:
        root.pretend_old_kernel()
    root.start(root.build("tasks"), "orphan", "outside")
    root.start("sh", "-c", f"echo $$ >{cgroup}/cgroup.procs; exec {root.build('split')} {FOREVER}")
    snapshot = root.snapshot(*CLOCK, "-d", 0.5, "-G", cgroup.name)
    snapshot.assert_split()
    assert not snapshot.rows(dso="tasks")
    snapshot = root.snapshot(*CLOCK, "-d", 0.3, "-s", "cgroup,comm")
    assert snapshot.row(comm="split")["cgroup"] == f"/{cgroup.name}"
    assert snapshot.row(comm="outside")["cgroup"] != f"/{cgroup.name}"


def test_only_the_cgroup_has_waits(root, cgroup):
    root.start(root.build("waiter"), "stuck")
    inside = root.start("sh", "-c", f"echo $$ >{cgroup}/cgroup.procs; exec {root.build('split')} {FOREVER}")
    asleep = root.start("sh", "-c", f"echo $$ >{cgroup}/cgroup.procs; echo ready; exec sleep {FOREVER}")
    snapshot = root.snapshots("-e", "off-cpu", "-s", "cgroup,process", "-d", 0.3, "-n", 2, "-G", cgroup.name)[-1]
    assert {(row["cgroup"], row["pid"]) for row in snapshot["rows"]} == {(f"/{cgroup.name}", process.pid) for process in (inside, asleep)}


def test_in_a_pid_namespace_other_tasks_share_one_row(root):
    unshare = root.own_pid_namespace()
    root.start(root.build("tasks"), "orphan", "beyond")
    snapshot = root.snapshot(*CLOCK, "-a", "-s", "comm,symbol", "--", root.build("split"), 0.4, under=unshare)
    snapshot.assert_split()
    assert snapshot.row(comm="[outside]", dso="[unknown]")["percent"] > 10


def test_a_command_beside_another_target_only_says_for_how_long(t):
    target = t.start(t.build("split"), FOREVER)
    snapshot = t.snapshot(*CLOCK, "-d", FOREVER, "-p", target.pid, "--", "sleep", 0.5)
    snapshot.assert_split()
    assert 0.5 <= snapshot["window"]["seconds"] < FOREVER


@pytest.mark.parallel
@pytest.mark.parametrize("option", ["-p", "-t"])
def test_the_end_of_the_target_ends_the_snapshot(any_way, option):
    target = any_way.start(any_way.build("split"), FOREVER)
    stream = any_way.stream(*CLOCK, "-d", 0.2, option, target.pid)
    target.kill()
    assert b"target-exited" in stream.stdout.readlines()[-1]
    assert stream.wait() == 0
