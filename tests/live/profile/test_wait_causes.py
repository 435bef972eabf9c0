"""Why threads wait and who ends that. The workload is causes.c."""
import json
import os
import re
from pathlib import Path

import pytest

from harness import FOREVER, WORKLOADS, Snapshot, wait_for
from needs import cpu_cgroup_root, needs, needs_library
from pythons import SYSTEM

pytestmark = pytest.mark.parallel

CAUSES = ("-s", "symbol,reason,resource,waker")
REASONS = "mutex", "rwlock", "condition", "semaphore", "pipe", "network", "poll", "accept", "file-lock", "timer", "join"


def waited(snapshot, event="off-cpu", **labels):
    return sum(row["counts"][event] for row in snapshot.rows(**labels)) / 1e9


def longest(snapshot, reason):
    """The main row of the function that waits for this reason."""
    return max(snapshot.rows(symbol="on_" + reason.replace("-", "_")), key=lambda row: row["counts"]["off-cpu"])


def assert_resources(t, snapshot, port):
    for reason, pattern in {"mutex": "index_lock", "rwlock": "table_lock", "condition": "work_came", "semaphore": "tickets",
                            "pipe": r"pipe:\[\d+\]", "network": rf"tcp 127.0.0.1:\d+->127.0.0.1:{port}",
                            "accept": f"tcp 127.0.0.1:{port}", "file-lock": f"{t.dir}/locked", "timer": "", "join": ""}.items():
        assert re.fullmatch(pattern, longest(snapshot, reason)["resource"]), reason


def start_blocked(t, *arguments):
    target = t.start(t.build("causes"), *arguments)
    wait_for(lambda: all(") S " in stat.read_text() for stat in Path(f"/proc/{target.pid}/task").glob("*/stat")), "it does not block")
    return target


def test_each_wait_has_its_reason_its_resource_and_its_waker_for_all_its_time(bpf):
    """The waits are longer than a time slice, so their waker is known only after most of their time has been stored."""
    done = bpf.run("--format", "json", *CAUSES, "--", bpf.build("causes"), "reasons", 1300)
    snapshot = Snapshot(json.loads(done.stdout))
    assert_resources(bpf, snapshot, int(done.stderr.split()[0]))
    assert longest(snapshot, "poll")["resource"].startswith("pipe:")
    for reason in REASONS:
        row = longest(snapshot, reason)
        wakers = {"timer": [("[timer]", "")], "join": [("[exit]", "releaser")], "network": [("release", "releaser"), ("[interrupt]", "")],
                  "accept": [("release", "releaser"), ("connect_to_listener", "releaser"), ("[interrupt]", "")]}.get(reason, [("release", "releaser")])
        assert row["reason"] == reason and (row["waker"], row["waker_comm"]) in wakers, row
        assert row["counts"]["off-cpu"] > 1.1e9 and row["timing"]["count"] == 1
        assert {row["timing"][figure] for figure in ("mean_ns", "p99_ns", "max_ns")} == {row["counts"]["off-cpu"]}
    assert not snapshot.rows(reason="none")


def test_threads_that_blocked_before_ptop_began_have_their_reason_and_resource(root):
    needs("ptrace", "kernel samples")
    target = start_blocked(root, "reasons", 1000 * FOREVER)
    snapshot = root.snapshot(*CAUSES, "-d", 0.3, "-p", target.pid)
    assert_resources(root, snapshot, r"\d+")
    for reason in REASONS:
        row = longest(snapshot, reason)
        assert (row["reason"], row["waker"], row["timing"]["count"], row["timing"]["mean_ns"]) == (reason, "[still waiting]", 0, None)


def test_without_bpf_waits_have_reasons_and_locks_and_a_notice_says_what_is_missing(root):
    root.forbid_bpf()
    snapshot = root.snapshot(*CAUSES, "--", root.build("causes"), "reasons", 300)
    assert [longest(snapshot, reason)["reason"] for reason in REASONS[:-1]] == list(REASONS[:-1])
    assert (longest(snapshot, "mutex")["resource"], longest(snapshot, "mutex")["waker"]) == ("index_lock", "[unknown]")
    assert longest(snapshot, "pipe")["resource"] == "" and "no waker" in snapshot.notice("no-bpf")


@pytest.mark.parametrize("waiters", [1, 6])
def test_a_locks_waits_go_to_its_holder_and_come_before_idle_threads(bpf, waiters):
    """The holder wakes only the first of several waiters, and has no frame of its own as it unlocks."""
    snapshot = bpf.snapshot(*CAUSES, "-d", 0.7, "-p", bpf.start(bpf.build("causes"), "lock", waiters).pid)
    row = snapshot.row(symbol="lookup", reason="mutex", resource="index_lock", waker="rebuild", waker_comm="maintainer")
    ended = waited(snapshot, symbol="lookup", reason="mutex") - waited(snapshot, symbol="lookup", waker="[still waiting]")
    assert row["counts"]["off-cpu"] / 1e9 > max(0.6 * ended, 0.2 * waiters)
    assert 10e6 < row["timing"]["mean_ns"] <= row["timing"]["p99_ns"] <= row["timing"]["max_ns"]
    idle = snapshot.row(symbol="on_condition", reason="condition")
    assert idle["idle"] and not row["idle"] and idle["percent"] > row["percent"]
    assert snapshot["rows"].index(row) < snapshot["rows"].index(idle)


def test_waits_go_to_the_holder_even_if_they_end_before_its_file_is_read(bpf):
    needs("ptop without a sanitizer")
    target, shim = bpf.start(bpf.build("causes"), "lock", 6), bpf.build("slow_disk", "-shared", "-fPIC", "-ldl")
    (bpf.dir / "go").write_text("0")
    bpf.start("sh", "-c", "echo ready; sleep 2; printf 1 1<>go")
    bpf.env["LD_PRELOAD"] = str(shim)
    snapshot = bpf.snapshot(*CAUSES, "-d", 0.7, "-p", target.pid)
    ended = waited(snapshot, symbol="lookup", reason="mutex") - waited(snapshot, symbol="lookup", waker="[still waiting]")
    assert waited(snapshot, symbol="lookup", reason="mutex", waker="rebuild") > max(0.7 * ended, 1)


@pytest.mark.parametrize("linking", ["-pie", "-no-pie"])
def test_a_lock_inside_a_variable_has_its_offset(bpf, linking):
    snapshot = bpf.snapshot(*CAUSES, "-d", 0.3, "-p", bpf.start(bpf.build("guarded", "-DPADDING=256", linking)).pid)
    assert {row["resource"] for row in snapshot.rows(reason="mutex")} == {"store+0x100"}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_wrappers_of_cpp_are_neither_waiter_nor_holder(bpf, level):
    snapshot = bpf.snapshot(*CAUSES, "-d", 0.4, "-p", bpf.start(bpf.build("guarded", level)).pid)
    assert waited(snapshot, symbol="Store::get()", reason="mutex", resource="store", waker="Store::checkpoint()") > 0.1


@pytest.mark.parametrize("is_late", [False, True], ids=["seen", "before ptop began"])
def test_each_thread_of_a_deadlock_names_the_other(bpf, is_late):
    needs("ptrace")
    target = ("-p", start_blocked(bpf, "deadlock", 1000 * FOREVER).pid) if is_late else ("--", bpf.build("causes"), "deadlock", 1000 * FOREVER)
    [snapshot] = bpf.snapshots("-s", "thread,reason,resource,waker", "-n", 1, "-d", 0.4, *target)
    left, right = (snapshot.row(comm=name, reason="mutex", waker="[still waiting]") for name in ("left", "right"))
    assert (left["resource"], left["waker_tid"], left["waker_comm"]) == ("idle_lock", right["tid"], "right")
    assert (right["resource"], right["waker_tid"], right["waker_comm"]) == ("index_lock", left["tid"], "left")


@pytest.mark.alone
def test_a_thread_that_waits_for_a_cpu_names_who_ran_instead(bpf):
    pinned = "taskset", "-c", min(os.sched_getaffinity(0))
    rival = bpf.spawn(*pinned, bpf.copy(bpf.build("split"), "rival"), FOREVER)
    snapshot = bpf.snapshot("-s", "reason,waker", "--", *pinned, bpf.build("split"), 0.25)
    assert waited(snapshot, "cpu-wait", reason="cpu", waker="[outside]", waker_comm="rival", waker_tid=rival.pid) > 0.12
    assert not snapshot.rows(reason="throttled")


@pytest.mark.alone
def test_a_quota_is_told_from_a_crowded_cpu(bpf):
    needs("a CPU quota")
    group = Path(cpu_cgroup_root()) / bpf.dir.name
    group.mkdir()
    bpf.cleanup.callback(group.rmdir)
    (group / "cpu.max" if (group / "cpu.max").exists() else group / "cpu.cfs_quota_us").write_text("10000")  # of 100 ms
    snapshot = bpf.snapshot("-s", "reason", "--", "sh", "-c", f"echo $$ >{group}/cgroup.procs; exec {bpf.build('split')} 0.07")
    assert snapshot["rows"][0]["reason"] == "throttled" and waited(snapshot, "cpu-wait", reason="throttled") > 0.35


def test_text_has_the_callers_of_each_wait_and_of_its_waker(bpf):
    target = bpf.start(bpf.build("causes"), "lock", 1)
    text = bpf.output("-b", "-g", *CAUSES, "-d", 0.4, "-p", target.pid)
    assert re.search(r"mutex .* lookup +index_lock .* rebuild\n +[\d.]+% <- serve .*\n +[\d.]+% woken by rebuild <- maintain ", text), text
    assert re.search(r"lock .* lookup\n +[\d.]+% <- serve ", bpf.output("-b", "-g", "-s", "wait,symbol", "-d", 0.3, "-p", target.pid))


def test_causes_are_saved_filtered_and_compared(bpf):
    needs_library("protobuf-c")
    bpf.output("-g", "--off-cpu", "-d", 0.5, "-p", bpf.start(bpf.build("causes"), "lock", 1).pid, "-o", "one.pb.gz")
    labels = {"symbol": "lookup", "resource": "index_lock", "waker": "rebuild"}
    saved = bpf.snapshot("-i", "one.pb.gz", *CAUSES).row(**labels)
    assert saved["timing"]["count"] > 3 and "woken by rebuild <- maintain" in bpf.output("-b", "-i", "one.pb.gz", *CAUSES)
    assert {row["resource"] for row in bpf.snapshot("-i", "one.pb.gz", *CAUSES, "--filter", "index_")["rows"]} == {"index_lock"}
    assert not bpf.snapshot("-i", "one.pb.gz", *CAUSES, "--comms", "maintainer").rows(symbol="lookup")
    now = bpf.snapshot(*CAUSES, "--baseline", "one.pb.gz", "-d", 0.5, "-p", bpf.start(bpf.build("causes"), "lock", 6).pid).row(**labels)
    assert now["baseline_timing"] == saved["timing"] and now["cost"]["delta"] > now["cost"]["baseline"] > 0


def test_the_screen_opens_on_the_holder_and_has_its_stack_a_key_away(bpf, open_screen):
    screen = open_screen("-d", 0.3, "-p", bpf.start(bpf.build("causes"), "lock", 1).pid)
    screen.shows("9Waits")
    screen.press("9")
    screen.shows(such_that=lambda text: re.search(r"Waker *\n.* mutex +lookup +index_lock +rebuild\b(.*\n)+.*condition", text), without=["running"])
    screen.press("Space", "Home", "W")
    screen.shows("wakers of index_lock", "rebuild", "maintain", without=["lookup"])
    screen.press("Escape")
    screen.shows("lookup", without=["wakers of"])
    screen.press("/", *"timer", "Enter", "Home", "W")
    screen.shows("[timer]", "No function of the target ends these waits", without=["Waker's stack"])
    screen.press("Escape", "2")
    screen.shows("run", "queue", "block", "·" * 20)
    screen.press("9", "Tab")
    screen.shows("Share", without=["Reason"])


def test_python_has_its_functions_on_both_sides_and_its_idle_threads(bpf):
    needs("Python 3.9 to 3.14", "x86-64 or arm64", "ptrace")
    snapshot = bpf.snapshot(*CAUSES, "--", SYSTEM, bpf.copy(WORKLOADS / "causes.py"), 15)
    assert waited(snapshot, symbol="want", dso="[python]", reason="mutex", waker="hold") > 0.1
    assert waited(snapshot, reason="mutex") < 0.5 < waited(snapshot, symbol="_worker", reason="condition")
    assert waited(snapshot, symbol="Condition.wait", reason="condition") > 0.5


@pytest.mark.alone
def test_java_has_its_methods_on_both_sides_and_at_system_calls(bpf):
    needs("java", "javac", "x86-64")
    bpf.sh("javac", "-d", ".", WORKLOADS / "java/Locks.java")
    target = bpf.start("java", "-XX:-UsePerfData", "Locks")
    snapshot = bpf.snapshot(*CAUSES, "-d", 1, "-p", target.pid)
    for kind in "Monitor", "Lock":
        assert waited(snapshot, symbol=f"Locks.want{kind}", dso="[java]", reason="mutex", waker=f"Locks.hold{kind}") > 0.05, kind
    calls = bpf.snapshot("-s", "syscall,resource,symbol", "-d", 0.7, "-p", target.pid)
    assert any("FileOutputStream.write" in row["symbol"] for row in calls.rows(syscall="write", resource="/dev/null"))
