"""Which tests may run at the same time. Each asks for the lock as another worker would."""
import contextlib
import fcntl

import pytest

from harness import locked
from parallel import FOLDER


@pytest.fixture
def may_start(pytestconfig):
    """Whether a parallel test could start now, and whether one that runs alone could."""
    def is_free(kind):
        with contextlib.suppress(BlockingIOError), locked(pytestconfig.stash[FOLDER], kind | fcntl.LOCK_NB):
            return True
        return False
    return lambda: (is_free(fcntl.LOCK_SH), is_free(fcntl.LOCK_EX))


def test_a_test_that_measures_runs_alone(t, may_start):
    assert may_start() == (False, False)


@pytest.mark.parallel
def test_the_mark_lets_only_parallel_tests_run_beside_it(t, may_start):
    assert may_start() == (True, False)


def test_a_test_that_measures_nothing_needs_no_mark(bench, may_start):
    assert may_start() == (True, False)


@pytest.mark.parallel
@pytest.mark.alone
def test_alone_overrides_both(bench, may_start):
    assert may_start() == (False, False)
