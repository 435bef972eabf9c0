"""Snapshots: their figures, their formats, and how a run ends."""
import ctypes
import fcntl
import json
import os
import signal
import time
from pathlib import Path

import pytest
from harness import CLOCK, FOREVER, PATIENCE, Snapshot, wait_for
from needs import needs


@pytest.mark.parallel
def test_rows_add_up_for_every_key_and_event(t):
    for keys in ("symbol", "thread", "dso", "process", "comm", "cpu", "socket", "cgroup", " PID , Sym "):
        snapshot = t.snapshot("-s", keys, "--", t.build("split"), 0.05)
        assert snapshot.share() == pytest.approx(100, abs=0.01)
        for event in snapshot["events"]:
            assert sum(row["samples"][event["name"]] for row in snapshot["rows"]) == event["samples"]
            assert sum(row["counts"][event["name"]] for row in snapshot["rows"]) == event["total"]


def test_json_has_the_documented_fields(t):
    snapshot = t.snapshot(*CLOCK, "-s", "thread,symbol,cpu", "--", t.build("split"), 0.05)
    assert set(snapshot) >= {"format", "target", "window", "events", "lost", "dropped", "throttled", "notices", "rows"}
    assert set(snapshot["events"][0]) >= {"name", "samples", "total", "coverage"}
    assert set(snapshot["rows"][0]) >= {"symbol", "dso", "pid", "tid", "comm", "cpu", "percent", "error", "samples",
                                        "counts", "metrics"}


def test_each_snapshot_covers_its_own_interval(t):
    second = t.build("split", "-Dsixty=later")
    snapshots = t.snapshots(*CLOCK, "-n", 0, "-d", 0.1, "--", t.build("split"), 0.3, second, 0.3)
    assert [snapshot["window"]["start"] for snapshot in snapshots] == pytest.approx([0.1 * i for i in range(len(snapshots))])
    assert all(snapshot["window"]["seconds"] == 0.1 for snapshot in snapshots[:-1])
    assert sum(bool(snapshot.rows(symbol="sixty") and snapshot.rows(symbol="later")) for snapshot in snapshots) <= 1
    assert sum(snapshot.seconds(dso="split") for snapshot in snapshots) == pytest.approx(0.6, rel=0.3)
    assert [bool(snapshot.notice("target-exited")) for snapshot in snapshots] == [False] * (len(snapshots) - 1) + [True]


def test_faults_go_to_the_faulting_function(any_way):
    snapshot = any_way.snapshot("-e", "cpu-clock,page-faults", "--order", "Faults", "--", any_way.build("faults"))
    assert snapshot["rows"][0]["symbol"] == "toucher"
    assert snapshot["rows"][0]["counts"]["page-faults"] == pytest.approx(50_000, rel=0.05)
    assert snapshot.row(symbol="spinner")["counts"]["page-faults"] == 0


def test_a_period_sets_the_number_of_samples_and_a_clock_comes_along(t):
    snapshot = t.snapshot("-e", "page-faults", "-c", 101, "--", t.build("faults"))
    assert [event["name"] for event in snapshot["events"]] == ["page-faults", "cpu-clock"]
    assert snapshot["events"][0]["samples"] == pytest.approx(50_000 / 101, rel=0.05)
    assert len(t.snapshot("-e", "page-faults", "--no-metrics", "--", "true")["events"]) == 1


def test_a_rate_beyond_the_kernels_is_lowered_with_a_notice(t):
    assert t.snapshot("-e", "cpu-clock", "-F", 10**9, "--", "true").notice("rate-clamped")
    assert t.snapshot("-e", "cpu-clock", "-c", 1, "--", "true").notice("rate-clamped")


def test_the_defaults_say_when_there_is_no_pmu(t):
    snapshot = t.snapshot("--", "true")
    assert (snapshot["events"][0]["name"] == "cpu-clock") == bool(snapshot.notice("no-pmu"))
    if snapshot.notice("no-pmu"):
        t.refuses(1, "cycles", "-b", "-e", "cycles")


@pytest.mark.parallel
@pytest.mark.parametrize("arguments, symbols", [
    (("--filter", "^(sixty|ten)$"), ["sixty", "ten"]),
    (("--filter", "SIXTY"), []),
    (("--symbols", "ten, thirty"), ["thirty", "ten"]),
    (("--comms", "another"), []),
    (("--dsos", "split", "-E", 1), ["sixty"]),
    (("-K", "--percent-limit", "20%"), ["sixty", "thirty"]),
])
def test_filters_leave_out_rows_and_keep_shares(t, arguments, symbols):
    snapshot = t.snapshot(*CLOCK, *arguments, "--", t.build("split"), 0.3)
    assert [row["symbol"] for row in snapshot["rows"]] == symbols
    assert snapshot.share() < 97


@pytest.mark.parallel
def test_text_has_a_header_and_says_what_it_cuts(t):
    text = t.output("-b", *CLOCK, "-E", 2, "--", t.build("split"), 0.3)
    for part in ("# target: command ", "# window: ", "# event:  cpu-clock, 3989 Hz", "# losses: lost 0", "more rows"):
        assert part in text
    assert text.index("sixty") < text.index("thirty") and " ten\n" not in text


@pytest.mark.parallel
@pytest.mark.parametrize("old_kernel", [False, True])
def test_what_is_lost_while_ptop_is_stopped_is_counted_and_names_come_back(t, old_kernel):
    if old_kernel:
        t.pretend_old_kernel()
    stream = t.stream(*CLOCK, "-m", 2, "-d", 0.4, "-p", t.start(t.build("split"), FOREVER).pid)
    stream.send_signal(signal.SIGSTOP)
    time.sleep(0.8)
    stream.send_signal(signal.SIGCONT)
    snapshots = [Snapshot(json.loads(stream.stdout.readline())) for _ in range(4)]
    assert sum(snapshot["lost"] for snapshot in snapshots) > 500
    assert any(snapshot.notice("lost") for snapshot in snapshots)
    wait_for(lambda: b'"sixty"' in stream.stdout.readline(), "names never come back")


def test_a_child_whose_fork_was_lost_is_found(root):
    os.mkfifo(root.dir / "go")
    parent = root.start("sh", "-c", f"echo ready; read x <go; for i in $(seq 200); do /bin/true; done; "
                                    f"{root.build('split')} {FOREVER}; exit")
    stream = root.stream(*CLOCK, "-m", 1, "-d", 0.2, "-p", parent.pid)
    stream.send_signal(signal.SIGSTOP)
    (root.dir / "go").write_text("\n")
    assert parent.stdout.readline() == b"ready\n"
    stream.send_signal(signal.SIGCONT)
    wait_for(lambda: b"tasks-lost" in stream.stdout.readline(), "the loss is not reported")
    wait_for(lambda: b'"sixty"' in stream.stdout.readline(), "the child is never seen")


@pytest.mark.parallel
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_prints_what_there_is_and_reaches_the_command(t, number):
    ptop = t.spawn_ptop(*CLOCK, "--format", "json", "--", "sh", "-c", f"{t.build('split')} 0.3 >/dev/null; echo done; exec sleep 60")
    assert ptop.stderr.readline() == b"done\n"
    ptop.send_signal(number)
    Snapshot(json.loads(ptop.stdout.readline())).assert_split()
    assert ptop.wait(PATIENCE) == 128 + number


def test_the_commands_status_is_ours(t):
    (t.dir / "plain").touch()
    t.refuses(7, "", "-b", "--", "sh", "-c", "exit 7")
    t.refuses(128 + signal.SIGKILL, "", "-b", "sh", "-c", "kill -KILL $$")
    t.refuses(126, "Permission denied", "-b", "--", "./plain")
    t.refuses(127, "no-such-program", "-b", "--", "no-such-program")


def test_the_command_inherits_nothing_of_ours(t):
    command = ("sh", "-c", "ls /proc/$$/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -Sn")
    limit = ("prlimit", "--nofile=500:")
    alone = t.spawn(*limit, *command).communicate()[0].decode()
    assert t.output("-o", "report", "--", *command, under=limit) == alone


def test_the_output_file_is_replaced_only_by_a_snapshot(t):
    report = t.dir / "report"
    report.write_text("precious\n" * 1000)
    t.refuses(127, "no-such-program", "-o", report, "--", "no-such-program")
    assert report.read_text().startswith("precious")
    t.output("-o", report, "--format", "JSON", "--", "true")
    assert json.loads(report.read_text())["format"] == 1


def test_a_failed_write_is_an_error_and_a_closed_pipe_is_quiet(t):
    t.refuses(1, "missing/report", "-o", "missing/report", "--", "touch", "ran")
    assert not (t.dir / "ran").exists()
    t.refuses(1, "File too large", "-o", "report", "--", "true", under=("prlimit", "--fsize=10"))
    stream = t.stream(*CLOCK, "-d", 0.05, "--", "sleep", FOREVER)
    stream.stdout.close()
    assert (stream.wait(PATIENCE), stream.stderr.read()) == (1, b"")


@pytest.mark.parallel
def test_a_signal_ends_ptop_although_nobody_reads_its_output(t):
    os.mkfifo(t.dir / "pipe")
    ptop = t.spawn_ptop("-n", 0, "-d", 0.01, "-o", "pipe", "--", "sleep", FOREVER)
    with open(t.dir / "pipe", "rb", buffering=0) as pipe:
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)
        assert pipe.read(1) == b"#"
        time.sleep(0.5)
        ptop.terminate()
        assert ptop.wait(PATIENCE) == 1


def test_a_starved_reader_costs_names_but_never_freezes_the_run(root):
    needs("ptrace")
    seize, interrupt, detach, any_thread = 0x4206, 0x4207, 17, 0x40000000
    ptrace = ctypes.CDLL(None).ptrace
    stream = root.stream(*CLOCK, "-d", 0.2, "-p", root.start(root.build("split"), FOREVER).pid)
    readers = [int(path.parent.name) for path in Path(f"/proc/{stream.pid}/task").glob("*/comm")
               if path.read_text() == "ptop-reader\n"]
    try:
        for tid in readers:
            assert ptrace(seize, tid, None, None) == 0
            ptrace(interrupt, tid, None, None)
            os.waitpid(tid, any_thread)
        wait_for(lambda: b"tasks-lost" in stream.stdout.readline(), "the run has frozen")
    finally:
        for tid in readers:
            ptrace(detach, tid, None, None)
    wait_for(lambda: b'"sixty"' in stream.stdout.readline(), "names never come back")


@pytest.mark.parametrize("keys, folded", [("symbol", False), ("process", False), ("process,symbol", True)])
def test_a_small_budget_costs_only_detail_that_does_not_fit(root, keys, folded):
    snapshot = root.snapshot("-e", "cpu-clock,page-faults@1", "--memory", "1M", "-s", keys, "--", "bash", "-c",
                             "for i in {1..600}; do /bin/true; done")
    assert bool(snapshot.notice("truncated")) == folded
    assert any("[folded]" in row.values() for row in snapshot["rows"]) == folded
    assert sum(row["samples"]["page-faults"] for row in snapshot["rows"]) == snapshot["events"][1]["samples"] > 20_000
