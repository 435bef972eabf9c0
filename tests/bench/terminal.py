"""What the benchmarks share: a profiler on a terminal of its own, the workloads that it is measured on, and tables."""
import contextlib
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent.parent / "workloads"


def head(title, *columns):
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def line(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def read(path):
    """Empty if the process has gone."""
    try:
        return Path(path).read_text()
    except OSError:
        return ""


def build(folder, name, *flags):
    program = Path(folder) / "".join([name, *(re.sub(r"\D", "", flag) for flag in flags if flag.startswith("-D"))])
    if not program.exists():
        subprocess.run(["cc", "-O2", "-pthread", *flags, WORKLOADS / f"{name}.c", "-o", program], check=True)
    return program


@contextlib.contextmanager
def started(*command):
    """A workload, once it has said that it is ready."""
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()


class Terminal:
    """160 columns by 40 lines. Times count from the start of the profiler."""

    def __init__(self, *command, awaited=None):
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 160, 0, 0))
        self.awaited, self.first, self.last, self.tail = awaited, None, None, b""
        self.began = time.monotonic()
        self.process = subprocess.Popen(
            ["prlimit", f"--as={8 << 30}", *map(str, command)], stdin=slave, stdout=slave, stderr=slave,
            start_new_session=True, env={**os.environ, "TERM": "xterm", "LC_ALL": "C.UTF-8"},
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)

    def now(self):
        return time.monotonic() - self.began

    def watch(self, until):
        while (left := until - self.now()) > 0:
            if select.select([self.master], [], [], left)[0]:
                try:
                    self.tail = self.tail[-32768:] + os.read(self.master, 1 << 16)
                except OSError:
                    raise SystemExit(f"{self.process.args} has ended: {self.tail[-500:]}") from None
                self.last = self.now()
                if self.first is None and self.awaited and self.awaited.encode() in self.tail:
                    self.first = self.last

    def press(self, key, within=0.4):
        """Seconds until the screen begins to change, and until it has stopped."""
        pressed, self.last = self.now(), None
        os.write(self.master, key.encode())
        select.select([self.master], [], [], within)
        reacted = self.now()
        self.watch(pressed + 0.4)
        while self.last is None and self.now() < pressed + within:
            self.watch(self.now() + 0.1)
        if self.last is None:
            raise SystemExit(f"{key!r} changed nothing")
        return reacted - pressed, self.last - pressed

    def family(self):
        """The process and, of ptop, its helpers."""
        stats = {int(pid): read(f"/proc/{pid}/stat").rpartition(")")[2].split() for pid in os.listdir("/proc") if pid.isdigit()}

        def children(parent):
            return sorted(pid for pid, fields in stats.items() if fields[1:2] == [str(parent)])

        spawners = [pid for pid in children(self.process.pid) if read(f"/proc/{pid}/comm") == "ptop-spawner\n"]
        return [self.process.pid, *spawners, *(helper for pid in spawners for helper in children(pid))]

    def cpu_seconds(self):
        """Of all threads, with the helpers that run and those that have ended."""
        def own(pid):
            try:
                return time.clock_gettime((~pid << 3) | 2)
            except OSError:
                return 0

        family = self.family()
        ticks = sum(map(int, read(f"/proc/{family[1]}/stat").rpartition(")")[2].split()[13:15])) if family[1:] else 0
        return sum(map(own, family)) + ticks / os.sysconf("SC_CLK_TCK")

    def cpu_ms_per_second(self, since, until):
        self.watch(since)
        before = self.cpu_seconds()
        self.watch(until)
        return 1000 * (self.cpu_seconds() - before) / (until - since)

    def megabytes(self, kind="VmHWM"):
        """Helpers count with their anonymous memory, as they share the rest with ptop."""
        return sum(int(size) for pid in self.family()
                   for size in re.findall(rf"{kind if pid == self.process.pid else 'RssAnon'}:\s+(\d+)", read(f"/proc/{pid}/status"))) / 1024

    def ring_megabytes(self):
        rings = re.findall(r"perf_event\]\n.*?^Rss: +(\d+)", read(f"/proc/{self.process.pid}/smaps"), re.M | re.S)
        return sum(map(int, rings)) / 1024

    def descriptors(self):
        return sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in self.family() if read(f"/proc/{pid}/comm") not in ("", "ptop-parser\n"))
