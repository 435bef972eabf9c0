"""The configuration file."""
import os

import pytest

pytestmark = pytest.mark.parallel

CLEAN = "event = cpu-clock,minor-faults\nsort = process\nmetric mine = [minor-faults]/seconds\n"


def save(t, text, folder=".config"):
    path = t.dir / folder / "ptop/config"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def outline(t, *arguments):
    snapshot = t.snapshot(*arguments, "--", t.build("split"), 0.1)
    return snapshot.event_names(), [metric["name"] for metric in snapshot["metrics"]], "symbol" in snapshot["rows"][0]


@pytest.mark.parametrize("text", [
    CLEAN,
    "\ufeff# mine\r\n\r\n  EVENT=cpu-clock , Minor-Faults  # two\r\nSort\tPROCESS\r\nmetric = mine=[minor-faults]/seconds",
    "-e cpu-clock\r--event=minor-faults\r--sort 'process'\r--metric 'mine=[minor-faults] / seconds'\rno-metrics = no\r",
    '\t"event"\t= " cpu-clock, minor-faults "\t\n \t\n\nsort = \'Process\' # it\'s mine\nmetric "mine" = "[minor-faults]/seconds"',
    "event\u00a0=\u00a0cpu-clock,minor-faults\u00a0# pasted\n\ufeffsort\u200b = process\nmetric mine = '[minor-faults]/seconds'\n",
])
def test_a_file_as_people_save_it(t, text):
    save(t, text)
    assert outline(t) == (["cpu-clock", "minor-faults"], ["mine"], False)


def test_the_command_line_overrides_each_setting(t):
    save(t, CLEAN + "freq = 99\norder = mine\n")
    assert outline(t, "-e", "task-clock", "-s", "symbol", "-c", 1000003) == (["task-clock"], [], True)
    assert outline(t, "-e", "task-clock", "--metric", "mine") == (["task-clock", "minor-faults"], ["mine"], False)
    assert "minor-faults" not in outline(t, "--no-config")[0]


def test_xdg_config_home_comes_before_home(t):
    save(t, "nonsense")
    t.env["XDG_CONFIG_HOME"] = str(save(t, CLEAN, "elsewhere").parents[1])
    assert outline(t)[1] == ["mine"]


@pytest.mark.parametrize("line, cause", [
    ("frq = 99", "Did you mean 'freq'"),
    ("freq = fast", "-F takes"),
    ("event = cpu-clokc", "Did you mean 'cpu-clock'"),
    ("metric x = 1 +", "must come at the end"),
    ("metric x = [page-fault]", "Did you mean 'page-faults'"),
    ("metric nope", "no metric 'nope'"),
    ("output = /tmp/x", "command line alone"),
    ("zero = perhaps", "yes or no"),
    ("ipc = [a]/[b]", "metric NAME = FORMULA"),
    ("\0", "not plain text"),
    ("sort: process", "Did you mean 'sort'"),
    ('sort = "process', "'\"process' is not a row key"),
    ("sort = \u201cprocess\u201d", "'\u201cprocess\u201d' is not a row key"),
])
def test_an_error_names_its_line(bench, line, cause):
    path = save(bench, f"# one\r\n\r\n{line}\r\ndelay = 1\r\n")
    for arguments in (), ("-e", "cpu-clock", "-F", 99):
        done = bench.run("-b", *arguments)
        assert done.returncode == 2 and f"{path}:3: " in done.stderr and cause in done.stderr, done.stderr
    assert "--no-config" in bench.output("--help")


def test_a_file_that_is_not_text_names_its_line(bench):
    for text, line in (CLEAN.encode("utf-16"), 1), ("# one\r\r\n\0", 3):
        bench.refuses(2, f"{save(bench, text)}:{line}: this is not plain text. Save the file as UTF-8", "-b")


def test_an_order_that_cannot_be_had_names_its_line(t):
    t.refuses(2, f"{save(t, CLEAN + 'order = major-faults')}:4: ", "-b")


def test_a_file_that_is_none_is_refused_quickly(bench):
    path = save(bench, "#" * 70000)
    bench.refuses(2, "limit of 64 KiB", "-b")
    path.unlink()
    path.mkdir()
    bench.refuses(1, "cannot read", "-b")
    path.rmdir()
    os.mkfifo(path)
    bench.refuses(2, "-d takes", "-d", "never")
