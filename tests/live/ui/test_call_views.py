"""The views of calls and waits, in tmux."""
import re

import pytest
from harness import CLOCK, FOREVER

PLAIN = ("-fno-builtin", "-fomit-frame-pointer")


def open_split(t, open_screen, *arguments, **options):
    ui = open_screen(*CLOCK, "-d", 0.2, *arguments, "--", t.build("callers", *PLAIN), "split", FOREVER, **options)
    ui.shows("libc.so.6")
    return ui


def line_with(*parts):
    return lambda text: any(all(part in line for part in parts) for line in text.splitlines())


def share_of(name, text):
    return float(re.search(rf"^ *([\d.]+)%.* {name}\b", text, re.M)[1])


def test_c_turns_stacks_on_and_walks_both_ways(any_way, open_screen):
    ui = open_split(any_way, open_screen)
    ui.shows("Share", "fill", without=["stacks", "[loading]"], such_that=lambda text: share_of("libc.so.6", text) > 50)
    ui.press("c")
    ui.shows("Called by", "fill", "% complete")
    ui.press("Up", "Enter")
    ui.shows("● fill", "often", "seldom", such_that=lambda text: 80 < share_of("often", text) < 97)
    ui.press("Up", "Enter")
    ui.shows("● often", "split")
    ui.press("Down", "Enter")
    ui.shows("● fill")
    ui.press("Escape", "Escape", "Escape")
    ui.shows("Called by", without=["● fill", "● often"])
    ui.press("Escape")
    ui.shows("Self", "Total", without=["Called by"])


@pytest.mark.parallel
@pytest.mark.parametrize("key, view", [("c", "Called by"), ("a", "sixty in split"), ("Enter", "sixty in split")])
def test_a_row_is_not_opened_before_its_names_have_come(t, open_screen, key, view):
    shim = t.build("slow_disk", "-shared", "-fPIC", "-ldl")
    (t.dir / "go").write_text("0")
    ui = open_screen(*CLOCK, "-d", 0.2, "--", t.build("split"), FOREVER,
                     env=[f"LD_PRELOAD={shim}", "ASAN_OPTIONS=verify_asan_link_order=0"])
    ui.shows("[loading]", such_that=lambda text: re.search(r"^ *(9\d|100)\.\d%.* split\b", text, re.M))
    ui.press(key)
    ui.shows("Its file is still being read", "[loading]")
    with open(t.dir / "go", "r+") as go:
        go.write("1")
    ui.shows("sixty", without=["[loading]"], such_that=lambda text: share_of("sixty", text) > 45)
    ui.press("Home", key)
    ui.shows(view)


@pytest.mark.parallel
def test_the_tree_opens_the_hot_path_and_turns_over(t, open_screen):
    ui = open_split(t, open_screen, size=(100, 30))
    ui.press("7")
    ui.shows("Top-down", "▾ often", "▸ seldom", "▾ fill")
    ui.press("Space", "/", *"seldom", "Enter", "n", "Enter")
    ui.shows("▸ seldom", without=["often", "fill"])
    ui.press("Right")
    ui.shows("▾ seldom", "fill")
    ui.press("Escape", "r")
    ui.shows("Bottom-up", such_that=lambda text: 0 < text.find(" fill") < text.find(" often") < text.find(" main"))


@pytest.mark.built_with("a disassembler")
def test_the_flame_graph_zooms_searches_and_leads_to_annotation(t, open_screen):
    ui = open_split(t, open_screen, "-g", "--window", 1, size=(94, 30))
    ui.press("8")
    ui.shows("main", "last 1 s", such_that=line_with("▏often", "▏sel"))
    ui.press("Space")
    text = ui.shows("paused", such_that=line_with("▏often", "▏sel"))
    assert 76 < next(line.index("▏sel") for line in text.splitlines() if "▏sel" in line) < 89
    ui.click("▏sel")
    ui.shows("seldom in callers")
    ui.press("Left")
    ui.shows("often in callers")
    ui.press("Right", "Enter")
    ui.shows("▏seldom", "▏main", without=["often"])
    ui.press("Escape")
    ui.shows("▏often")
    ui.press("/", *"^split", "Enter", "n", "a")
    ui.shows("split in callers", "call", such_that=line_with("%", "<often>"))
    ui.press("Escape")
    ui.shows("▏often", "% match")


@pytest.mark.parallel
def test_a_function_keeps_its_colour(t, open_screen):
    ui = open_split(t, open_screen, "-g", size=(160, 30), env=["TERM=xterm-256color"])
    ui.press("8")
    ui.shows(such_that=line_with("▏often", "▏sel"))
    colours = set()
    for key in "z", "x":
        colours |= set(re.findall(r"\x1b\[48;5;(\d+)m▏_start", ui.text("-e")))
        ui.press(key)
        ui.shows("▏_start")
    assert len(colours) == 1


@pytest.mark.parallel
def test_inlined_frames_and_the_chosen_event(t, open_screen):
    ui = open_screen("-e", "cpu-clock,task-clock", "-g", "-d", 0.2, "--", t.build("callers", *PLAIN), "inlining", FOREVER, size=(100, 30))
    ui.shows("burn")
    ui.press("7")
    ui.shows("▾ inlining", without=["inner_inlined"])
    ui.press("x")
    ui.shows("outer_inlined [inlined]", "inner_inlined [inlined]")
    ui.press("Tab")
    ui.shows("Taking call stacks of task-clock", "inner_inlined", "% complete")
    ui.press("P")
    ui.shows("Wrote")
    assert re.search(r"%  +inner_inlined \[inlined\]\n.*burn", (t.dir / "ptop-1.txt").read_text())


def test_calls_follow_the_zoom(t, open_screen):
    program = t.build("callers", *PLAIN)
    first, second = t.start(program, "realigned", FOREVER), t.start(program, "inlining", FOREVER)
    ui = open_screen("-g", "-d", 0.2, "-p", f"{first.pid},{second.pid}")
    ui.shows("burn")
    ui.press("8")
    ui.shows("realigned", "inlining")
    ui.press("4", "/", *str(second.pid), "Enter", "Enter", "8")
    ui.shows("inlining", without=["realigned"])
    ui.press("Escape")
    ui.shows("PID", without=["▏"])


def test_an_idle_target_leads_to_its_waits(root, open_screen):
    ui = open_screen("-d", 0.2, "-p", root.start(root.build("waiter"), "stuck").pid)
    ui.shows("mostly idle", "Press 9")
    ui.press("9")
    ui.shows("Wait%", "off-cpu 5.00 threads", such_that=line_with("100.0", "mutex", "take_lock"))
    ui.press("f")
    ui.shows("stopped")
    ui.press("f", "2")
    ui.shows("live", such_that=line_with("100.0", "sleeper"))
    ui.press("8")
    ui.shows("▏take_lock", "▏await_child", "every wait")
    ui.press("1", "Tab")
    ui.shows("997 Hz", without=["every wait"])


def test_after_the_end_stacks_cannot_be_turned_on(t, open_screen):
    ui = open_screen("--", "true")
    ui.shows("ended")
    ui.press("8")
    ui.shows("The run has ended without stacks")
