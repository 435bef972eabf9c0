"""The screen, in tmux."""
import os
import random
import re
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness import CLOCK, FOREVER, wait_for


def in_order(*names):
    return lambda text: all(name in text for name in names) and sorted(names, key=text.index) == list(names)


@pytest.fixture
def target(t):
    return t.start(t.build("split"), FOREVER)


@pytest.fixture
def ui(open_screen, target):
    screen = open_screen(*CLOCK, "-K", "-d", 0.2, "-p", target.pid)
    screen.shows("live", such_that=in_order("sixty", "thirty", " ten"))
    return screen


@pytest.mark.parallel
def test_the_first_frame_does_not_wait_for_the_interval(open_screen, target):
    open_screen("-d", 600, "-p", target.pid).shows(f"pid {target.pid}", "sixty", "lost 0", "CPU%", "Trend", "q Quit")


@pytest.mark.parallel
@pytest.mark.parametrize("option, length", [(("-z",), "0.2 s"), (("--window", "0.6s"), "0.6 s")])
def test_the_window_slides_and_is_stated(t, open_screen, option, length):
    ui = open_screen(*CLOCK, "-d", 0.2, *option, "--", t.build("split"), 1, t.build("tasks"), "orphan", "x")
    ui.shows("big_work", f"last {length}", without=["sixty"])


@pytest.mark.parallel
def test_each_view_has_its_columns(ui, target):
    for key, title in zip("23456", ("TID", "DSO\n", "Lived  Command line", " CPU\n", "Cgroup\n")):
        ui.press(key)
        ui.shows(title, without=["sixty"])


@pytest.mark.parallel
def test_drilling_down_leaves_a_trail_that_esc_walks_back(ui, target):
    ui.press("4", "Enter", "Enter", "Enter")
    ui.shows(f"thread {target.pid} split › split", "sixty")
    ui.press("i")
    ui.shows("Details", "sixty", "File", without=["thirty"])
    for expected in ("thirty", "DSO\n", "TID", "Lived  Command line"):
        ui.press("Escape")
        ui.shows(expected)
    ui.shows(without=["›"])


@pytest.mark.parallel
def test_zooms_undo_themselves(ui):
    for key, crumb in (("d", "› split"), ("t", "› thread"), ("k", "› kernel")):
        ui.press(key)
        ui.shows(crumb)
        ui.press(key)
        ui.shows("sixty", without=["›"])


@pytest.mark.parallel
def test_the_filter_works_while_it_is_typed_and_takes_every_letter(ui):
    ui.press("/", "thi")
    ui.shows("thirty", without=["sixty"])
    ui.press("q(")
    ui.shows("No row matches", "thiq(")
    ui.press("BSpace", "BSpace", "|^ten", "Enter")
    ui.shows("thirty", " ten", without=["sixty", "Filter:"])
    ui.press("Escape")
    ui.shows("sixty")


@pytest.mark.parallel
def test_sorting_by_keys_and_the_selection_stays_on_its_row(ui):
    ui.press("Down", "<")
    ui.shows("Symbol▲", such_that=in_order("sixty", " ten", "thirty"))
    ui.press("I")
    ui.shows("Symbol▼", such_that=in_order("thirty", " ten", "sixty"))
    ui.press("i")
    ui.shows("Details", "thirty", without=["sixty"])


def test_the_mouse_sorts_switches_views_and_opens_rows(ui):
    ui.click("Share")
    ui.shows("Share▲", such_that=in_order(" ten", "thirty", "sixty"))
    ui.click("Share")
    ui.shows("Share▼")
    ui.click("DSOs")
    ui.shows(" split", without=["sixty"])
    ui.click(" split")
    ui.click(" split")
    ui.shows("› split", "sixty")


def test_an_unknown_escape_sequence_is_not_taken_for_keys(ui):
    ui.tmux("send-keys", "-l", "\x1b[99;4q")
    ui.press("I")
    ui.shows("Share▲", "sixty")


@pytest.mark.parallel
def test_tab_shows_shares_of_the_next_event(t, open_screen):
    ui = open_screen("-e", "cpu-clock,page-faults", "-K", "--", t.build("faults"))
    ui.shows("ended", such_that=in_order("spinner", "toucher"))
    ui.press("Tab")
    ui.shows("period 97", such_that=in_order("toucher", "spinner"))


@pytest.mark.parallel
def test_a_pause_holds_the_window_in_every_view(ui, target):
    ui.press("Space")
    title = ui.shows("up to", "paused").splitlines()[0]
    target.kill()
    time.sleep(1.2)
    ui.press("2")
    ui.shows(title.split("lost")[0], "TID", "split")


@pytest.mark.parallel
def test_space_pauses_and_resumes(ui):
    ui.press("Space")
    ui.shows("paused", "Resume")
    ui.press("Space")
    ui.shows("live", "last")


@pytest.mark.parallel
def test_z_and_f_start_the_window_anew(t, open_screen):
    os.mkfifo(t.dir / "go")
    ui = open_screen(*CLOCK, "-K", "--window", "all", "-d", 0.2, "--", "sh", "-c",
                     f"{t.build('split')} 0.2; read x <go; exec {t.build('tasks')} orphan x")
    ui.shows("sixty")
    (t.dir / "go").write_text("\n")
    ui.shows("sixty", "big_work")
    ui.press("z")
    ui.shows("big_work", without=["sixty"])
    ui.press("f")
    title = ui.shows("up to", "stopped", "big_work").splitlines()[0]
    time.sleep(0.5)
    ui.shows(title)
    ui.press("f")
    ui.shows("live", "big_work")


@pytest.mark.parallel
def test_the_screen_stays_when_the_command_ends(t, open_screen):
    ui = open_screen(*CLOCK, "--window", 0.5, "-d", 0.1, "--", "sh", "-c", f"{t.build('split')} 0.3; printf 'a\\033[2Jb' >&2; exit 3")
    ui.shows("exited with status 3", "ended")
    time.sleep(1)
    ui.shows("sixty")
    ui.press("o")
    ui.shows("ready", "a\\x1b[2Jb")
    ui.press("!")
    ui.shows("target-exited")
    ui.press("q")
    ui.ends_cleanly(0)


@pytest.mark.parallel
def test_the_screen_follows_a_daemon_and_ends_it_on_quitting(t, open_screen):
    ui = open_screen(*CLOCK, "--", "sh", "-c", f"{t.build('split')} {FOREVER} & echo $! >daemon")
    ui.shows("still profiled", "sixty", "live")
    ui.press("q")
    stat = Path(f"/proc/{int((t.dir / 'daemon').read_text())}/stat")
    wait_for(lambda: not stat.exists() or ") Z " in stat.read_text(), "the daemon lives on")


@pytest.mark.parallel
@pytest.mark.built_with("libiberty")
def test_a_long_cpp_name_keeps_the_functions_own(t, open_screen):
    ui = open_screen(*CLOCK, "--", t.build("templates", "-std=c++17"), FOREVER)
    ui.shows("Table::find_free_slot", without=["basic_string"])
    ui.press("i")
    ui.shows("storage::engine::ConcurrentHashTable<std::")


@pytest.mark.parallel
def test_wide_and_joined_characters_keep_the_columns(t, open_screen):
    name = "日本語e\u0301x"
    ui = open_screen(*CLOCK, "-K", "--", shutil.copy(t.build("split"), t.dir / name), FOREVER)
    ui.shows("sixty", name)
    lines = ui.text().splitlines()
    titles, row = (next(line for line in lines if word in line) for word in (" DSO ", "sixty"))
    assert row.index("sixty") + 3 - 1 == titles.index("Symbol")  # three take two columns, and one takes none


def test_help_scrolls_to_its_end(ui):
    ui.press("?")
    ui.shows("Drill down", without=["sixty", "Colours"])
    ui.press("End")
    ui.shows("Colours")
    ui.press("Escape")
    ui.shows("sixty")


def test_the_view_is_written_to_a_new_file(t, ui):
    (t.dir / "ptop-1.txt").write_text("precious")
    ui.press("P")
    ui.shows("Wrote this view to ptop-2.txt")
    assert "sixty" in (t.dir / "ptop-2.txt").read_text() and (t.dir / "ptop-1.txt").read_text() == "precious"


def test_an_unprivileged_user_sees_what_is_left_out(t, open_screen):
    t.drop_privileges()
    open_screen("--", t.build("split"), FOREVER).shows("sixty", "user code only", " ! Run ptop with sudo",
                                                      such_that=lambda text: "Kernel time is not measured" in " ".join(text.split()))


@pytest.mark.parallel
def test_no_color_and_ascii(open_screen, target, ui):
    colour = re.compile(r"\x1b\[(\d+;)*[34][0-7]m")
    plain = open_screen("-p", target.pid, env=["NO_COLOR=1", "LC_ALL=C"])
    assert plain.shows("sixty", "+/-").isascii()
    assert colour.search(ui.text("-e")) and not colour.search(plain.text("-e"))


@pytest.mark.parallel
def test_a_larger_terminal_gets_more_columns(ui):
    ui.shows(without=["Samples"])
    ui.resize(200, 50)
    ui.shows("Samples", "dropped 0", such_that=lambda text: "q Quit" in text.splitlines()[-1])


@pytest.mark.parallel
def test_any_key_at_any_size(t, open_screen):
    ui = open_screen("-d", 0.1, "--", t.build("tasks"), "pair", FOREVER)
    ui.shows("big_work")
    chance = random.Random(1)
    keys = [*"12345677889ccrx[[]+-bbdtkiemaaHnNsM/<>IfzL!o?(é", "Enter", "Escape", "Tab", "BTab", "Up", "Down", "Left", "Right", "Home", "End",
            "NPage", "PPage", "Space", "BSpace", "C-l"]
    for _ in range(40):
        ui.tmux("send-keys", "--", *chance.choices(keys, k=25))
        ui.resize(chance.choice([1, 2, 20, 80, 250]), chance.choice([1, 2, 5, 8, 24, 70]))
        time.sleep(0.03)
    ui.resize(80, 24)
    ui.shows("ptop")
    ui.press("x", "F10")
    ui.ends_cleanly(0)


@pytest.mark.parallel
@pytest.mark.parametrize("number, status", [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGHUP, 0),
                                            (signal.SIGQUIT, 131), (signal.SIGABRT, 134), (signal.SIGUSR1, 138)])
def test_a_signal_gives_the_terminal_back(ui, number, status):
    assert ui.is_taken()
    os.kill(ui.pid, number)
    ui.ends_cleanly(status)


@pytest.mark.parallel
def test_suspending_gives_the_terminal_back_and_takes_it_again(open_screen, target):
    ui = open_screen(*CLOCK, "-p", target.pid, in_shell=True)
    ui.shows("sixty")
    ui.press("C-z")
    ui.shows("Stopped", without=["sixty"])
    assert not ui.is_taken()
    ui.press("fg", "Enter")
    ui.shows("sixty")
    ui.press("2")
    ui.shows("TID")


@pytest.mark.parallel
def test_ptop_ends_when_its_terminal_goes(ui):
    stat = Path(f"/proc/{ui.pid}/stat")
    ui.close()
    wait_for(lambda: not stat.exists() or ") Z " in stat.read_text(), "ptop lives on")


@pytest.mark.parallel
def test_errors_are_readable_after_the_screen(open_screen):
    ui = open_screen("--", "no-such-program")
    ui.ends_cleanly(127)
    ui.shows("EXIT 127", "command not found")
    open_screen("--", "true", env=["TERM=dumb"]).shows("EXIT 1", "use -b")


@pytest.mark.parallel
def test_any_of_many_rows_can_be_reached_followed_and_written(bench, open_screen):
    ui = open_screen(*CLOCK, "--window", "all", "-K", "--dsos", "wide", "--filter", "wide_",
                "-p", bench.start(bench.build("wide", "-DFUNCTIONS=1000"), FOREVER).pid, size=(140, 24))
    ui.shows("1000 rows")
    ui.press("<")
    ui.shows("Symbol▲", "wide_0")
    ui.press("End")
    ui.shows("wide_999", without=["wide_0"])
    ui.press(*["PPage"] * 20, "i")
    chosen = re.search(r"wide_\d+", ui.shows("In thread", " wide\n").split("Symbol ")[-1])[0]
    assert 600 < int(chosen[5:]) < 800
    ui.press("Escape", "I")  # far from where it was
    ui.shows("Symbol▼", chosen, without=["In thread"])
    ui.press("P")
    ui.shows("Wrote")
    assert re.findall(r"wide_\d+", (bench.dir / "ptop-1.txt").read_text()) == [f"wide_{n}" for n in range(999, -1, -1)]
