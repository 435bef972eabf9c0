"""Shares and totals of programs that are not steady loops. The workload "service" has a quarter of its work in lead."""
import json
import math
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import CLOCK, FOREVER, NOBODY, Snapshot, as_user
from needs import needs

DEVIATIONS = 4.5  # a test that is right fails once in 150,000 runs
STRANGER = NOBODY - 7  # that nothing else runs as


def assert_a_quarter_leads(snapshot):
    lead, follow = (sum(row["samples"]["cpu-clock"] for row in snapshot.rows(symbol=name)) for name in ("lead", "follow"))
    assert lead + follow > 200, snapshot
    assert lead / (lead + follow) == pytest.approx(0.25, abs=0.01 + DEVIATIONS * math.sqrt(0.25 * 0.75 / (lead + follow)))


def used_seconds(t):
    return float((t.dir / "truth").read_text().split()[2])


def assert_seconds(snapshots, truth, bias=0.03):
    """Of the clock. `bias` is the part by which the kernel's own account may differ."""
    samples = sum(snapshot["events"][0]["samples"] for snapshot in snapshots)
    assert sum(snapshot.seconds() for snapshot in snapshots) == pytest.approx(truth, rel=bias + DEVIATIONS / math.sqrt(max(samples, 1)))


@pytest.mark.parametrize("mode", ["pool", "fork", "thread"])
@pytest.mark.parametrize("option", ["-g", "--off-cpu"])
def test_stacks_and_waits_do_not_change_the_shares(bpf, mode, option):
    snapshot = bpf.snapshot("-e", "cpu-clock", option, "--", bpf.build("service"), mode, 1)
    assert_a_quarter_leads(snapshot)
    assert_seconds([snapshot], used_seconds(bpf), bias=0.15)
    assert not snapshot.rows(symbol="[unsampled]")


def test_nor_do_they_in_a_pid_namespace(bpf):
    bpf.start(bpf.build("tasks"), "orphan", "beyond")
    snapshot = bpf.snapshot("-g", "-s", "comm,symbol", "--", bpf.build("service"), "fork", 1, under=bpf.own_pid_namespace())
    assert_a_quarter_leads(snapshot)
    assert {row["comm"] for row in snapshot["rows"]} <= {"service", "ptop"} and not snapshot.notice("no-bpf")


def test_a_shell_loop_keeps_its_time_with_stacks(bpf):
    snapshot = bpf.snapshot("-g", "--", "bash", "-c", "for i in {1..800}; do /bin/true; done; times >used")
    assert_seconds([snapshot], sum(map(float, re.findall(r"m([\d.]+)s", (bpf.dir / "used").read_text()))), bias=0.15)


@pytest.mark.parametrize("mode", ["pool", "fork"])
@pytest.mark.parametrize("way", ["drop_privileges", "forbid_bpf"])
def test_what_counters_on_threads_miss_is_a_row_and_is_in_the_errors(t, mode, way):
    getattr(t, way)()
    snapshot = t.snapshot("-g", "--", t.build("service"), mode, 1)
    assert_seconds([snapshot], used_seconds(t), bias=0.25)
    missed = snapshot.row(symbol="[unsampled]")["percent"]
    assert missed < 6 or "[unsampled]" in snapshot.notice("unsampled")
    for name, share in ("lead", 25), ("follow", 75):
        for row in snapshot.rows(symbol=name):  # switches and forks take up to half the time
            assert row["percent"] - row["error"] < share and row["percent"] + row["error"] > share / 2
    assert bool(snapshot.notice("no-bpf")) == (way == "forbid_bpf")


def test_a_steady_loop_has_no_such_row_and_narrow_errors(t):
    t.drop_privileges()
    snapshot = t.snapshot(*CLOCK, "--", t.build("split"), 1)
    assert snapshot.share(symbol="[unsampled]") < 5 and snapshot.row(symbol="sixty")["error"] < 5


@pytest.mark.parametrize("work, nap", [(50, 200), (20, 100)])
def test_a_thread_that_naps_has_its_cpu_time(root, work, nap):
    """The scheduler also charges a thread with the microseconds that waking it takes, which pass before it runs."""
    snapshot = root.snapshot("--", root.build("service"), "naps", 3, work, nap)
    assert_seconds([snapshot], 0.9 * used_seconds(root), bias=0.1)


def test_a_loop_in_step_with_the_rate_has_its_shares(any_way):
    assert_a_quarter_leads(any_way.snapshot("--", any_way.build("service"), "step", 1.5, 997))


@pytest.mark.parametrize("way", ["as it is", "drop_privileges", "forbid_bpf"])
def test_the_time_from_waking_to_running_is_a_wait_for_the_cpu(t, way):
    needs("chrt")
    getattr(t, way, lambda: None)()
    pinned = ("taskset", "-c", max(os.sched_getaffinity(0)))
    t.start(*pinned, t.build("split"), FOREVER)
    target = t.start(*pinned, "chrt", "--batch", 0, t.build("service"), "naps", FOREVER, 100, 1000)

    def look():
        return int(Path(f"/proc/{target.pid}/schedstat").read_text().split()[1]) / 1e9, time.monotonic()

    stream = t.stream("--off-cpu", "-s", "thread", "-d", 0.5, "-p", target.pid)
    before, snapshots, after = look(), [Snapshot(json.loads(stream.stdout.readline())) for _ in range(3)], look()
    truth = (after[0] - before[0]) / (after[1] - before[1])
    queued, blocked = (sum(snapshot["rows"][0]["counts"][event] for snapshot in snapshots) / 1.5e9 for event in ("cpu-wait", "off-cpu"))
    assert truth > 0.4 and queued == pytest.approx(truth, abs=0.1) and blocked < 1.05 - truth


def test_the_interrupts_of_an_idle_cpu_are_in_rows(root):
    """In a network namespace of its own, one CPU sends and another receives. The kernel knows for how long that sleeps."""
    needs("ip", "two CPUs", "RPS", "an idle CPU")
    cpus = sorted(os.sched_getaffinity(0))
    setup = f"mount -t sysfs none /sys && ip link set lo up && echo {1 << cpus[0]:x} >/sys/class/net/lo/queues/rx-0/rps_cpus"
    root.start("unshare", "-nm", "sh", "-c", f"{setup} && exec taskset -c {cpus[1]} {root.build('service')} packets {FOREVER}")

    def look():
        idle = re.search(rf"^cpu{cpus[0]}(?: \d+){{3}} (\d+)", Path("/proc/stat").read_text(), re.M)[1]
        return int(idle) / os.sysconf("SC_CLK_TCK"), time.monotonic()

    before, snapshot, after = look(), root.snapshot(*CLOCK, "-C", cpus[0], "-s", "comm,symbol", "-d", 1.5), look()
    of_idle_task = snapshot.rows(comm="swapper")
    needs("an idle CPU")  # still
    assert snapshot.seconds() / 1.5 == pytest.approx(1 - (after[0] - before[0]) / (after[1] - before[1]), rel=0.3, abs=0.1)
    assert any(re.search("udp|ip_rcv|netif_receive|backlog", row["symbol"]) for row in of_idle_task)
    assert not any(re.search("halt|do_idle|_idle$", row["symbol"]) for row in of_idle_task)


@pytest.mark.parametrize("stacks", [(), ("-g",)], ids=["alone", "with stacks"])
@pytest.mark.parametrize("change", ["exec", "no exec"])
def test_short_jobs_that_become_the_user_are_whole(bpf, stacks, change):
    stream = bpf.stream(*CLOCK, *stacks, "-d", 0.3, "-s", "comm", "-u", STRANGER)
    for _ in range(8):
        bpf.sh(*((*as_user(STRANGER), bpf.build("phases"), 0.05) if change == "exec" else (bpf.build("setuid"), STRANGER, 0.05)))
    assert_seconds(bpf.finish(stream), 0.4, bias=0.05)


def test_losses_are_told_in_the_windows_that_had_them(root):
    target = root.start(root.build("split"), FOREVER)
    stream = root.stream("-g", "-m", 64, "-d", 0.6, "-p", target.pid)
    stream.send_signal(signal.SIGSTOP)
    time.sleep(2)
    stream.send_signal(signal.SIGCONT)
    during, after = ([Snapshot(json.loads(stream.stdout.readline())) for _ in range(count)] for count in (3, 3))
    for snapshot in during:
        assert snapshot["lost"] > 100 and snapshot.notice("lost") and not snapshot.notice("idle"), snapshot
    assert after[-1]["lost"] < during[1]["lost"] / 2 and after[-1].rows(symbol="sixty")


def timeline_of(text):
    return re.search(r"^ 0:00 (.*) \d:\d\d +from ", text, re.M)[1].replace("[", "").replace("]", "")


def test_the_timeline_tells_lost_and_unmeasured_time_from_idleness(root, open_screen):
    ui = open_screen("-g", "-m", 64, "-d", 0.2, "-p", root.start(root.build("split"), FOREVER).pid)
    ui.shows("sixty")
    subprocess.run(["sh", "-c", f"kill -STOP {ui.pid}; sleep 1; kill -CONT {ui.pid}"], check=True)
    ui.shows(such_that=lambda text: " 0:00 " in text and "???" in timeline_of(text))
    ui.press("f")
    ui.shows("stopped")
    time.sleep(1)
    ui.press("f")
    ui.shows("live", such_that=lambda text: re.search(r"\S {3,}\S", timeline_of(text)))


@pytest.mark.parallel
def test_an_ended_command_is_shown_whole(t, open_screen):
    ui = open_screen(*CLOCK, "--", t.build("phases"), 0, 0.5, 5.2)
    ui.shows("exited", "calm", such_that=lambda text: re.search(r"^ +([6-9]|1[01])\.\d% .* spike", text, re.M))
