"""A recorder's folder on the screen."""
import re

import pytest

from harness import FOREVER, SOURCE
from recording import record, wait_for_more

FOLDER = SOURCE / "tests/fixtures/folder-4"
pytestmark = [pytest.mark.parallel, pytest.mark.built_with("protobuf-c")]


def top_is(name):
    return lambda text: re.search(rf"Symbol *\n *\d[^\n]* {name}\b", text)


def test_keys_and_the_mouse_lead_from_all_of_a_folder_to_one_interval(open_screen):
    ui = open_screen("-i", FOLDER / "db1", env=["TZ=UTC"])
    whole = ui.shows("Dec28 02:59:5", "latest", "░", "▏stopped", such_that=top_is("sixty")).splitlines()
    ui.press("p")
    ui.shows("saved", such_that=top_is("spike"))
    ui.press("b", "T", "noon", "Enter")
    ui.shows("is not a time")
    ui.press("C-u", "02:59:55", "Enter")
    ui.shows("Dec28 02:59:55 to 02:59:56", "against baseline Dec28 03:00:0", "sixty", without=["Go to a time"])
    ui.press("b", "]")
    ui.shows("Dec28 02:59:56 to 02:59:57", without=["against"])
    ui.press("+", "+", "+")
    ui.shows(whole[0])

    y, bars = next((y, line) for y, line in enumerate(whole) if "░" in line)
    ui.drag(y, bars.index("░") + 2, bars.rindex("░") - 2)
    ui.shows("Nothing was recorded in this stretch")
    ui.drag(y, bars.index("▇") + 1, bars.index("▇") + 1)
    ui.press("8")
    ui.shows("▏spike")


def test_hosts_have_a_view_and_a_range_is_the_first_window(open_screen):
    ui = open_screen("-i", FOLDER, "--from", "2026-12-28 02:59:55", "--to", "02:59:58", env=["TZ=UTC"])
    ui.shows("Dec28 02:59:55 to 02:59:58", "Hosts")
    ui.press("O")
    ui.shows(such_that=lambda text: re.search(r"%.* db1\b", text) and re.search(r"%.* web1\b", text))


def test_the_screen_follows_the_recorder(t, open_screen):
    record(t, "--", "sh", "-c", f"{t.build('burn')} 0.1; until [ -e go ]; do sleep 0.1; done; exec {t.build('split')} {FOREVER}")
    wait_for_more(t.dir / "history", 1)
    ui = open_screen("-i", "history")
    ui.shows("latest", without=["sixty"])
    (t.dir / "go").touch()
    ui.shows("sixty")
