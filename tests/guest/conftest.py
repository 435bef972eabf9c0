"""Runs commands on an arm64 kernel with an emulated PMU. `make check-guest` builds what it needs and sets GUEST_DIR."""
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "live/support"))
pytest.register_assert_rewrite("harness")

from harness import WORKLOADS, Snapshot  # noqa: E402
from needs import install, needs  # noqa: E402

# What the steps can call. `stream` returns once ptop is sampling. `until_line` waits until any snapshot so far matches: a notice
# may be in one alone, and ptop prints several at once when it has waited for names.
PRELUDE = r"""
dmesg -n 1
as_user() { su user -c "$*"; }
set_cpu() { echo "$2" >"/sys/devices/system/cpu/cpu$1/online"; }
until_line() {
	for _ in $(seq 600); do grep -q "$1" /tmp/stream && return; sleep 0.1; done
	{ echo "no snapshot has '$1'"; ps -T; tail -n 2 /tmp/stream; } >&2
	kill -KILL "$(cat /tmp/pid)"
	exit 1
}
stream() {
	rm -f /tmp/stream /tmp/pid
	${STREAM_AS:-sh -c} "echo \$\$ >/tmp/pid; exec ptop --format json -n 0 -d 0.5 $* >/tmp/stream" &
	until [ -s /tmp/stream ]; do sleep 0.1; done
}
finish() { kill "$(cat /tmp/pid)"; wait; cat /tmp/stream; }
step() {
	(eval "$2") >/tmp/out 2>/tmp/err
	echo "@@step $1 $?"; cat /tmp/out; echo; echo "@@stderr"; cat /tmp/err
}
"""


def pytest_configure(config):
    install(config)


class Step:
    def __init__(self, status, stdout, stderr):
        self.status, self.stdout, self.stderr = int(status), stdout, stderr

    @property
    def snapshots(self):
        assert self.status == 0, self.stderr
        return [Snapshot(json.loads(line)) for line in self.stdout.splitlines() if line.startswith("{")]

    @property
    def snapshot(self):
        [snapshot] = self.snapshots
        return snapshot


@pytest.fixture(scope="session")
def payload(tmp_path_factory):
    """The folder of the programs that the guest gets."""
    return tmp_path_factory.mktemp("payload")


@pytest.fixture(scope="session")
def boot(payload):
    """boot(cpus, kernel_arguments, name=command, ...) runs the commands in turn, and gives a Step for each name."""
    needs("the guest of make check-guest")
    folder = Path(os.environ["GUEST_DIR"])
    for program in "ptop", "tests/unit/events/test_event":
        shutil.copy(folder / "build" / program, payload)
    for name in "callers", "exact", "hasher", "hog", "stubs", "waiter":
        subprocess.run(["aarch64-linux-gnu-gcc", "-O2", "-g", "-fno-builtin", WORKLOADS / f"{name}.c", "-o", payload / name], check=True)

    def run(cpus=1, kernel_arguments="", **steps):
        script = PRELUDE + "".join(f"step {name} {shlex.quote(command)}\n" for name, command in steps.items())
        env = {**os.environ, "PAYLOAD": str(payload), "SMP": str(cpus), "APPEND": kernel_arguments, "TIMEOUT": "240"}
        done = subprocess.run([HERE / "machine", folder / "cache", "run", script], env=env, stdout=subprocess.PIPE, text=True)
        assert done.returncode == 0, done.stdout[-2000:]
        found = re.findall(r"^@@step (\w+) (\d+)\n(.*?)^@@stderr\n(.*?)(?=^@@step |\Z)", done.stdout, re.M | re.S)
        return {name: Step(*rest) for name, *rest in found}
    return run
