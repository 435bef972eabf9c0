"""What has to fit 80x24: tabs, keys, notices, a failed command's output and deep flame graphs."""
import re
import time

import pytest
from harness import CLOCK, FOREVER, SOURCE

pytestmark = pytest.mark.parallel


def key_bar(text):
    return text.splitlines()[-1]


def open_folded(t, open_screen, stacks, **options):
    (t.dir / "in.folded").write_text("".join(f"{';'.join(frames)} {count}\n" for frames, count in stacks))
    ui = open_screen("-i", "in.folded", **options)
    ui.shows("saved")
    return ui


@pytest.fixture
def deep(t, open_screen):
    """Sixty frames that never divide, and below them two large functions and twenty of 1% each."""
    trunk = ["app", *(f"layer{n}" for n in range(60)), "dispatch"]
    leaves = [("parse", 5000), ("render", 3000), *((f"minor{n:02}", 100) for n in range(20))]
    ui = open_folded(t, open_screen, [([*trunk, name], count) for name, count in leaves])
    ui.press("8")
    ui.shows("▏parse")
    return ui


def test_every_view_has_a_tab(t, open_screen):
    ui = open_screen(*CLOCK, "--", t.build("split"), FOREVER)
    ui.shows("1Symbols 2Threads 3DSOs 4Processes 5CPUs 6Cgroups 7Calls 8Flame 9Waits Syscalls")
    ui.resize(72, 24)
    ui.shows("1Symbols 2Threads 3DSOs 4Procs 5CPUs 6Cgroups 7Calls 8Flame 9Waits Sys")
    ui.resize(120, 24)
    ui.shows("1 Symbols  2 Threads", "S Syscalls")


def test_the_flame_graph_has_its_root_and_its_leaves_on_one_screen(deep):
    lines = [line for line in deep.text().splitlines() if line.startswith("▏")]
    assert "▏app" in lines[1] and lines[-3].endswith("more › layer59") and lines[-2] == "▏dispatch"
    assert re.fullmatch("▏parse +▏render +▏20 more", lines[-1])
    deep.shows(such_that=lambda text: re.search(r"100\.0%  self 0\.0%.* dispatch", text))


def test_functions_that_share_a_box_can_be_selected_and_zoomed_to(deep):
    deep.press("Down", "Right", "Right", "Right")
    deep.shows("▏20 more", such_that=lambda text: re.search(r" 1\.0%  self 1\.0%.* minor01", text))
    deep.press("Enter")
    deep.shows("▏minor01", "▏app", without=["parse"])
    deep.press("Escape", "/", *"layer33", "Enter", "n")
    deep.shows("▏app", such_that=lambda text: re.search(r"self 0\.0%.* layer33", text))
    deep.press("Right")
    deep.shows(such_that=lambda text: re.search(r"self 0\.0%.* layer34", text))


def test_the_hot_path_of_callers_leaves_the_tree_below_open(t, open_screen):
    ui = open_folded(t, open_screen, [(["app", "main", "serve", "parse"], 900), (["app", "main", "log"], 100)])
    ui.press("7")
    ui.shows("Top-down", "▾ serve", "parse")
    ui.press("c")
    ui.shows("Called by")
    ui.press("H", "Down", "Escape")
    ui.shows("Top-down", "▾ serve", "parse")


@pytest.mark.built_with("libiberty")
def test_x_finds_the_own_function_that_is_inlined_into_main(t, open_screen):
    ui = open_screen(*CLOCK, "-d", 0.2, "--", t.build("inlined"), FOREVER)
    ui.shows(" main", such_that=lambda text: "x Inlined" in key_bar(text) and "c Callers" in key_bar(text))
    ui.press("x")
    ui.shows(without=["stir"], such_that=lambda text: re.search(r"^ *([6-9]\d|100)\.\d%.* scramble", text, re.M))
    ui.press("c")
    ui.shows("● scramble", "std::stir", " main")
    ui.press("Escape", "x")
    ui.shows(" main", without=["scramble"])


def test_keys_that_cannot_work_are_not_offered(t, open_screen):
    ui = open_screen(*CLOCK, "-K", "--", t.build("split"), 0.2)
    ui.shows("sixty", "ended", "Enter Open", without=["Callers", "Pause"])
    ui.press("/", *"nothing", "Enter")
    ui.shows("No row matches", without=["Enter"])
    ui = open_folded(t, open_screen, [(["app", "main"], 900)])
    ui.press("a")
    ui.shows("Esc Back", without=["Share", "Total", "Follow", "Mode", "Hottest", "Syntax"])


def test_advice_is_put_away_after_a_while_and_a_warning_stays(t, open_screen):
    stripped = open_screen(*CLOCK, "-K", "--", t.build("split", "-s"), 0.3)
    idle = open_screen("-e", "cpu-clock", "-d", 0.2, "-p", t.start(t.build("waiter"), "stuck").pid)
    idle.shows(" ! Press 9 to see its waits: the target is mostly idle")
    stripped.shows(" ! Build without -s, or install", "ended")
    stripped.shows("exited with status 0", without=["Build without"],
                   such_that=lambda text: re.search(r"! \d notices?", key_bar(text)))
    time.sleep(1)
    assert " ! Press 9" in idle.text()
    stripped.press("!")
    stripped.shows("no-symbols", "Build without -s")


def test_a_failed_command_shows_the_end_of_its_output_and_leaves_it_behind(open_screen):
    ui = open_screen(*CLOCK, "--", "sh", "-c", r"seq -f line%g. 30; printf 'half\rwhole\r\n\nno \033[2J'$((6 * 7))'\n' >&2; exit 3")
    ui.shows("line30.\n whole\n no \\x1b[2J42\n", "exited with status 3", without=["line20."])
    ui.press("2")
    ui.shows("o Output", without=["line30."])
    ui.press("q")
    ui.ends_cleanly(0)
    ui.shows("EXIT 0", "sh failed with status 3", "line23.", "no \\x1b[2J42", without=["line22."])


@pytest.mark.parametrize("end", ["true", "exec sleep 60"], ids=["succeeds", "is-ended-by-ptop"])
def test_a_command_that_has_not_failed_keeps_its_output_to_itself(open_screen, end):
    ui = open_screen(*CLOCK, "--", "sh", "-c", f"echo $((6 * 7))x; {end}")
    ui.shows("ended" if end == "true" else "live", without=["42x"])
    ui.press("q")
    ui.shows("EXIT 0", without=["42x", "failed"])


@pytest.mark.built_with("protobuf-c")
def test_code_that_a_saved_profile_cannot_have_is_not_offered(open_screen):
    saved = ("-i", SOURCE / "tests/fixtures/format-1.pb.gz")
    open_screen(*saved, "-K").shows("c Callers", "Enter Open")
    open_screen(*saved, "-U").shows("[kernel]", "c Callers", without=["Enter Open", "Annotate"])
