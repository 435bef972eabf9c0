"""Saved profiles, other programs' pprof files, and the exports."""
import csv
import gzip
import io
import json
import os
import re
import subprocess
from xml.etree import ElementTree

import pytest

from harness import CLOCK, FOREVER, PATIENCE, SOURCE, WORKLOADS, Snapshot, go, wait_for, words
from needs import needs

FIXTURES = SOURCE / "tests/fixtures"
SAVED = FIXTURES / "format-1.pb.gz"
PPROF = ("--format", "pprof")
pytestmark = pytest.mark.built_with("protobuf-c")


def top_of_pprof(t, *arguments):
    """Percents by function, flat and cumulative."""
    lines = re.findall(r"^ *\S+ +([\d.]+)% +[\d.]+% +\S+ +([\d.]+)% +(.+?)(?: \((?:partial-)?inline\))?$", go(t, "tool", "pprof", "-top", *arguments), re.M)
    return {name: (float(flat), float(total)) for flat, total, name in lines}


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("format-*.pb.gz")), ids=lambda path: path.name)
def test_every_format_version_opens_whole(bench, fixture):
    for line in fixture.with_name(fixture.name.replace(".pb.gz", ".jsonl")).read_text().splitlines():
        expected = json.loads(line)
        snapshots = bench.snapshots("-i", fixture, *expected["arguments"])
        assert len(snapshots) == len(expected["snapshots"])
        for snapshot, then in zip(snapshots, expected["snapshots"]):
            assert snapshot["window"].pop("time").startswith("20")  # its text depends on the time zone
            assert (snapshot["window"], len(snapshot["rows"])) == (then["window"], len(then["rows"]))
            assert all(old.items() <= new.items() for old, new in zip(then["rows"] + then["events"], snapshot["rows"] + snapshot["events"]))


def test_it_opens_without_the_binary_and_annotates_with_it(t):
    program = t.copy(t.build("callers", "-fno-builtin"))
    t.output(*CLOCK, "-g", *PPROF, "-o", "saved.pb.gz", "--", program, "split", 0.3)
    annotate = ("-i", "saved.pb.gz", "--annotate", "split")
    texts = [line["text"] for line in t.snapshot(*annotate)["annotation"]["instructions"]]
    assert any("<often>" in text for text in texts)

    (t.dir / "moved").mkdir()
    program.rename(t.dir / "moved" / "callers")
    t.copy(t.build("callers", "-O1"))
    assert t.folded("-i", "saved.pb.gz").share("main", "split", "often", "fill") == pytest.approx(90, abs=7)
    assert any(row["file"].endswith("callers.c") and row["inclusive"] > 70 for row in t.snapshot("-i", "saved.pb.gz", "-s", "line")["rows"])
    other = t.snapshot(*annotate)
    assert not other["annotation"]["instructions"] and "another build" in other.notice("annotation")
    assert [line["text"] for line in t.snapshot(*annotate, "--symfs", "moved")["annotation"]["instructions"]] == texts


def test_its_intervals_add_up_to_the_whole(bench):
    parts, whole = bench.snapshots("-i", SAVED, "-n", 0, "-d", 0.1), bench.snapshot("-i", SAVED)
    assert len(parts) > 1
    assert sum(part["events"][0]["total"] for part in parts) == whole["events"][0]["total"]
    assert sum(part["window"]["seconds"] for part in parts) == pytest.approx(whole["window"]["seconds"])


def test_it_comes_through_a_pipe_packed_or_not(bench):
    expected = bench.snapshot("-i", SAVED)["rows"]
    for data in SAVED.read_bytes(), gzip.decompress(SAVED.read_bytes()), bench.sh(bench.ptop, "-i", SAVED, *PPROF):
        done = subprocess.run(words([bench.ptop, "-i", "-", "--format", "json"]), input=data, capture_output=True, env=bench.env, check=True)
        assert json.loads(done.stdout)["rows"] == expected


def test_w_saves_the_whole_run_and_the_screen_opens_it(t, open_screen):
    (t.dir / "ptop-1.pb.gz").write_text("mine")
    ui = open_screen(*CLOCK, "-d", 0.2, "--window", 0.2, "--", t.build("phases"), 0, 0.5, FOREVER)
    ui.shows("spike")
    ui.shows("calm", without=["spike"])
    ui.press("w")
    ui.shows("Saved the profile to ptop-2.pb.gz")
    ui.press("w", "q")
    ui.ends_cleanly(0)
    assert (t.dir / "ptop-1.pb.gz").read_text() == "mine" and t.snapshot("-i", "ptop-3.pb.gz").share(symbol="spike") > 5

    ui = open_screen("-i", "ptop-2.pb.gz")
    ui.shows("saved", "spike", "calm", " 0:00 [")
    ui.press(*"-" * 40)
    ui.shows("0.2 s up to", "calm", without=["spike"])
    ui.press(*"[" * 40, "]", "a")
    ui.shows("spike in phases", "imul")
    ui.press("Escape", "e")
    ui.shows("the events that it was saved with")
    ui.press("m", *"mine=[cpu-clock]/seconds", "Enter")
    ui.shows("mine", "spike")
    ui.press("q")
    ui.ends_cleanly(0)


def test_pprof_has_the_same_functions_on_top(t):
    t.output(*CLOCK, "-g", *PPROF, "-o", "saved.pb.gz", "--", t.build("split"), 0.4)
    ours, theirs = t.snapshot("-i", "saved.pb.gz"), top_of_pprof(t, "saved.pb.gz")
    ours.assert_split()
    for name in "sixty", "thirty", "ten", "main":
        assert theirs[name] == pytest.approx((ours.row(symbol=name)["percent"], ours.row(symbol=name)["inclusive"]), abs=0.06)
    assert top_of_pprof(t, "-tagfocus=thread=split", f"-tagfocus=host={os.uname().nodename}", "saved.pb.gz")["sixty"] == theirs["sixty"]


def test_each_interval_gets_a_file_and_pprof_merges_them(t):
    t.output(*CLOCK, *PPROF, "-n", 4, "-d", 0.15, "-o", "at-%Y%m%d-%H%M%S.pb.gz", "-p", t.start(t.build("split"), FOREVER).pid)
    files = sorted(t.dir.glob("at-2*.pb.gz"))
    assert sorted(t.snapshot("-i", file)["window"]["start"] for file in files) == pytest.approx([0, 0.15, 0.3, 0.45])
    go(t, "tool", "pprof", "-proto", "-output", "merged.pb.gz", *files)
    merged = t.snapshot("-i", "merged.pb.gz", "-s", "symbol,thread")
    merged.assert_split()
    assert merged["window"]["seconds"] == pytest.approx(0.6)
    assert merged["events"][0]["samples"] == sum(t.snapshot("-i", file)["events"][0]["samples"] for file in files)
    assert merged["rows"][0]["comm"] == "split"


def test_the_profiles_of_go_open(bench):
    go(bench, "run", WORKLOADS / "profiled.go")
    for name, hottest, event in ("cpu.pprof", "main.spin", "cpu"), ("heap.pprof", "main.hoard", "inuse_space"):
        ours, theirs = bench.snapshot("-i", name), top_of_pprof(bench, name)
        assert ours["rows"][0]["symbol"] == hottest and event in ours.event_names()
        for function in hottest, "main.main":
            assert (ours.row(symbol=function)["percent"], ours.row(symbol=function)["inclusive"]) == pytest.approx(theirs[function], abs=0.06)
    assert bench.snapshot("-i", "cpu.pprof", "-s", "line")["rows"][0]["file"].endswith("profiled.go")


def test_a_write_that_fails_leaves_the_old_file(t):
    old = t.dir / "old.pb.gz"
    old.write_text("precious")
    old.chmod(0o600)
    t.refuses(1, "cannot write to old.pb.gz: File too large", "-i", SAVED, *PPROF, "-o", old.name, under=("prlimit", "--fsize=200"))
    running = t.spawn_ptop(*PPROF, "-o", old.name, "--", "sh", "-c", "touch started; exec sleep 60")
    wait_for((t.dir / "started").exists, "the command does not start")
    running.kill()
    running.wait(PATIENCE)
    assert old.read_text() == "precious" and sorted(path.name for path in t.dir.iterdir()) == ["old.pb.gz", "started"]

    (t.dir / "link").symlink_to(old.name)
    t.output("-i", SAVED, *PPROF, "-o", "link")
    assert (t.dir / "link").is_symlink() and old.stat().st_mode & 0o777 == 0o600 and t.snapshot("-i", old)["rows"]


def with_notes(old, new):
    assert len(old) == len(new) and old in gzip.decompress(SAVED.read_bytes())
    return gzip.decompress(SAVED.read_bytes()).replace(old, new)


@pytest.mark.parametrize("make, cause", [
    (lambda: b"", "it is empty"),
    (lambda: b"some notes\n", "not a profile"),
    (lambda: SAVED.read_bytes()[:-20], "cut short"),
    (lambda: SAVED.read_bytes()[:-8] + bytes(8), "damaged"),
    (lambda: gzip.compress(bytes(50_000_000), 1), "not a profile"),
    (lambda: b"\x32\xff\xff\xff\xff\x1f", "too large"),
    (lambda: with_notes(b'"format":1', b'"format":9'), "later one"),
    (lambda: with_notes(b'"slices":', b'"slicez":'), "damaged"),
], ids=["empty", "text", "cut", "checksum", "zeros", "huge", "later", "notes"])
def test_a_bad_file_gets_its_reason(bench, make, cause):
    (bench.dir / "bad").write_bytes(make())
    done = bench.run("-b", "-i", "bad")
    assert done.returncode == 1 and "cannot open bad" in done.stderr and cause in done.stderr, done.stderr


@pytest.mark.parametrize("status, cause, arguments", [
    (1, "a folder without saved profiles", ("-i", ".")),
    (2, "takes no other target", ("-i", SAVED, "-p", 1)),
    (2, "measured already", ("-i", SAVED, "-e", "cpu-clock")),
    (1, "does not have", ("-i", SAVED, "--metric", "ipc")),
    (2, "holds one snapshot", ("-i", SAVED, *PPROF, "-n", 2, "-o", "one")),
    (1, "cannot write to none/one", ("-i", SAVED, *PPROF, "-o", "none/one")),
])
def test_what_cannot_be_done_with_files_is_refused(bench, status, cause, arguments):
    bench.refuses(status, cause, "-b", *arguments)


def test_csv_has_one_header_and_the_figures_of_json(bench):
    arguments = ("-i", SAVED, "-n", 0, "-s", "symbol,thread")
    rows = list(csv.DictReader(io.StringIO(bench.output("--format", "CSV", *arguments))))
    expected = [row for snapshot in bench.snapshots(*arguments) for row in snapshot["rows"]]
    assert [(row["symbol"], int(row["tid"]), int(row["counts:cpu-clock"])) for row in rows] == \
        [(row["symbol"], row["tid"], row["counts"]["cpu-clock"]) for row in expected]
    assert [float(row["percent"]) for row in rows] == pytest.approx([row["percent"] for row in expected], abs=1e-5)


@pytest.mark.parametrize("name, in_csv", [("=1+1", "'=1+1"), (' @a,"b"', '\' @a,"b"'), ("-x\n\t", r"'-x\x0a\x09"), ("<a>&]]>é", "<a>&]]>é")])
def test_a_name_stays_text_in_every_export(t, name, in_csv):
    t.output(*CLOCK, *PPROF, "-o", "saved.pb.gz", "--", t.copy(t.build("split"), name), 0.05)
    assert t.snapshot("-i", "saved.pb.gz", "-s", "comm")["rows"][0]["comm"] == name
    assert next(csv.DictReader(io.StringIO(t.output("-i", "saved.pb.gz", "-s", "comm", "--format", "csv"))))["comm"] == in_csv
    t.env["LC_ALL"] = "C"
    picture = ElementTree.fromstring(t.output("-i", "saved.pb.gz", "--format", "svg").encode())
    assert in_csv.lstrip("'") in [element.get("data-name") for element in picture.iter()]


def test_the_flame_graph_zooms_and_searches_in_a_browser(bench):
    needs("chromium")
    bench.output("-i", SAVED, "--format", "svg", "-o", "flame.svg")
    assert not re.search(r"href|src=|@import|url\(", (bench.dir / "flame.svg").read_text())
    page = bench.sh("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                    "--disable-component-update", "--disable-sync", f"--user-data-dir={bench.dir}/browser",
                    *(["--no-sandbox"] if os.geteuid() == 0 else []), "--dump-dom", f"file://{bench.dir}/flame.svg?zoom=seldom&search=^FILL|^fill")
    picture = ElementTree.fromstring(page)
    boxes = {box.get("data-name"): box for box in picture.iter() if box.get("data-name") and "none" not in box.get("style", "")}
    assert "often" not in boxes and float(boxes["seldom"][1].get("width")) == pytest.approx(1180)
    assert "match" in boxes["fill"].get("class") and "match" not in boxes["seldom"].get("class", "")
    matched = next(element.text for element in picture.iter() if element.get("id") == "matched")
    assert float(matched.split("%")[0]) == pytest.approx(Snapshot(bench.snapshot("-i", SAVED)).row(symbol="fill")["inclusive"], abs=0.06)


def test_a_saved_runtime_says_why_some_of_its_samples_have_no_function(bench):
    assert "[python] ran before ptop had found its runtime" in bench.output("-b", "-i", FIXTURES / "format-3.pb.gz", "--dsos", "[python]")
