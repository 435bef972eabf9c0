"""Moving the window through the run, and comparing with a baseline."""
import csv
import io
import re
import time

import pytest

from harness import CLOCK, FOREVER


def window_of(text):
    """Its length and its end, as the title gives them."""
    return re.search(r"(?:last ([\d.]+) s|([\d.]+) s up to (\d+:\d+))", text.splitlines()[0])[0]


def rewind_to(ui, name):
    for _ in range(40):
        before = ui.text()
        if re.search(rf"^ *(9\d|100)\.\d%.* {name}\b", before, re.M):
            return
        ui.press("[")
        ui.shows("paused", such_that=lambda text: text != before)
    pytest.fail(f"{name} is nowhere in the history")


@pytest.fixture
def after_the_spike(t, open_screen):
    def open_it(*arguments, **options):
        ui = open_screen(*CLOCK, "-d", 0.2, "--window", 0.4, *arguments, "--", t.build("phases"), 0.3, 1, FOREVER, **options)
        ui.shows(such_that=lambda text: re.search(r" spike\b", text, re.M))
        ui.shows("calm", such_that=lambda text: not re.search(r" spike\b", text, re.M))
        return ui
    return open_it


@pytest.mark.built_with("a disassembler")
def test_every_view_shows_the_stretch_that_the_window_is_on(after_the_spike):
    ui = after_the_spike("-g", size=(100, 30))
    rewind_to(ui, "spike")
    ui.press("8")
    ui.shows("▏spike", "paused")
    ui.press("1", "a")
    ui.shows("spike in phases", "imul")
    ui.press("Escape", "L")
    ui.shows("live", "calm", without=["spike"])
    ui.press("[", "[", *"]" * 12)
    ui.shows("live")


def test_the_window_narrows_and_widens(after_the_spike):
    ui = after_the_spike()
    ui.press("-")
    ui.shows("last 0.2 s")
    ui.press("+", "+")
    ui.shows("last 0.6 s")
    ui.press(*"+" * 30)
    ui.shows("spike", "calm", "The window grows to the whole run")


def test_the_mouse_chooses_a_stretch(after_the_spike):
    ui = after_the_spike()
    ui.press("f")
    y = next(y for y, line in enumerate(ui.shows("stopped").splitlines()) if line.startswith(" 0:00 "))
    ui.drag(y, 6, 6)
    ui.shows("up to 0:00", "calm", " 0:00 [")
    ui.drag(y, 7, 70)
    ui.shows("spike", "calm", such_that=lambda text: float(re.search(r"([\d.]+) s up to", text)[1]) > 1.3)


def test_b_pins_the_window_and_rows_appear_and_vanish(after_the_spike):
    ui = after_the_spike("-g", size=(120, 30), env=["TERM=xterm-256color"])
    rewind_to(ui, "spike")
    ui.press("b", "L", ">")
    ui.shows("against baseline 0:0", "ΔShare▼", such_that=lambda text: re.search(r"\+9\d\.\d .* calm\b|\+100\.0 .* calm\b", text, re.M))
    ui.press("I")
    ui.shows(such_that=lambda text: re.search(r"Symbol.*\n +gone +(9\d|100)\.\d% +-(9\d|100)\.\d .* spike", text))
    ui.press("8")
    ui.shows("▏calm")
    ui.press("Up")
    ui.shows("▏calm", such_that=lambda _: re.search(r"\x1b\[48;5;203m▏calm", ui.text("-e")))
    ui.press("1", "b")
    ui.shows("Self", without=["ΔShare", "against"])


def test_moving_back_does_not_stop_sampling(after_the_spike):
    ui = after_the_spike()
    ui.press("[")
    then = window_of(ui.shows("paused"))
    time.sleep(1.2)
    assert window_of(ui.text()) == then
    ui.press("]", "]", "]", "]", "]")
    ui.shows("paused", "calm", such_that=lambda text: window_of(text) != then)


@pytest.fixture
def before(t):
    t.output(*CLOCK, "-g", "--format", "pprof", "-o", "before.pb.gz", "--", t.build("phases"), 0.4, 0.1)
    return ("--baseline", "before.pb.gz")


def test_a_rebuilt_program_compares_by_name(t, before):
    after = t.snapshot(*CLOCK, "-g", *before, "--order", "delta", "--", t.build("phases", "-O1", "-no-pie"), 0.1, 0.4)
    spike, calm = after["rows"][0], after["rows"][-1]
    assert (spike["symbol"], calm["symbol"]) == ("spike", "calm")
    assert [spike["baseline"], spike["delta"], calm["delta"]] == pytest.approx([20, 60, -60], abs=8)
    assert spike["significant"] and spike["changes"]["rates"]["cpu-clock"]["delta"] > 0
    assert not after.row(symbol="main")["changes"]["inclusive"]["significant"]
    assert sum(row["delta"] for row in after["rows"]) == pytest.approx(0, abs=0.01)


def test_a_row_that_has_vanished_is_in_every_format(t, before):
    command = (*CLOCK, *before, "--percent-limit", 5, "--", t.build("phases"), 0.2)
    row = t.snapshot(*command).row(symbol="spike")
    assert row["percent"] == 0 and row["delta"] == -row["baseline"] < -10
    assert re.search(r"\n +gone +\d\d\.\d% +-\d\d\.\d .* spike\n", t.output("-b", *command))
    rows = {row["symbol"]: row for row in csv.DictReader(io.StringIO(t.output("--format", "csv", *command)))}
    assert float(rows["spike"]["delta"]) < -10 < 10 < float(rows["calm"]["delta"])


def test_threads_compare_by_name_and_ratios_have_their_change(t):
    command = ("-e", "cpu-clock,page-faults@1", "-F", 3989, "--metric", "per-second=[page-faults]/seconds", "-s", "thread")
    t.output(*command, "--format", "pprof", "-o", "before.pb.gz", "--", t.build("split"), 0.1)
    row = t.snapshot(*command, "--baseline", "before.pb.gz", "--order", "delta:per-second", "--", t.build("split"), 0.5).row(comm="split")
    assert row["baseline"] == pytest.approx(100, abs=3)
    change = row["changes"]["metrics"]["per-second"]
    assert change["delta"] < 0 and change["baseline"] + change["delta"] == pytest.approx(row["metrics"]["per-second"])


def test_a_baseline_without_the_event_says_so(t, before):
    snapshot = t.snapshot("-e", "page-faults@1", *before, "--", "true")
    assert "has no page-faults" in snapshot.notice("baseline") and "delta" not in snapshot["rows"][0]


def test_a_baseline_that_is_missing_stops_the_run_before_it_starts(t):
    t.refuses(1, "cannot open none.pb.gz", "-b", "--baseline", "none.pb.gz", "--", "touch", "ran")
    t.refuses(2, "--baseline", "-b", "--order", "delta", "--", "touch", "ran")
    assert not (t.dir / "ran").exists()
