"""Measures what profilers cost a running program. For each line of input, that does a fixed job and prints the seconds it took.

The jobs are chains of dependent instructions, as the speed of other code swings by a third with what else its core runs.
"""
import subprocess
import sys
import time
from statistics import median, quantiles

from terminal import head, line

AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
TURNS = 15


def ptop_runs(ptop, pid):
    batch = (ptop, "-d", 60, "-p", pid, "--format")
    return {"`ptop`": (*batch, "json"), "`ptop -g`": (*batch, "folded", "-g"),
            "`ptop`, by a user": (*AS_NOBODY, *batch, "json"), "`ptop -g`, by a user": (*AS_NOBODY, *batch, "folded", "-g")}


class Running:
    def __init__(self, command):
        self.process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is not None:
            sys.exit(f"{self.process.args} has ended")
        self.process.terminate()
        self.process.wait()

    def cpu_seconds(self):
        return time.clock_gettime((~self.process.pid << 3) | 2)


def time_job(job):
    job.stdin.write(b"\n" * 5)
    job.stdin.flush()
    return median(float(job.stdout.readline()) for _ in range(5))


def steady_cpu(job, command):
    """In ms a second, once the profiler has read its symbols."""
    def work(seconds):
        began = time.monotonic()
        while time.monotonic() < began + seconds:
            time_job(job)
        return time.monotonic() - began

    with Running(command) as profiler:
        work(2)
        before = profiler.cpu_seconds()
        seconds = work(2)
        return 1000 * (profiler.cpu_seconds() - before) / seconds


def measure(title, job, profilers):
    """Each turn under a profiler lies between two without, as the speed of a machine drifts."""
    head(title, "Profiler", "CPU, ms a second", "Slowdown", "Quartiles")
    for name, command in {**profilers, "None: the noise": ("sleep", 60)}.items():
        slowdowns, before = [], time_job(job)
        for _ in range(TURNS):
            with Running(command):
                time.sleep(0.3)
                time_job(job)
                watched = time_job(job)
            after = time_job(job)
            slowdowns.append(100 * (2 * watched / (before + after) - 1))
            before = after
        low, middle, high = quantiles(slowdowns)
        line(name, f"{steady_cpu(job, command):.1f}", f"{middle:.1f}%", f"{low:.1f} to {high:.1f}")
