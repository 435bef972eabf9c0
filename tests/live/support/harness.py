"""Builds workloads, runs ptop on them, and reads its snapshots."""
import contextlib
import fcntl
import hashlib
import json
import math
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from needs import needs, needs_compiler, needs_library

SOURCE = Path(__file__).resolve().parents[3]
WORKLOADS = SOURCE / "tests/workloads"
CLOCK = ("-e", "cpu-clock", "-F", 3989)
PERF_RECORD = ("perf", "record", "-N", "--no-bpf-event")  # its thread for BPF events takes up to a second to end
NOBODY = 65534
FOREVER = 60
FAULTS = 50_000  # that the workload "faults" takes
PATIENCE = 30

# The optional library that each format needs, and what each workload needs of the machine.
FORMATS = {"json": "Jansson", "pprof": "protobuf-c"}
WORKLOAD_NEEDS = {"assembly": ["x86-64"], "bare": ["32-bit programs"], "deny": ["seccomp"],
                  "runtime": ["x86-64 or arm64", "executable memory"]}


def words(arguments):
    return [str(argument) for argument in arguments]


def as_user(uid):
    return ("setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups")


AS_NOBODY = as_user(NOBODY)


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, what() if callable(what) else what
        time.sleep(0.02)
    return result


@contextlib.contextmanager
def locked(folder, kind=fcntl.LOCK_EX):
    """Makes the folder if it is missing, and locks it against the other workers of pytest-xdist."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, kind)
        yield
    finally:
        os.close(descriptor)


def margin(percent, samples):
    """Five standard errors, and three points for the calls and loops around what is measured."""
    return 500 * math.sqrt(percent / 100 * (1 - percent / 100) / samples) + 3


def go(t, *arguments):
    needs("go")
    t.env.update(GOCACHE=str(t.programs / "go"), GOPROXY="off", GOTOOLCHAIN="local", GOFLAGS="-mod=mod")
    return t.sh("go", *arguments).decode()


class Snapshot(dict):
    def rows(self, **labels):
        return [row for row in self["rows"] if labels.items() <= row.items()]

    def row(self, **labels):
        [row] = self.rows(**labels)
        return row

    def share(self, **labels):
        return sum(row["percent"] for row in self.rows(**labels))

    def seconds(self, **labels):
        return sum(row["counts"]["cpu-clock"] for row in self.rows(**labels)) / 1e9

    def event_names(self):
        return [event["name"] for event in self["events"]]

    def notice(self, code):
        return " ".join(notice["text"] for notice in self["notices"] if notice["code"] == code)

    def assert_split(self, dso="split"):
        shares = [self.share(symbol=name, dso=dso) for name in ("sixty", "thirty", "ten")]
        assert sum(shares) > 0, self
        assert [100 * share / sum(shares) for share in shares] == pytest.approx([60, 30, 10], abs=8)


class Folded(list):
    """(frames, weight) for each line."""

    def __init__(self, text):
        super().__init__((stack.split(";"), int(weight)) for stack, weight in (line.rsplit(" ", 1) for line in text.splitlines()))

    def weight(self, *chain):
        """Of the stacks in which each of these calls the next. An ellipsis stands for any one frame."""
        def holds(frames):
            return any(all(want in (..., frame) for want, frame in zip(chain, frames[at:]))
                       for at in range(len(frames) - len(chain) + 1))
        return sum(weight for frames, weight in self if holds(frames))

    def weight_through(self, *frames):
        """Of the stacks that have these frames in this order, with any others in between."""
        def holds(stack):
            rest = iter(stack)
            return all(frame in rest for frame in frames)
        return sum(weight for stack, weight in self if holds(stack))

    def share(self, *chain):
        return 100 * self.weight(*chain) / self.weight()

    def only(self, function):
        """The stacks that have this function."""
        kept = Folded("")
        kept.extend((frames, weight) for frames, weight in self if function in frames)
        return kept


class Bench:
    def __init__(self, programs, cleanup):
        self.programs, self.cleanup = programs, cleanup
        self.ptop = programs / "ptop"
        self.dir = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="ptop-test-")))
        self.dir.chmod(0o777)
        self.env = {**os.environ, "HOME": str(self.dir), "LC_ALL": "C.UTF-8", "TERM": "xterm"}
        for name in "NO_COLOR", "TMUX", "XDG_CONFIG_HOME", "DEBUGINFOD_URLS", "SYSFS_PATH", "PERF_CPUID":
            self.env.pop(name, None)
        self.user = ()  # what runs ptop and the workloads
        self.preload = ()

    def drop_privileges(self):
        needs("perf_event_paranoid=2")
        if not os.geteuid():
            needs("setpriv")
            self.user = AS_NOBODY

    def forbid_bpf(self):
        """Root keeps the right to sample whole CPUs."""
        needs("root", "CAP_PERFMON")
        self.preload = ("setpriv", "--bounding-set=-bpf,-sys_admin")

    def own_pid_namespace(self):
        needs("pid namespaces")
        return "unshare", "--fork", "--pid", "--mount-proc"

    def pretend_old_kernel(self):
        shim = self.build("linux_5_4", "-shared", "-fPIC", "-ldl")
        self.preload = ("env", f"LD_PRELOAD={shim}", "ASAN_OPTIONS=verify_asan_link_order=0")

    def sh(self, *command):
        return subprocess.run(words(command), cwd=self.dir, env=self.env, check=True, stdout=subprocess.PIPE).stdout

    def build(self, name, *flags, compiler=None):
        """The program is shared between tests: change only a copy."""
        [source] = WORKLOADS.glob(f"{name}.c*")
        program = self.programs / hashlib.sha1(repr((compiler, flags)).encode()).hexdigest()[:8] / name
        compiler = compiler or ("cc" if source.suffix == ".c" else "c++")
        needs_compiler(compiler, *flags)
        needs(*WORKLOAD_NEEDS.get(name, ()))
        with locked(program.parent):
            if not program.exists():
                done = subprocess.run(words([compiler, "-O2", "-g", "-pthread", source, *flags, "-o", program]),
                                      capture_output=True, text=True)
                assert done.returncode == 0, done.stderr
        return program

    def copy(self, program, name=None):
        return Path(shutil.copy(program, self.dir / (name or program.name)))

    def spawn(self, *command, **options):
        process = subprocess.Popen(words([*self.user, *command]), cwd=self.dir, env=self.env, start_new_session=True,
                                   stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, **options)
        self.cleanup.enter_context(process)
        self.cleanup.callback(self._end, process)
        return process

    @staticmethod
    def _end(process):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    def start(self, *command):
        """Returns once the workload says that it is ready."""
        process = self.spawn(*command)
        assert process.stdout.readline() == b"ready\n"
        return process

    def command(self, *arguments):
        """ptop with these arguments. Where it may sample processes that the test has not started, it reads no one's memory."""
        given = words(arguments)
        options = {word[:2] if word[:2] in ("-p", "-t", "-G", "-i") else word for word in given[:given.index("--") if "--" in given else None]}
        has_target = "--" in given or options & {"-p", "--pid", "-t", "--tid", "-G", "--cgroup", "-i", "--input"}
        return [self.ptop, *["--no-runtimes"] * bool(options & {"-a", "--all-cpus", "-u", "--uid"} or not has_target), *given]

    def spawn_ptop(self, *arguments, under=()):
        """Skips the test if it asks for what this ptop was built without, unless it writes --option=value."""
        for option, value in zip(arguments, arguments[1:]):
            if option == "--format" and value.lower() in FORMATS:
                needs_library(FORMATS[value.lower()])
            if option == "--annotate":
                needs_library("a disassembler")
        return self.spawn(*under, *self.preload, *self.command(*arguments), stderr=subprocess.PIPE)

    def stream(self, *arguments):
        """ptop printing one snapshot after another; returns once the first has shown that it is sampling."""
        process = self.spawn_ptop("--format", "json", "-n", 0, *arguments)
        assert process.stdout.readline(), process.stderr.read()
        return process

    @staticmethod
    def finish(stream):
        stream.send_signal(signal.SIGINT)
        snapshots = [Snapshot(json.loads(line)) for line in stream.stdout]
        assert stream.wait(PATIENCE) == 0, stream.stderr.read()
        return snapshots

    def run(self, *arguments, under=()):
        process = self.spawn_ptop(*arguments, under=under)
        out, err = process.communicate(timeout=2 * PATIENCE)
        return subprocess.CompletedProcess(arguments, process.returncode, out.decode(), err.decode())

    def output(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def snapshots(self, *arguments, **options):
        return [Snapshot(json.loads(line)) for line in self.output("--format", "json", *arguments, **options).splitlines()]

    def snapshot(self, *arguments, **options):
        [snapshot] = self.snapshots(*arguments, **options)
        return snapshot

    def folded(self, *arguments, **options):
        return Folded(self.output("--format", "folded", *arguments, **options))

    def refuses(self, status, cause, *arguments, **options):
        done = self.run(*arguments, **options)
        assert (done.returncode, cause in done.stderr) == (status, True), done.stderr
