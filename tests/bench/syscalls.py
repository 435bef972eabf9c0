"""What it costs to count system calls, beside strace and perf trace, and to follow waits.

Each turn under a profiler lies between two without, and the profilers take turns, as the speed of a machine drifts.
"""
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from statistics import median, quantiles

from terminal import build, head, line

TURNS = 9
GOAL = 20
WRITES = 1_000_000
PEER_WRITES = 40_000
HAND_OFFS = 100_000

# The first two are nanoseconds for each call or hand-off.
Run = namedtuple("Run", "clock_ns cpu_ns profiler_ms output")


def run(*command):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=err)
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        own_seconds = time.clock_gettime((~process.pid << 3) | 2)  # of all its threads, but not of its children
        status = process.wait()
        out.seek(0)
        err.seek(0)
        output, errors = out.read(), err.read()
    if status or not (figures := re.search(r"each: (\S+) (\S+)", errors)):
        sys.exit(f"{command[0]} failed: {errors}")
    return Run(*map(float, figures.groups()), 1000 * own_seconds, output or errors)


def run_beside(profiler, workload):
    """The profiler's target only waits, and the workload is another task."""
    with subprocess.Popen([*map(str, profiler), "sh", "-c", "echo ready >&2; exec cat"],
                          stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        if b"ready\n" not in process.stderr:
            sys.exit(f"{profiler[0]} failed")
        result = run(*workload)
        process.communicate()
    return result


def added(workload, ways):
    """Returns the workload's own time, and each way's runs with only the time that they add."""
    plain, runs = [run(*workload)], {name: [] for name in ways}
    for _ in range(TURNS):
        for name, way in ways.items():
            watched = way()
            plain.append(run(*workload))
            before, after = plain[-2:]
            runs[name].append(watched._replace(clock_ns=watched.clock_ns - (before.clock_ns + after.clock_ns) / 2,
                                               cpu_ns=watched.cpu_ns - (before.cpu_ns + after.cpu_ns) / 2))
    return middle(plain).clock_ns, runs


def middle(runs):
    return Run(*(median(figures) for figures in list(zip(*runs))[:3]), None)


def ptop_writes(output):
    return sum(row["timing"]["count"] for row in json.loads(output)["rows"] if row["syscall"] == "write")


def number_in(pattern):
    return lambda output: sum(map(int, re.findall(pattern, output, re.M)))


def works(*profiler):
    return shutil.which(profiler[0]) and not subprocess.run([*map(str, profiler), "true"], capture_output=True).returncode


def syscalls(ptop, folder):
    program = build(folder, "call_cost")
    workload = (program, "write", WRITES // 5)
    ours, strace = "`ptop -s syscall`", "`strace -c -f`"
    profilers = {ours: ((ptop, "--format", "json", "-s", "syscall", "--"), WRITES, ptop_writes),
                 strace: (("strace", "-c", "-f"), PEER_WRITES, number_in(r"^ *\S+ +\S+ +\d+ +(\d+) +write$")),
                 "`perf trace -s`": (("perf", "trace", "-s", "--"), PEER_WRITES, number_in(r"^ +write +(\d+)"))}
    missing = [name for name, (command, _, _) in profilers.items() if name != ours and not works(*command)]
    ways = {}
    for name, (command, count, _) in profilers.items():
        if name not in missing:
            ways[name, "target"] = lambda command=command, count=count: run(*command, program, "write", count)
            ways[name, "other"] = lambda command=command: run_beside(command, workload)
    plain_ns, runs = added(workload, ways)

    head(f"A write to /dev/null, which takes {plain_ns:.0f} ns", "Profiler", "Added, ns a call", "Quartiles", "In the target's CPU time",
         "strace adds, times that", "Calls counted, at worst", "Added for other tasks, ns", "Calls", "Profiler's CPU, ms")
    for name, (_, count, writes_in) in profilers.items():
        if name in missing:
            line(name, "skipped: it is missing or does not work here", *[""] * 7)
            continue
        target = middle(runs[name, "target"])
        ratio = "unknown" if strace in missing else f"{middle(runs[strace, 'target']).clock_ns / target.clock_ns:.1f}"
        made = count + 1  # the workload also writes its figures
        worst = max((writes_in(turn.output) for turn in runs[name, "target"]), key=lambda counted: abs(counted - made))
        low, _, high = quantiles(turn.clock_ns for turn in runs[name, "target"])
        line(name, f"{target.clock_ns:,.0f}", f"{low:,.0f} to {high:,.0f}", f"{target.cpu_ns:,.0f}",
             ratio + f" (goal: {GOAL})" * (name == ours),
             "exact" if worst == made else f"{worst:,} of {made:,}", f"{middle(runs[name, 'other']).clock_ns:.0f}",
             f"{count:,}", f"{target.profiler_ms:,.0f}")
        if name == ours and worst != made:
            sys.exit("ptop's count is not exact")


def waits(ptop, folder):
    """Both threads share a CPU, as waking an idle one takes far longer than anything that ptop adds."""
    workload = ("taskset", "-c", max(os.sched_getaffinity(0)), build(folder, "call_cost"), "hand-off", HAND_OFFS)
    plain_ns, runs = added(workload, {"`ptop --off-cpu`": lambda: run(ptop, "--format", "json", "--off-cpu", "--", *workload)})

    head(f"{HAND_OFFS:,} hand-offs between two threads", "Profiler", "ns a hand-off", "Added", "In the target's CPU time",
         "Profiler's CPU, ms", "Samples lost or dropped", "At worst")
    line("None", f"{plain_ns:,.0f}", *[""] * 5)
    for name, turns in runs.items():
        target = middle(turns)
        lost = [snapshot["lost"] + snapshot["dropped"] for snapshot in (json.loads(turn.output) for turn in turns)]
        line(name, f"{plain_ns + target.clock_ns:,.0f}", f"{target.clock_ns:,.0f}", f"{target.cpu_ns:,.0f}",
             f"{target.profiler_ms:,.0f}", f"{median(lost):,}", f"{max(lost):,}")
