"""System calls by name, resource and caller. The workload is causes.c."""
import csv
import io
from pathlib import Path

import pytest

from harness import WORKLOADS
from needs import cgroup_root, needs, needs_library
from pythons import SYSTEM

pytestmark = pytest.mark.parallel

CALLS = ("-s", "syscall,resource,symbol")


def count(snapshot, **labels):
    assert all(row["timing"]["count"] == row["counts"]["syscalls"] for row in snapshot.rows(**labels))
    return sum(row["timing"]["count"] for row in snapshot.rows(**labels))


def calls(t, number):
    return "--", t.build("causes"), "calls", number


@pytest.mark.parametrize("stacks", [(), ("-g",)], ids=["alone", "with stacks"])
def test_counts_errors_and_times_are_exact_for_each_caller(bpf, stacks):
    snapshot = bpf.snapshot(*CALLS, *stacks, *calls(bpf, 50_000))
    assert (snapshot["lost"], count(snapshot, syscall="write", resource="/dev/null")) == (0, 400_000)
    assert [count(snapshot, symbol=name) for name in ("often", "seldom")] == [300_000, 100_000]
    assert snapshot["rows"][0]["symbol"] == "often" and snapshot["rows"][0]["errors"] == {}
    assert snapshot.row(syscall="access", resource=f"{bpf.dir}/no-such.conf")["errors"] == {"ENOENT": 1000}
    [sleeps] = [row["timing"] for row in snapshot["rows"] if "nanosleep" in row["syscall"]]
    assert sleeps["count"] == 200 and 100_000 < sleeps["p99_ns"] < 100e6 <= sleeps["max_ns"] and sleeps["total_ns"] > 0.2198e9
    assert count(snapshot) == snapshot["events"][snapshot.event_names().index("syscalls")]["total"]


def test_a_path_is_text_in_every_format(bpf):
    needs_library("protobuf-c")
    bpf.output("-e", "syscalls", "-o", "saved.pb.gz", *calls(bpf, 1))
    row = bpf.snapshot("-i", "saved.pb.gz", *CALLS).row(syscall="fsync")
    assert row["resource"].startswith(f'{bpf.dir}/j"o,u\x1b[31mr\nnal') and row["timing"]["count"] == 5
    table = bpf.output("-i", "saved.pb.gz", *CALLS, "--format", "csv")
    assert [line["timing:count"] for line in csv.DictReader(io.StringIO(table)) if line["syscall"] == "fsync"] == ["5"]
    assert "\x1b" not in table + bpf.output("-b", "-i", "saved.pb.gz", *CALLS)
    bpf.refuses(1, "has no waits", "-b", "-i", "saved.pb.gz", "-s", "reason")
    assert bpf.snapshot("-i", "saved.pb.gz", *CALLS, "--order", "errors")["rows"][0]["errors"] == {"ENOENT": 1000}
    assert bpf.snapshot("-i", "saved.pb.gz", "-s", "syscall", "--order", "MAX", "--filter", "sleep|write|access")["rows"][0]["timing"]["count"] == 200


def test_each_call_is_in_exactly_one_window_and_compares_with_a_baseline(bpf):
    needs_library("protobuf-c")
    assert sum(count(snapshot, symbol="often") for snapshot in bpf.snapshots(*CALLS, "-n", 0, "-d", 0.1, *calls(bpf, 20_000))) == 120_000
    bpf.output("-e", "syscalls", "-o", "before.pb.gz", *calls(bpf, 100))
    row = bpf.snapshot(*CALLS, "--baseline", "before.pb.gz", *calls(bpf, 300)).row(symbol="often")
    assert (row["cost"]["baseline"], row["cost"]["delta"]) == pytest.approx((600, 1200))


def test_stacks_of_calls_fold(bpf):
    stacks = bpf.folded("-e", "syscalls", "-g", *calls(bpf, 2000))
    assert (stacks.weight("write_log", "often"), stacks.weight("write_log", "seldom")) == (12_000, 4000)


def test_only_the_target_is_counted(bpf):
    bpf.spawn("sh", "-c", f"while :; do {bpf.build('causes')} calls 1000; done")
    snapshot = bpf.snapshot("-s", "syscall,comm", "--", "sleep", 0.3)
    assert {row["comm"] for row in snapshot["rows"]} == {"sleep"} and not snapshot.rows(syscall="fsync")


def test_a_cgroup_is_a_target(bpf):
    needs("writable cgroups")
    group = Path(cgroup_root()) / bpf.dir.name
    group.mkdir()
    bpf.cleanup.callback(group.rmdir)
    program = bpf.build("causes")
    snapshot = bpf.snapshot(*CALLS, "-G", group, "--", "sh", "-c", f"{program} calls 7; echo $$ >{group}/cgroup.procs; exec {program} calls 100")
    assert count(snapshot, symbol="often") == 600


def test_all_of_a_pid_namespace_is_a_target(bpf):
    snapshot = bpf.snapshot(*CALLS, "--off-cpu", "-a", *calls(bpf, 100), under=bpf.own_pid_namespace())
    assert count(snapshot, symbol="often") == 600


def test_without_bpf_tracepoints_give_names_errors_times_and_callers(root):
    needs("system call tracepoints", "mount namespaces")
    root.forbid_bpf()
    mounted = "unshare", "-m", "sh", "-c", 'mount -t tracefs tracefs /sys/kernel/tracing 2>/dev/null; exec "$@"', "sh"
    snapshot = root.snapshot(*CALLS, *calls(root, 10), under=mounted)
    assert "System calls come from tracepoints" in snapshot.notice("no-bpf")
    assert count(snapshot, symbol="often") == 60 and snapshot.rows(symbol="often")[0]["resource"].startswith("fd ")
    assert snapshot.row(syscall="access", symbol="calls")["errors"] == {"ENOENT": 1000} or snapshot["lost"] + snapshot["dropped"]
    assert max(row["timing"]["max_ns"] for row in snapshot["rows"] if "nanosleep" in row["syscall"]) >= 100e6


def test_a_user_who_may_not_see_the_kernel_is_told_why(t):
    t.drop_privileges()
    t.refuses(1, "perf_event_paranoid", "-b", "-s", "syscall", "--", "true")


@pytest.mark.parametrize("arguments, cause", [(("-e", "syscalls@97"), "every call"), (("-s", "syscall,data"), "no data"),
                                              (("--order", "p99"), "waits and system calls")])
def test_what_cannot_be_measured_is_refused(t, arguments, cause):
    t.refuses(2, cause, "-b", *arguments, "--", "true")


def test_python_functions_have_exact_counts(bpf):
    needs("Python 3.9 to 3.14", "x86-64 or arm64", "ptrace")
    snapshot = bpf.snapshot(*CALLS, "--", SYSTEM, bpf.copy(WORKLOADS / "causes.py"), 5)
    assert [count(snapshot, symbol=name, dso="[python]", syscall="write") for name in ("often", "seldom")] == pytest.approx([7500, 2500], abs=2)


def test_the_screen_loads_their_programs_only_when_they_are_asked_for(bpf, open_screen):
    def programs():
        return "bpf-prog" in bpf.sh("sh", "-c", f"ls -l /proc/{screen.pid}/fd 2>&1; true").decode()

    screen = open_screen("-d", 0.3, "-p", bpf.start(bpf.build("causes"), "lock", 1).pid)
    screen.shows("Syscalls")
    assert not programs()
    screen.press("S")
    screen.shows("Count", "Errors", "Mean", "futex", "lookup", "index_lock")
    assert programs()
    screen.press("Tab")
    screen.shows("Share", without=["Errors"])
