"""Fixtures: a scratch folder with the real ptop, workloads built on demand, and processes that end with the test."""
import contextlib
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parent / "support"))
pytest.register_assert_rewrite("harness", "screen", "fake_pmu", "simulated_pmu")

import parallel  # noqa: E402
from harness import Bench, locked  # noqa: E402
from needs import PTOP, install, needs, needs_library  # noqa: E402
from screen import Screen  # noqa: E402

PROGRAMS = pytest.StashKey()


def make_programs_folder(config):
    folder = tempfile.TemporaryDirectory(prefix="ptop-programs-")
    config.add_cleanup(folder.cleanup)
    os.chmod(folder.name, 0o755)
    return folder.name


def pytest_configure(config):
    install(config)
    is_worker = hasattr(config, "workerinput")
    config.stash[PROGRAMS] = Path(config.workerinput["programs"] if is_worker else make_programs_folder(config))
    parallel.install(config, config.stash[PROGRAMS] / "running")


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    """The workers of pytest-xdist share what they build."""
    node.workerinput["programs"] = str(node.config.stash[PROGRAMS])


@pytest.fixture(scope="session")
def programs(pytestconfig):
    """A folder that an unprivileged user can reach too."""
    folder = pytestconfig.stash[PROGRAMS]
    with locked(folder):
        if not (folder / "ptop").exists():
            shutil.copy(PTOP, folder / "ptop")
    return folder


@pytest.fixture(autouse=True)
def a_hang_is_a_failure():
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test hangs"))
    signal.alarm(120)
    yield
    signal.alarm(0)


@pytest.fixture
def bench(programs):
    """For tests that measure nothing."""
    with contextlib.ExitStack() as cleanup:
        yield Bench(programs, cleanup)


@pytest.fixture
def t(bench):
    needs("perf events")
    return bench


@pytest.fixture
def root(t):
    needs("root")
    return t


@pytest.fixture
def bpf(root):
    needs_library("libbpf")
    needs("BTF", "CAP_BPF")
    return root


@pytest.fixture(params=["as it is", "unprivileged", "Linux 5.4"])
def any_way(t, request):
    """Each way in which ptop reaches its target: whole CPUs, attached to threads, and without newer kernel features."""
    if request.param == "unprivileged":
        t.drop_privileges()
    if request.param == "Linux 5.4":
        t.pretend_old_kernel()
    return t


@pytest.fixture
def open_screen(t):
    needs("tmux")
    return lambda *arguments, **options: Screen(t, *arguments, **options)
