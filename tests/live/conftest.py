"""Fixtures: a scratch folder with the real ptop, workloads built on demand, and processes that end with the test."""
import contextlib
import os
import re
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parent / "support"))
pytest.register_assert_rewrite("harness", "screen", "fake_pmu")

from harness import PTOP, Bench, need_library  # noqa: E402
from screen import Screen  # noqa: E402

CAP_SYS_ADMIN, CAP_BPF = 21, 39


def pytest_configure(config):
    config.addinivalue_line("markers", "built_with(*libraries): skip if ptop was configured without one of them")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("built_with"):
        for name in marker.args:
            need_library(name)


@pytest.fixture(scope="session")
def programs():
    """A folder that an unprivileged user can reach too."""
    with tempfile.TemporaryDirectory(prefix="ptop-programs-") as name:
        os.chmod(name, 0o755)
        shutil.copy(PTOP, Path(name) / "ptop")
        yield Path(name)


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


@pytest.fixture(scope="session")
def may_measure(programs):
    with contextlib.ExitStack() as cleanup:
        Bench(programs, cleanup).need_to_measure()


@pytest.fixture
def t(may_measure, bench):
    return bench


@pytest.fixture
def root(t):
    if os.geteuid():
        pytest.skip("needs root")
    return t


@pytest.fixture
def bpf(root):
    """Asks the machine, as a ptop whose programs do not load must fail."""
    need_library("libbpf")
    capabilities = int(re.search(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())[1], 16)
    if not Path("/sys/kernel/btf/vmlinux").exists() or not capabilities & (1 << CAP_SYS_ADMIN | 1 << CAP_BPF):
        pytest.skip("needs a kernel with BTF, and the right to load BPF")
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
    t.need("tmux")
    return lambda *arguments, **options: Screen(t, *arguments, **options)
