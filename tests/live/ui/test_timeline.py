"""Moving the window through the run, and pinning it as a baseline."""
import re
import time

import pytest

from harness import CLOCK, FOREVER

pytestmark = pytest.mark.parallel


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
    ui.shows(such_that=lambda text: re.search(r"Symbol.*\n +gone +-(9\d|100)\.\d .* -100% .* spike", text))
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
