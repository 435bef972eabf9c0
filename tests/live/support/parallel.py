"""A pytest plugin that decides which tests may run at the same time under pytest-xdist.

A test runs alone, unless it has the mark "parallel" or does not use the fixture `t`, and so measures nothing. The mark "alone"
overrides both.
"""
import fcntl
import sys

import pytest

from harness import locked

FOLDER = pytest.StashKey()


def install(config, folder):
    """All workers must be given the same folder."""
    config.stash[FOLDER] = folder
    config.pluginmanager.register(sys.modules[__name__])
    config.addinivalue_line("markers", "parallel: its results do not depend on what else the machine runs")
    config.addinivalue_line("markers", "alone: no other test may run at the same time")


def is_parallel(item):
    if item.get_closest_marker("alone"):
        return False
    return bool(item.get_closest_marker("parallel")) or "t" not in item.fixturenames


def pytest_collection_modifyitems(config, items):
    """The parallel tests come first, as each of the others makes all workers but one wait."""
    if hasattr(config, "workerinput"):
        items.sort(key=lambda item: not is_parallel(item))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    """The wait for the lock counts neither in a test's duration nor against its time limit."""
    with locked(item.config.stash[FOLDER], fcntl.LOCK_SH if is_parallel(item) else fcntl.LOCK_EX):
        yield
