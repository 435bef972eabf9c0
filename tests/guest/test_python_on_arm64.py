"""Python by name on arm64: Debian's, and each in a folder arm64-python-VERSION of PTOP_RUNTIMES."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import WORKLOADS, Folded
from installed import installed

PREFIXES = {"system": None, **{name: Path(path) for name, path in installed("arm64-python-*").items()}}
UNUSED = shutil.ignore_patterns("test", "site-packages", "idlelib", "ensurepip", "config-*", "sitecustomize.py", "*.opt-?.pyc")
START = "ready() {{ rm -f /tmp/ready; python/bin/python3 script.py {} 999 ./extension.so >/tmp/ready & until [ -s /tmp/ready ]; do sleep 0.1; done; }}"


def attached(mode, flags, user=""):
    """The guest's clock counts instructions, so ptop takes long to start, and its first samples have no frames."""
    script = f"{START.format(mode)}; ready; sleep 0.5; ptop {flags} --no-metrics -d 0.5 -p $!; kill $!; rm /tmp/ready"
    return f"as_user '{script}'" if user else script


@pytest.fixture(scope="module", params=PREFIXES)
def ran(request, boot, payload):
    prefix, copy = PREFIXES[request.param] or Path(os.environ["GUEST_DIR"]) / "cache/sysroot/usr", payload / "python"
    library = next(prefix.glob("lib/python3.*/os.py")).parent.resolve()
    shutil.copytree(library, copy / "lib" / library.name, ignore=UNUSED, ignore_dangling_symlinks=True)
    for path in prefix / "bin/python3", *prefix.glob("lib/libffi.so.?"):
        (copy / path.parent.name).mkdir(exist_ok=True)
        shutil.copy(path, copy / path.parent.name)
    shutil.copy(WORKLOADS / "script.py", payload)
    subprocess.run(["aarch64-linux-gnu-gcc", "-O2", "-g", "-shared", "-fPIC", WORKLOADS / "extension.c", "-o", payload / "extension.so"], check=True)
    steps = boot(split=attached("split", "--format json -e cycles -F 1999"),
                 mixed=attached("mixed", "--format folded -g -e cycles -F 499"),
                 resumes=attached("resumes", "--format folded -g -e cpu-clock -F 499"),
                 waits=attached("contends", "--format json -e off-cpu -s wait,symbol"),
                 allow="echo 2 >/proc/sys/kernel/perf_event_paranoid",
                 user=attached("split", "--format json -e cycles -F 199", user=True))
    shutil.rmtree(copy)
    return steps


def shares(snapshot):
    found = [snapshot.share(symbol=name, dso="[python]") for name in ("Shop.sixty", "split.<locals>.thirty", "ten")]
    assert sum(found) > 50, snapshot
    return [100 * share / sum(found) for share in found]


def test_a_hardware_event_has_the_python_function(ran):
    assert shares(ran["split"].snapshot) == pytest.approx([60, 30, 10], abs=8)


def test_an_ordinary_user_has_the_python_function(ran):
    assert shares(ran["user"].snapshot) == pytest.approx([60, 30, 10], abs=25)


def test_python_and_c_are_in_their_true_order(ran):
    stacks = Folded(ran["mixed"].stdout.strip())
    inner = [frames for frames, _ in stacks if "inner" in frames]
    assert inner and all(frames.index("mixed.<locals>.outer") < frames.index("between") < frames.index("inner") for frames in inner), inner
    assert stacks.share("<module>", "mixed", "repeat") > 75 and stacks.share("[incomplete]") < 25


def test_generators_and_coroutines_are_below_what_resumes_them(ran):
    stacks = Folded(ran["resumes"].stdout.strip())
    assert min(stacks.share("repeat", "consume", "relay", "produce"), stacks.share("repeat", "drive", "handle", "fetch")) > 15


def test_waiting_for_the_gil_is_called_that(ran):
    assert all(ran["waits"].snapshot.share(wait="gil", symbol=name) > 2 for name in ("inner", "in_a", "in_b")), ran["waits"].snapshot
