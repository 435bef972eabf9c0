#!/usr/bin/env python3
"""usage: check.py PTOP

Checks ptop against this machine's hardware counters, with work whose bottlenecks are known, and prints a report.
The exit status is 1 if a check fails. What the machine cannot do is skipped, with the reason.
"""
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

WORKLOAD = Path(__file__).resolve().parents[1] / "workloads/bound.c"
DEVICES = Path(os.environ.get("SYSFS_PATH", "/sys"), "bus/event_source/devices")
FUNCTIONS = "chase", "guess", "add"
ROUNDS, TRACED_TURNS = 150, 20_000

# How far a total may be from perf's, which is of another run. Only the instructions of the work are fixed.
TOLERANCES = {"instructions:u": 0.03, "cycles:u": 0.25}


class Skipped(Exception):
    pass


def read(path):
    return Path(path).read_text().strip() if os.access(path, os.R_OK) else "?"


def figures(snapshot, metric):
    values = {row["symbol"]: row["metrics"].get(metric) for row in snapshot["rows"] if row["symbol"] in FUNCTIONS and "metrics" in row}
    return {function: values.get(function) for function in FUNCTIONS}


def stands_out(snapshot, metric, function, factor):
    """Whether the function has `factor` times as much as each of the others. One with next to no misses has no rate of them."""
    values = figures(snapshot, metric)
    others = [value or 0 for name, value in values.items() if name != function and (value is not None or metric.endswith("mpki"))]
    return (bool(values[function] and others) and values[function] >= factor * max(others),
            f"{metric}, most in {function}", ", ".join(f"{name} {'-' if value is None else format(value, '.3g')}" for name, value in values.items()))


def judge_ratios(snapshot):
    for metric, function, factor in ("ipc", "add", 1.5), ("branch-mpki", "guess", 3), ("cache-mpki", "chase", 3):
        if any(known["name"] == metric for known in snapshot["metrics"]):
            yield stands_out(snapshot, metric, function, factor)
        else:
            yield None, metric, "its events do not open"


def judge_topdown(snapshot):
    categories = [("backend-bound", "chase"), ("bad-speculation", "guess"), ("retiring", "add"), ("memory-bound", "chase"), ("branch-mispredicts", "guess")]
    for metric, function in categories:
        if any(known["name"] == metric for known in snapshot["metrics"]):
            yield stands_out(snapshot, metric, function, 1.5)
    words = {row["symbol"]: row.get("bottleneck") for row in snapshot["rows"] if row["symbol"] in FUNCTIONS}
    yield words.get("chase") in ("memory", "backend"), "bottlenecks", ", ".join(f"{name} {words.get(name) or '-'}" for name in FUNCTIONS)


def judge_totals(snapshot, counted):
    """`counted` is the output of perf stat -x, which has a line for each type of core, and scales those by their times."""
    for event in snapshot["events"]:
        lines = [line.split(",") for line in counted.splitlines() if event["name"].split(":")[0] in line and line[0].isdigit()]
        truth = sum(float(line[0]) * (float(line[4]) / 100 if len(lines) > 1 else 1) for line in lines)
        rows = sum(row["counts"][event["name"]] for row in snapshot["rows"])
        yield (truth > 0 and all(abs(count / truth - 1) <= TOLERANCES[event["name"]] for count in (event["total"], rows)),
               event["name"], f"perf stat {truth:.4g}, total {event['total']:.4g}, rows {rows:.4g}")


def judge_branches(snapshot):
    sources = {row["from"].split("+")[0] for row in snapshot["rows"][:8]}
    yield {"add", "guess"} <= sources, "branch records", "most from " + ", ".join(sorted(sources))


def judge_trace(snapshot):
    most = max((row["counts"]["traced-branches"] for row in snapshot["rows"]), default=0)
    yield most == TRACED_TURNS - 1, "trace", f"{most} of {TRACED_TURNS - 1} branches, {snapshot.get('trace')}"


class Machine:
    def __init__(self, ptop, program):
        self.ptop, self.program, self.notices = ptop, program, {}

    def snapshot(self, *options, arguments=(ROUNDS,), refusal=None):
        """A failure is a skip only if its message matches `refusal`."""
        done = subprocess.run([self.ptop, "--no-config", "--format", "json", *options, "--", self.program, *map(str, arguments)], capture_output=True, text=True)
        message = " ".join(done.stderr.split())
        if done.returncode:
            raise Skipped(message) if refusal and re.search(refusal, message) else RuntimeError(message)
        snapshot = json.loads(done.stdout)
        self.notices.update((notice["code"], notice["text"]) for notice in snapshot["notices"] if notice["code"] != "target-exited")
        return snapshot

    def totals(self):
        if not shutil.which("perf"):
            raise Skipped("perf is not installed")
        events = ",".join(TOLERANCES)
        done = subprocess.run(["perf", "stat", "-x,", "-e", events, self.program, str(ROUNDS)], capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"})
        if done.returncode:
            raise Skipped("perf stat fails: " + " ".join(done.stderr.split())[:200])
        return judge_totals(self.snapshot("-e", events, "--no-metrics"), done.stderr)

    def ratios(self):
        return judge_ratios(self.snapshot("-F", "4000"))

    def topdown(self):
        return judge_topdown(self.snapshot("--topdown=2", "-F", "4000", arguments=[4 * ROUNDS], refusal="top-down"))

    def branches(self):
        return judge_branches(self.snapshot("-e", "cycles:u", "-j", "any,u", refusal="cannot sample branches"))

    def trace(self):
        tracer = next((name for name in ("intel_pt", "cs_etm") if (DEVICES / name).exists()), None)
        if not tracer:
            raise Skipped("the kernel has neither intel_pt nor cs_etm")
        return judge_trace(self.snapshot("-e", f"{tracer}//u", "-s", "branch", "--addr-filter", "add", arguments=[TRACED_TURNS, "add"], refusal="cannot decode"))


def describe(ptop):
    cpu = dict(re.findall(r"^(model name|vendor_id|cpu family|model|stepping|CPU part|CPU revision)\s*: (.*)", read("/proc/cpuinfo"), re.M))
    print(subprocess.check_output([ptop, "--version"], text=True).splitlines()[0], "on Linux", platform.release(), platform.machine())
    print(f"{os.cpu_count()} CPUs:", " / ".join(cpu.values()), *["(virtual machine)"] * (" hypervisor" in read("/proc/cpuinfo")))
    print("PMUs:", *sorted(path.name for path in DEVICES.glob("*") if re.match("cpu|armv|apple|ibs|intel_pt|cs_etm", path.name)) or ["none"])
    print("uid", os.geteuid(), *(f"{name}={read('/proc/sys/kernel/' + name)}" for name in ("perf_event_paranoid", "nmi_watchdog")))


def results(check):
    try:
        return list(check())
    except (Skipped, RuntimeError) as error:
        return [(None if isinstance(error, Skipped) else False, check.__name__, str(error))]


def main(ptop):
    describe(ptop)
    with tempfile.TemporaryDirectory() as folder:
        machine, failures = Machine(ptop, f"{folder}/bound"), 0
        subprocess.run(["cc", "-O1", "-g", WORKLOAD, "-o", machine.program], check=True)
        try:
            machine.snapshot(arguments=[1, "add"], refusal="paranoid|perf_event")
        except Skipped as refused:
            machine.notices["no-pmu"] = refused
        if "no-pmu" in machine.notices:
            print("skip  everything:", machine.notices["no-pmu"])
            return 0
        for check in machine.totals, machine.ratios, machine.topdown, machine.branches, machine.trace:
            for is_right, name, detail in results(check):
                print("skip " if is_right is None else "ok   " if is_right else "FAIL ", f"{name}: {detail}", flush=True)
                failures += is_right is False
    for code, text in machine.notices.items():
        print(f"note  {code}: {text}")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
