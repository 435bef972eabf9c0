"""--record, and what -i makes of its folder."""
import json
import random
import re
import shutil
import subprocess
import time
from datetime import datetime, timezone
from pathlib import Path

import pytest

from harness import FOREVER, SOURCE, margin, wait_for
from needs import needs
from recording import intervals, record, stop, wait_for_more

FIXTURES = SOURCE / "tests/fixtures"
FOLDER = FIXTURES / "folder-4"
pytestmark = [pytest.mark.parallel, pytest.mark.built_with("protobuf-c")]


def samples_of(snapshot):
    return snapshot["events"][0]["samples"]


def rfc_3339(moment):
    return datetime.fromtimestamp(moment, timezone.utc).isoformat()


def test_a_folder_has_functions_and_stacks_without_the_program_and_can_be_cut_by_time(t):
    program = t.copy(t.build("split"))
    recorder = record(t, "--", "sh", "-c", f"{program} 0.6 && sleep 0.5 && date +%s.%N >later && {t.build('burn')} 0.3")
    assert recorder.wait() == 0
    program.unlink()
    later = rfc_3339(float((t.dir / "later").read_text()) - 0.25)
    whole, before, after = (t.snapshot("-i", "history", *cut) for cut in ((), ("--to", later), ("--from", later)))
    assert whole.seconds() == pytest.approx(0.9, abs=0.2)
    assert before.share(symbol="sixty") == pytest.approx(60, abs=margin(60, samples_of(before)))
    assert before.row(symbol="main", dso="split")["inclusive"] > 90
    assert (before.share(dso="burn"), after.share(dso="split")) == (0, 0) and after.share(dso="burn") > 80
    assert samples_of(before) + samples_of(after) == samples_of(whole)
    assert sum(map(samples_of, t.snapshots("-i", "history", "-n", 0, "-d", 0.3))) == samples_of(whole)
    assert {path.stat().st_mode & 0o077 for path in (t.dir / "history", *(t.dir / "history").rglob("*"))} == {0}
    t.refuses(1, "has nothing before", "-b", "-i", "history", "--to", "2020-01-01")


def test_code_that_gets_hot_later_has_its_lines(t):
    assert record(t, "-F", 3989, "--", t.build("phases"), 0.2, 1).wait() == 0
    rows = t.snapshot("-i", "history", "-s", "line", "--symbols", "spike")["rows"]
    assert sum(row["percent"] for row in rows if row["line"] > 0) > sum(row["percent"] for row in rows) / 3


def test_a_kill_at_any_moment_loses_no_finished_interval(t):
    job, folder, chance, seen = t.start(t.build("split"), FOREVER), t.dir / "history", random.Random(1), set()
    for _ in range(6):
        recorder = record(t, "-p", job.pid)
        wait_for_more(folder, 1)
        time.sleep(chance.choice((chance.uniform(0, 0.25), 0.1 + chance.uniform(-0.005, 0.005))))
        seen |= set(intervals(folder))
        recorder.kill()
        recorder.wait()
    files = intervals(folder)
    assert seen <= set(files) and [file.first for file in files] == list(range(1, len(files) + 1))
    whole = t.snapshot("-i", "history")
    assert samples_of(whole) == sum(samples_of(t.snapshot("-i", file.path)) for file in files) > 0
    assert not whole.notice("damaged") and "The recorder did not run" in whole.notice("gap")


def test_a_second_recorder_is_refused_and_other_files_stay(t):
    job, folder = t.start(t.build("split"), FOREVER), t.dir / "history"
    shutil.copytree(FOLDER / "db1", folder, ignore=shutil.ignore_patterns("ptop.lock"))
    theirs = {path for path in folder.rglob("*") if path.is_file()}
    recorder = record(t, "--keep", "40K", "-p", job.pid)
    wait_for(lambda: min((file.first for file in intervals(folder) if file.path not in theirs), default=0) > 2, "nothing is removed")
    t.refuses(1, "another ptop is recording into history", "--record", "history", "-p", job.pid)
    stop(recorder)
    assert all(path.exists() for path in theirs)


def test_a_full_disk_loses_nothing_once_there_is_room(root):
    t, job = root, root.start(root.build("split"), FOREVER)
    needs("mount namespaces")
    (t.dir / "disk").mkdir()
    recorder = record(t, "-p", job.pid, folder="disk/history",
                      under=("unshare", "-m", "sh", "-c", 'mount -t tmpfs -o size=1m none disk && exec "$@"', "sh"))
    disk = Path(f"/proc/{recorder.pid}/root{t.dir}/disk")
    wait_for_more(disk / "history", 2)
    subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler"], capture_output=True)
    assert any(b"No space left" in line for line in iter(recorder.stderr.readline, b""))
    time.sleep(0.4)
    (disk / "filler").unlink()
    wait_for_more(disk / "history", 3)
    shutil.copytree(disk / "history", t.dir / "copy", ignore=shutil.ignore_patterns(".*"))
    snapshot = t.snapshot("-i", "copy")
    assert not snapshot.notice("gap") and not snapshot.notice("damaged") and snapshot["window"]["seconds"] > 0.7
    assert "No interval was lost" in stop(recorder)


@pytest.mark.parametrize("clock, code, told", [("0 7200", "gap", "The machine was suspended"), ("86400000 0", "gap", "The clock was set"),
                                               ("-3600 0", "clock", "The clock was set back")])
def test_a_jump_of_the_clock_is_told_and_is_no_idleness(t, clock, code, told):
    t.preload = ("env", f"LD_PRELOAD={t.build('set_clock', '-shared', '-fPIC', '-ldl')}", "ASAN_OPTIONS=verify_asan_link_order=0")
    job, folder = t.start(t.build("split"), FOREVER), t.dir / "history"
    recorder = record(t, "-p", job.pid)
    wait_for_more(folder, 2)
    (t.dir / "clock").write_text(clock)
    wait_for(lambda: abs(intervals(folder)[-1].began - time.time()) > 3000, "the files keep the old time")
    stop(recorder)
    t.preload = ()
    snapshot = t.snapshot("-i", "history")
    assert told in snapshot.notice(code) and intervals(folder)[0].first == 1
    assert snapshot["events"][0]["rate"] / 1e9 == pytest.approx(snapshot.seconds() / sum(file.seconds for file in intervals(folder)), rel=0.05)


def test_the_folder_of_every_format_version_opens_whole(bench):
    bench.env["TZ"] = "UTC"
    for line in FOLDER.with_suffix(".jsonl").read_text().splitlines():
        expected = json.loads(line)
        snapshot, then = bench.snapshot("-i", FOLDER, *expected["arguments"]), expected["snapshot"]
        assert (snapshot["window"], len(snapshot["rows"])) == (then["window"], len(then["rows"]))
        assert all(old.items() <= new.items() for old, new in zip(then["rows"] + then["events"], snapshot["rows"] + snapshot["events"]))


def test_hosts_add_up_and_each_is_a_row(bench):
    both = bench.snapshot("-i", FOLDER, "-s", "host")
    assert {row["host"]: row["samples"]["cpu-clock"] for row in both["rows"]} == \
        {host: samples_of(bench.snapshot("-i", FOLDER / host)) for host in ("db1", "web1")}
    assert bench.snapshot("-i", FOLDER / "db1", FOLDER / "web1", "-s", "host")["rows"] == both["rows"]


def test_ordinary_saved_profiles_open_as_one_and_a_copy_counts_once(bench):
    files = [FIXTURES / f"format-{version}.pb.gz" for version in (1, 3)]
    (bench.dir / "kept").mkdir()
    for number, file in enumerate(files * 2):
        shutil.copy(file, bench.dir / "kept" / f"{number}.pb.gz")
    (bench.dir / "kept" / "notes.txt").write_text("no profile")
    together = bench.snapshot("-i", "kept")
    assert together.seconds() == pytest.approx(sum(bench.snapshot("-i", file).seconds() for file in files))
    assert together.notice("gap") and not together.notice("damaged")


def test_a_damaged_file_costs_its_own_stretch_at_most(bench):
    folder = shutil.copytree(FOLDER / "db1", bench.dir / "history")
    whole, merged, last = bench.snapshot("-i", folder), next(folder.glob("1m/*")), intervals(folder)[-2]
    lost = samples_of(bench.snapshot("-i", last.path))
    merged.write_bytes(merged.read_bytes()[:200])
    assert samples_of(bench.snapshot("-i", folder)) == samples_of(whole)
    last.path.write_bytes(b"")
    damaged = bench.snapshot("-i", folder)
    assert samples_of(damaged) == samples_of(whole) - lost < samples_of(whole) and "is left out" in damaged.notice("damaged")


def test_a_stretch_is_saved_as_a_profile_that_begins_with_it(bench):
    stretch = "-i", FOLDER, "--from", "2026-12-28T02:59:56Z", "--to", "2026-12-28T02:59:58Z"
    bench.output(*stretch, "-o", "saved.pb.gz")
    shown, saved = (bench.snapshot(*source, "-s", "host,symbol") for source in (stretch, ("-i", "saved.pb.gz")))
    assert saved["window"] == {**shown["window"], "start": 0} and saved["rows"] == shown["rows"]


def test_a_folder_is_a_baseline(bench):
    """Its cost is for each second that was recorded, so the gap does not lower it."""
    rate = bench.snapshot("-i", FOLDER / "db1")["events"][0]["rate"] / 1e9
    text = bench.output("-b", "-i", FOLDER / "web1", "--baseline", FOLDER / "db1")
    assert rate > 1 and f"cost:   {rate:.2f}s/s to 1.0" in text and re.search(r"gone .* sixty", text)


@pytest.mark.parametrize("cause, arguments", [
    ("an age or a size", ("--record", "x", "--keep", "14")), ("Add --record", ("--keep", "1G")), ("takes no -o", ("--record", "x", "-o", "y")),
    ("100ms to 1h", ("--record", "x", "-d", "2h")), ("is not a time", ("-i", FOLDER, "--from", "three")), ("Name that with -i", ("--from", "03:00")),
    ("later than --from", ("-i", FOLDER, "--from", "-1m", "--to", "-2m")), ("opened with -i", (FOLDER,))])
def test_what_cannot_be_meant_is_refused(bench, cause, arguments):
    bench.refuses(2, cause, *arguments)
    assert not (bench.dir / "x").exists()
