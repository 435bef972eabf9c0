"""The event and metric pickers, in tmux."""
import re

import pytest
from harness import FOREVER, wait_for

FPM = "fpm=[page-faults]/[cpu-clock]*1e6"


@pytest.fixture(params=["as it is", "unprivileged"])
def either_user(t, request):
    if request.param == "unprivileged":
        t.drop_privileges()
    return t


def seconds_shown(text):
    return float(re.search(r"last ([\d.]+) s", text)[1])


@pytest.mark.parallel
def test_an_event_is_added_and_removed_while_the_run_goes_on(either_user, open_screen):
    """The command's child started before the event was picked, and its other children start after."""
    t = either_user
    ui = open_screen("-e", "cpu-clock", "--window", "all", "--", "sh", "-c",
                     f"(for turn in $(seq 99); do {t.build('faults')}; done); true")
    before = seconds_shown(ui.shows("spinner", such_that=lambda text: seconds_shown(text) >= 2))
    ui.press("e")
    ui.shows("[x] cpu-clock", "[ ] minor-faults", "Search:")
    ui.press("MINOR")
    ui.shows("minor-faults", without=["major-faults"])
    ui.press("Enter")
    assert seconds_shown(ui.shows("Added minor-faults", "Share")) >= before
    ui.press("Tab")
    ui.shows(such_that=lambda text: re.search(r"^ *(9\d|100)\.\d%.* toucher", text, re.M))
    ui.press("e", "minor", "Enter")
    ui.shows("Removed minor-faults", such_that=lambda text: re.search(r"^ *\d\d\.\d%.* spinner", text, re.M))
    ui.press("q")
    ui.ends_cleanly(0)


def test_own_processes_get_a_picked_event_too(t, open_screen):
    t.drop_privileges()
    t.spawn("sh", "-c", f"for turn in $(seq 99); do {t.build('faults')}; done")
    ui = open_screen("-e", "cpu-clock")
    ui.shows("spinner")
    ui.press("e", "page-faults/name=pf/", "Enter", "Tab")
    ui.shows(" pf ", such_that=lambda text: re.search(r"^ *\d\d+\.\d%.* toucher", text, re.M))


@pytest.mark.parallel
def test_a_refused_edit_says_why_and_changes_nothing(t, open_screen):
    ui = open_screen("-e", "cpu-clock", "-p", t.start(t.build("split"), FOREVER).pid)
    ui.shows("sixty")
    ui.press("e", "page-fuaults", "Enter")
    ui.shows("Did you mean 'page-faults'?", "sixty", without=["Added"])
    ui.press("e", "Enter")
    ui.shows("cpu-clock is the only event", "sixty")
    ui.press("m", "x=1+", "Enter")
    ui.shows("the metric 'x' is wrong", "sixty")


@pytest.mark.parallel
def test_the_search_takes_every_key_and_f10_still_quits(t, open_screen):
    ui = open_screen("-e", "cpu-clock", "--", t.build("split"), FOREVER)
    ui.shows("sixty")
    ui.press("e", "q1/ m")
    ui.shows("Search: q1/ m", "Add as typed")
    ui.press("Escape")
    ui.shows("sixty")
    ui.press("m", "F10")
    ui.ends_cleanly(0)


def test_tab_and_clicks_switch_several_events(t, open_screen):
    ui = open_screen("-e", "cpu-clock", "--", t.build("split"), FOREVER)
    ui.shows("sixty")
    ui.press("e", "task-cl", "Tab", "C-u")
    ui.shows("[x] task-clock", "[ ] minor-faults")
    ui.click("minor-faults")
    ui.shows("[x] minor-faults")
    ui.click("task-clock")
    ui.shows("[ ] task-clock")
    ui.press("Escape")
    ui.shows("minor-faults", "sixty", without=["task-clock"])


def test_a_metric_is_defined_sorted_by_and_hidden_with_its_event(t, open_screen):
    loop = t.spawn("sh", "-c", f"for turn in $(seq 99); do {t.build('faults')}; done")
    ui = open_screen("-e", "cpu-clock", "-s", "comm", "-p", loop.pid)
    ui.shows("faults")
    ui.press("m", FPM, "Enter")
    ui.shows("fpm", "page-faults", such_that=lambda text: re.search(r" ([\d.]+)\?? +\1\?? .* faults", text))
    ui.press(">", ">")
    ui.shows("fpm▼")
    ui.press("m", "fpm")
    ui.shows("[x] fpm", FPM.partition("=")[2])
    ui.press("Enter")
    ui.shows("Share▼", without=["page-faults", "Flt/ms"])


@pytest.mark.parallel
def test_a_software_ratio_has_a_column_where_it_means_something(t, open_screen):
    ui = open_screen("-e", "cpu-clock,page-faults", "--", "sh", "-c", f"for turn in $(seq 99); do {t.build('faults')}; done")
    titles = lambda text: next(line for line in text.splitlines() if "Share" in line)  # noqa: E731
    assert "Flt/ms" not in titles(ui.shows("spinner"))
    ui.press("4")
    assert "Flt/ms" in titles(ui.shows("PID"))
    ui.press("i")
    ui.shows("faults-per-ms", "overall")


def test_more_edits_than_there_are_ids_leak_nothing_and_lose_no_child(either_user, open_screen):
    t = either_user
    ui = open_screen("-e", "cpu-clock", "-z", "--", "sh", "-c", f"while :; do {t.build('split')} 0.05; done")
    ui.shows("sixty")

    def counters():
        return t.sh("sh", "-c", f"ls -l /proc/{ui.pid}/fd 2>&1; true").count(b"perf_event")
    before = counters()
    ui.press("e", "minor")
    ui.shows("[ ] minor-faults")
    ui.tmux("send-keys", *["Tab"] * 140, "C-u", "task-cl", "Tab")
    ui.shows("[x] task-clock")
    ui.press("Enter")
    ui.shows("Removed task-clock", without=["minor-faults", "[unknown]"],
             such_that=lambda text: re.search(r"^ *[4-7]\d\.\d%.* sixty", text, re.M))
    wait_for(lambda: counters() == before, "counters were left open")
