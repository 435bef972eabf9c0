"""A notice or a refusal names only a cause that has been established."""
import re

import pytest
from harness import CLOCK, FOREVER
from needs import needs

GUESSES = re.compile("deleted|replaced|/proc is missing|Mount it|no such|hidden|damaged|split is stripped|debug symbols of split")


@pytest.mark.parametrize("view", [(), ("-s", "line")], ids=["names", "lines"])
def test_a_shortage_of_descriptors_is_called_that(t, view):
    needs("prlimit")
    told, program = "", t.build("split")
    for limit in range(4, 4096):
        done = t.run("-b", "-e", "cpu-clock", *view, "--", program, 0.05, under=("prlimit", f"--nofile={limit}"))
        text = done.stdout + done.stderr
        assert not GUESSES.search(text), f"with {limit} descriptors: {text}"
        told += text
        if ("split.c" if view else "sixty") in text:
            break
    assert "Raise the limit (ulimit -n)" in told and "ran out of descriptors" in told


def test_stacks_that_end_in_a_program_without_rules_get_no_advice_for_java(t):
    notice = t.snapshot(*CLOCK, "-g", "--", t.build("assembly"), "hides").notice("incomplete-stacks")
    assert "no unwinding rules" in notice and "Java" not in notice


def test_a_view_that_is_empty_without_filters_does_not_blame_them(t, open_screen):
    ui = open_screen(*CLOCK, "-p", t.start(t.build("split"), FOREVER).pid)
    ui.shows("sixty")
    ui.press("J")
    assert "filter" not in ui.shows("branches").replace("Filter", "").replace("this filter", "")
