#!/usr/bin/env python3
"""usage: run.py BUILD_FOLDER [cost|target|machines|growth|keys|calls|mappings|intervals|python|java|node|syscalls|waits|fortnight|recorder ...]

Prints the tables of docs/performance.md. It needs root, perf and an otherwise idle machine.
"""
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean, median, quantiles

import java
import node
import python
import recorder
import syscalls
from terminal import Terminal, build, head, line, started

TURNS = 3
LIVE = ("-e", "cpu-clock", "-F", 4000, "-d", 1)
DEFAULT_EVENTS = "cycles,instructions,cache-misses,branch-misses,cpu-clock"
DEFAULT_RATE = 997
RUNS_FOR_INTERVALS = 30
AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


def versus(ours, theirs, digits):
    ours, theirs = median(ours), median(theirs)
    return f"{ours:.{digits}f} / {theirs:.{digits}f} = 1/{theirs / ours:.1f}"


def watch_once(tool, workload, hot, flags):
    with started(*workload) as target:
        flags = [target.pid if flag == "PID" else flag for flag in flags]
        with Terminal(*tool, *LIVE, *flags, *["--no-runtimes"] * (tool == [PTOP] and "-a" in flags), awaited=hot) as terminal:
            cpu = terminal.cpu_ms_per_second(3, 8)
            if terminal.first is None:
                sys.exit(f"{tool[0]} never showed {hot}")
            return cpu, terminal.megabytes(), terminal.first


def read_once(*command):
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return 1000 * (usage.ru_utime + usage.ru_stime), usage.ru_maxrss / 1024


def cost(folder):
    head("ptop / perf top", "Workload", "CPU, ms a second", "Peak memory, MB", "First names, s")
    for title, workload, hot, flags in (
            ("3 hot functions", [build(folder, "split"), 60], "sixty", ["-p", "PID"]),
            ("10,000 hot functions", [build(folder, "wide"), 60], "wide_", ["-p", "PID"]),
            ("All stacks different", [build(folder, "maze", "-fno-omit-frame-pointer"), 60], "leaf", ["--call-graph", "fp", "-p", "PID"]),
            ("Fork and exec storm, `-a`", [build(folder, "storm"), 60], "brief", ["-a"]),
            ("An idle target", ["sh", "-c", "echo; exec sleep 60"], "cpu-clock", ["-p", "PID"])):
        turns = [[watch_once(tool, workload, hot, flags) for tool in ([PTOP], ["perf", "top"])] for _ in range(TURNS)]
        ours, theirs = (list(zip(*runs)) for runs in zip(*turns))
        line(title, *(versus(*figures) for figures in zip(ours, theirs, (1, 1, 2))))

    alone = zip(*(watch_once([PTOP], [build(folder, "storm"), 60], "brief", ["-p", "PID"]) for _ in range(TURNS)))
    line("The storm with `-p`, where perf follows no child", *(f"{median(figures):.2f}" for figures in alone))

    recording = f"{folder}/perf.data"
    subprocess.run(["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "50000", "-o", recording, build(folder, "wide"), "8"],
                   check=True, stdout=subprocess.DEVNULL)
    turns = [[read_once(*tool, "-i", recording) for tool in ([PTOP, "-b", "-E", "20000"], ["perf", "report", "--stdio"])] for _ in range(3 * TURNS)]
    ours, theirs = (list(zip(*runs)) for runs in zip(*turns))
    line("400,000 recorded samples, beside `perf report` (ms in all)", versus(ours[0], theirs[0], 0), versus(ours[1], theirs[1], 1), "")


def target(folder):
    """Each turn under a profiler lies between two without, as the speed of a machine drifts."""
    def time_job(job):
        job.stdin.write(b"\n" * 5)
        job.stdin.flush()
        return median(float(job.stdout.readline()) for _ in range(5))

    head("Slowdown of a fixed job", "Profiler", "Median", "Quartiles")
    with started(build(folder, "job")) as job:
        for title, tool in (("`ptop`", [PTOP, "--no-runtimes"]), ("`perf top`", ["perf", "top"]), ("`ptop -g -p PID`", [PTOP, "-g", "-p", job.pid]),
                            ("`perf top -g -p PID`", ["perf", "top", "-g", "-p", job.pid]),
                            ("`perf top --call-graph dwarf -p PID`", ["perf", "top", "--call-graph", "dwarf", "-p", job.pid]),
                            ("None: the noise", ["sleep", 60])):
            slowdowns, before = [], time_job(job)
            for _ in range(3 * TURNS if job.pid in tool else 9 * TURNS):  # small differences need more turns
                with Terminal(*tool) as terminal:
                    terminal.watch(1.5)
                    watched = time_job(job)
                after = time_job(job)
                slowdowns.append(100 * (2 * watched / (before + after) - 1))
                before = after
            low, middle, high = quantiles(slowdowns)
            line(title, f"{middle:.1f}%", f"{low:.1f} to {high:.1f}")


def made_up(folder, cpus, threads=None, functions=10_000, events=DEFAULT_EVENTS, stacks=0, rate=0, window=5, seconds=15):
    arguments = build(folder, "wide", f"-DFUNCTIONS={functions}"), events, cpus, threads or 4 * cpus, stacks, rate, window, seconds
    run = json.loads(subprocess.run([BUILD / "tests/bench/machine", *map(str, arguments)], check=True, stdout=subprocess.PIPE).stdout)
    if run["kept"] + run["lost"] + run["dropped"] != run["made"]:
        sys.exit(f"samples are not accounted for: {run}")
    return run


def machines(folder):
    head("Made-up machines", "CPUs", "Rate", "Samples a second", "Readers, ns a sample", "Collector, ns a sample",
         "Collector's load", "Of the machine", "MB a CPU", "Saving, ms", "Lost or dropped", "Folded")
    for cpus, rate in (2, 0), (8, 0), (32, 0), (128, 0), (256, 0), (512, 0), (1024, 0), (512, DEFAULT_RATE):
        run = made_up(folder, cpus, rate=rate)
        made = 5 * cpus * run["rate"]
        line(cpus, f"{run['rate']} Hz", f"{made:,}", round(run["reader_ns"]), round(run["collector_ns"]),
             f"{run['collector_ns'] * run['samples_per_second'] / 1e7:.1f}%",
             f"{(run['reader_ns'] + run['collector_ns']) * run['samples_per_second'] / cpus / 1e7:.2f}%", f"{run['bytes'] / cpus / 2**20:.1f}",
             run["save_ms"], f"{100 * (run['lost'] + run['dropped']) / run['made']:.0f}%", f"{run['nameless_percent']:.0f}%")


def growth(folder):
    def figures(**shape):
        run = made_up(folder, **{"cpus": 2, "events": "cpu-clock", "rate": 4000, "seconds": 10, **shape})
        return f"{(run['reader_ns'] + run['collector_ns']) * run['samples_per_second'] / 1e6:.1f} ms/s, {run['bytes'] / 2**20:.0f} MB"

    head("Growth", "What grows", "From", "To", "Cost", "At ten times")
    for title, name, small, more in (("Functions", "functions", 10_000, {}), ("Threads", "threads", 1000, {}),
                                     ("Distinct stacks", "stacks", 5000, {}), ("Seconds of the run", "seconds", 10, {}),
                                     ("Seconds of the run, `--window all`", "seconds", 10, {"window": 0})):
        line(title, f"{small:,}", f"{10 * small:,}", figures(**{name: small}, **more), figures(**{name: 10 * small}, **more))


def keys(folder):
    """The screen is paused, so that only the key changes it. Sampling goes on."""
    with started(build(folder, "wide", "-DFUNCTIONS=100000"), 600) as job, \
            Terminal(PTOP, "-e", "cpu-clock", "-F", 50000, "--window", "all", "--memory", "512M", "-p", job.pid) as terminal:
        terminal.watch(12.5)
        terminal.press(" ")
        terminal.press("\f")
        rows = int(re.findall(rb"(\d+) rows", terminal.tail)[-1])
        head(f"Keys, with {rows:,} rows", "Key", "First byte, ms", "Last byte, ms", "Slowest, ms")
        for title, *steps in (("Down, PgDn", "\033OB", "\033[6~", "\033[6~", "\033[6~"), ("End, Home", "\033OF", "\033OH"),
                              ("`I`", "I", "I"), ("`>`, `<`", ">", "<"), ("`<` to the names, and back", "<", ">"),
                              ("A filter of letters", "/", "e", "_", "7", "\025", "\r"), ("A filter that is a pattern", "/", ".", "*", "_", ".", "5", "$", "\025", "\r"),
                              ("Another view and back", "2", "1"), ("`i`", "i", "i"), ("`[`, `]`", "[", "]")):
            firsts, lasts = zip(*(terminal.press(key) for _ in range(TURNS) for key in steps))
            line(title, *(f"{1000 * seconds:.0f}" for seconds in (median(firsts), median(lasts), max(lasts))))


def calls(folder):
    """Every sample has a stack of its own."""
    head("The flame graph", "Window", "The table, ms a second", "The flame graph", "Opening it, ms", "To the tree and back", "Turning the tree over")
    for window in 5, "all":
        with started(build(folder, "maze", "-fno-omit-frame-pointer"), 60) as job, \
                Terminal(PTOP, *LIVE, "--call-graph", "fp", "--window", window, "-p", job.pid) as terminal:
            table = terminal.cpu_ms_per_second(6, 10)
            _, opening = terminal.press("8")
            flame = terminal.cpu_ms_per_second(11, 15)
            terminal.press(" ")
            switching = median(terminal.press(key)[1] for key in "78787")
            turning = median(terminal.press("r")[1] for _ in range(TURNS))
            line(window, f"{table:.0f}", f"{flame:.0f}", *(f"{1000 * seconds:.0f}" for seconds in (opening, switching, turning)))


def mappings(folder):
    head("A program that maps many files as code, and runs in all of them", "Files", "Peak memory, MB")
    for count in 650, 6500, 65_000:
        with Terminal(PTOP, "--", "env", "-C", folder, build(folder, "mapper"), count, 8) as terminal:
            terminal.watch(8)
            line(f"{count:,}", f"{terminal.megabytes():.0f}")


def hold_truth(folder, prefix, flags, mode):
    """Whether the intervals of two functions hold their true shares, the widest error, and the part of the CPU time that is in rows."""
    cpus = sorted(os.sched_getaffinity(0))
    command = [*prefix, "taskset", "-c", cpus[0], f"{folder}/ptop", "--format", "json", *flags, "--",
               "taskset", "-c", cpus[-1], build(folder, "service", "-pthread"), mode[0], 1, *mode[1:]]
    Path(folder, "truth").unlink(missing_ok=True)
    snapshot = json.loads(subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True).stdout)
    *times, used = map(float, Path(folder, "truth").read_text().split())
    rows = {row["symbol"]: row for row in snapshot["rows"]}
    # A function that was never sampled has no row, and so no interval.
    holds = [abs(rows[name]["percent"] - 100 * time / used) <= rows[name]["error"] for name, time in zip(("lead", "follow"), times) if name in rows]
    return holds, max(row["error"] for row in snapshot["rows"]), snapshot["events"][0]["total"] / 1e9 / used


def intervals(folder):
    shutil.copy(PTOP, folder)
    os.chmod(folder, 0o777)
    ways = {"Root": ((), ()), "Root, `-g`": ((), ("-g",)), "A user, `-g`": (AS_NOBODY, ("-g",))}
    head("Intervals that hold the truth; widest error in points; CPU time in rows", "Workload", *ways)
    everything = {way: [] for way in ways}
    for title, *mode in (("A pool of 1,000 threads", "pool"), ("A process for each job", "fork"), ("A thread for each job", "thread"),
                         ("50 µs of work, 200 of sleep", "naps", 50, 200), ("20 µs of work, 100 of sleep", "naps", 20, 100),
                         ("In step with the rate", "step", DEFAULT_RATE)):
        cells = []
        for way, (prefix, flags) in ways.items():
            holds, errors, seen = zip(*(hold_truth(folder, prefix, flags, mode) for _ in range(RUNS_FOR_INTERVALS)))
            everything[way] += (held := sum(holds, []))
            cells.append(f"{sum(held)} of {len(held)}; ±{median(errors):.1f}; {100 * median(seen):.0f}%")
        line(title, *cells)
    line("All", *(f"{100 * mean(held):.0f}%" for held in everything.values()))


PARTS = {part.__name__: part for part in (cost, target, machines, growth, keys, calls, mappings, intervals)}
PARTS.update({runtime.__name__: lambda _, runtime=runtime: runtime.run(str(PTOP)) for runtime in (python, java, node)})
PARTS.update({part.__name__: lambda folder, part=part: part(PTOP, folder) for part in (syscalls.syscalls, syscalls.waits, recorder.fortnight, recorder.recorder)})
if len(sys.argv) < 2 or not PARTS.keys() >= set(sys.argv[2:]) or os.geteuid() or not shutil.which("perf"):
    sys.exit(__doc__)
BUILD = Path(sys.argv[1]).resolve()
PTOP = BUILD / "ptop"
with tempfile.TemporaryDirectory() as scratch:
    os.environ["HOME"] = scratch
    for chosen in sys.argv[2:] or PARTS:
        PARTS[chosen](scratch)
