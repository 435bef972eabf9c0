"""The rule for skips. Each test runs pytest on a made-up test, with the conftest.py of the live or the guest tests."""
import os
import re
import subprocess
import sys

import pytest

from harness import SOURCE
from needs import PROBES, allowed_skips

START = """
import pytest
from needs import PROBES, needs
PROBES.update(present=lambda: True, absent=lambda: False)
"""


@pytest.fixture
def outcome(tmp_path):
    """Returns pytest's word for what became of the one test in `text`. `allowed` is the text of the list of skips."""
    def run(text, allowed=None, suite="live"):
        env = {name: value for name, value in os.environ.items() if name != "PTOP_ALLOWED_SKIPS"}
        env.update(PYTHONPATH=str(SOURCE / "tests" / suite), PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
        if allowed is not None:
            (tmp_path / "allowed").write_text(allowed)
            env["PTOP_ALLOWED_SKIPS"] = str(tmp_path / "allowed")
        (tmp_path / "test_it.py").write_text(START + text)
        done = subprocess.run([sys.executable, "-B", "-m", "pytest", "-q", "-p", "conftest", "test_it.py"], cwd=tmp_path, env=env,
                              capture_output=True, text=True)
        [word] = re.findall(r"^1 (\w+) in ", done.stdout, re.M)
        assert (done.returncode == 0) == (word in ("passed", "skipped")), done.stdout
        return word
    return run


@pytest.mark.parametrize("text, word", [
    ("def test(): pytest.skip('needs absent')", "failed"),
    ("def test(): pytest.importorskip('no_such_module')", "failed"),
    ("def test(): pytest.xfail()", "failed"),
    ("@pytest.mark.xfail\ndef test(): assert False", "failed"),
    ("@pytest.mark.skipif(True, reason='')\ndef test(): pass", "error"),
    ("@pytest.mark.parametrize('case', [])\ndef test(case): pass", "error"),
    ("@pytest.fixture\ndef it(): pytest.skip()\ndef test(it): pass", "error"),
    ("pytest.skip(allow_module_level=True)", "error"),
], ids=["skip", "importorskip", "xfail", "xfail mark", "skipif", "no parameters", "in a fixture", "a whole file"])
def test_any_other_skip_fails(outcome, text, word):
    assert outcome(text) == word


def test_the_guest_tests_have_the_same_rule(outcome):
    assert outcome("def test(): pytest.skip()", suite="guest") == "failed"
    assert outcome("def test(): needs('absent')", allowed="", suite="guest") == "failed"


@pytest.mark.parametrize("allowed, word", [
    (None, "skipped"), ("other: a reason\nabsent: a reason\n", "skipped"),
    ("", "failed"), ("# absent: a reason\nabsent too: a reason\n", "failed"), ("absent:\n", "failed"),
], ids=["no list", "listed", "empty list", "not listed", "no reason"])
def test_a_missing_feature_skips_unless_a_list_leaves_it_out(outcome, allowed, word):
    assert outcome("def test(): needs('present', 'absent')", allowed) == word


def test_the_mark_skips_as_the_call_does(outcome):
    text = "@pytest.mark.needs('absent')\ndef test(): pass"
    assert (outcome(text), outcome(text, allowed="")) == ("skipped", "error")


def test_a_test_runs_if_nothing_is_missing(outcome):
    assert outcome("def test(): needs('present')", allowed="") == "passed"


def test_a_name_without_a_probe_fails(outcome):
    assert outcome("def test(): needs('absent', 'misspelt')") == "failed"


@pytest.mark.needs("cc")
def test_a_workload_that_does_not_compile_fails_and_a_missing_linker_skips(outcome):
    text = "PROBES['cc -fuse-ld=lld'] = lambda: {}\ndef test(bench): bench.build('split', '-fuse-ld=lld', '-Dmain=(')"
    assert (outcome(text.format(True)), outcome(text.format(False))) == ("failed", "skipped")


def test_each_line_of_the_list_of_ci_has_a_probe_and_a_reason():
    path = SOURCE / ".ci/allowed-skips"
    names = allowed_skips(path)
    assert len(names) == len(re.findall(r"^[^#\n]", path.read_text(), re.M))
    assert set(names) - PROBES.keys() == {"micromamba", "the public recordings"}  # steps of .ci/run
