#!/usr/bin/env python3
"""What a live profiler costs on an 80x24 terminal.

usage: cost.py NAME PROFILER [ARG...]

Runs it three times for eight seconds, and prints the medians of: the time until NAME is first drawn, its peak
resident memory, and the CPU time that it uses from the third second on.
"""
import fcntl
import os
import pty
import re
import select
import statistics
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

RUNS, WARM_UP, MEASURED = 3, 3, 5


def measure(name, command):
    master, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    began = time.monotonic()
    process = subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal, start_new_session=True,
                               env={**os.environ, "TERM": "xterm", "LC_ALL": "C.UTF-8"},
                               preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    os.close(terminal)
    drawn, first = b"", None

    def cpu_seconds_at(until):
        nonlocal drawn, first
        while (left := began + until - time.monotonic()) > 0:
            if select.select([master], [], [], left)[0]:
                drawn = drawn[-64:] + os.read(master, 1 << 16)
                if first is None and name.encode() in drawn:
                    first = time.monotonic() - began
        return time.clock_gettime((~process.pid << 3) | 2)  # the process's CPU clock, of all its threads

    try:
        warm = cpu_seconds_at(WARM_UP)
        used = cpu_seconds_at(WARM_UP + MEASURED) - warm
        peak = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])
    finally:
        process.kill()
        process.wait()
        os.close(master)
    if first is None:
        sys.exit(f"{name} was never drawn")
    return first, peak / 1024, 1000 * used / MEASURED


if len(sys.argv) < 3:
    sys.exit(__doc__)
runs = [measure(sys.argv[1], sys.argv[2:]) for _ in range(RUNS)]
print("first frame %.2f s, peak %.1f MB, CPU %.1f ms/s" % tuple(statistics.median(figure) for figure in zip(*runs)))
