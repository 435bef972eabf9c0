"""What reading Python costs beside py-spy and Austin, and whether ptop and py-spy agree on a Django service under load."""
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median, quantiles

from terminal import WORKLOADS, head, line, started

PYTHON = "/usr/bin/python3"
AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
TURNS = 15

# A fixed job at the depth that its argument gives. Each line of input makes it print the seconds that the job took.
JOB = """
import sys, time
def leaf():
    for _ in (None,) * 1000: pass
def job():
    for _ in sys.stdin:
        began = time.perf_counter()
        for _ in range(8000): leaf()
        print(time.perf_counter() - began, flush=True)
for level in range(int(sys.argv[1])):
    exec(f"def level_{level}(): {f'level_{level - 1}' if level else 'job'}()")
print("ready", flush=True)
globals()[f"level_{level}"]()
"""

# Asks for pages one after another, from the port that its argument gives.
CLIENT = """
import http.client, itertools, sys
print("ready", flush=True)
for page in itertools.cycle(["/", "/stock", "/order?item=7&count=3"]):
    connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
    connection.request("GET", page)
    assert connection.getresponse().read()
"""


def profilers(ptop, folder, pid):
    """Each takes about 1,000 samples a second, but py-spy, which cannot keep up with that."""
    out = Path(folder) / "out"
    batch = (ptop, "-d", 60, "-p", pid, "--format")
    return {"`ptop`": (*batch, "json"), "`ptop -g`": (*batch, "folded", "-g"),
            "`ptop`, by a user": (*AS_NOBODY, *batch, "json"), "`ptop -g`, by a user": (*AS_NOBODY, *batch, "folded", "-g"),
            "`austin -i 1ms`": ("austin", "-i", "1ms", "-o", out, "-p", pid),
            "`py-spy record`, at 100 Hz": ("py-spy", "record", "-f", "raw", "-o", out, "-p", pid)}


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


def cost(ptop, folder):
    """Each turn under a profiler lies between two without, as the speed of a machine drifts."""
    head("Python, 30 frames deep", "Profiler", "CPU, ms a second", "Slowdown", "Quartiles")
    with started(*AS_NOBODY, PYTHON, "-c", JOB, 27) as job:
        for title, command in {**profilers(ptop, folder, job.pid), "None: the noise": ("sleep", 60)}.items():
            cpu, slowdowns, before = [], [], time_job(job)
            for _ in range(TURNS):
                with Running(command) as profiler:
                    time.sleep(0.3)
                    time_job(job)
                    began, cpu_before = time.monotonic(), profiler.cpu_seconds()
                    watched = time_job(job)
                    cpu.append(1000 * (profiler.cpu_seconds() - cpu_before) / (time.monotonic() - began))
                after = time_job(job)
                slowdowns.append(100 * (2 * watched / (before + after) - 1))
                before = after
            low, middle, high = quantiles(slowdowns)
            line(title, f"{median(cpu):.1f}", f"{middle:.1f}%", f"{low:.1f} to {high:.1f}")


def shares(stacks):
    """Percents by innermost frame, from (frames, weight)."""
    counts = Counter()
    for frames, weight in stacks:
        if frames:
            counts[frames[-1]] += weight
    return Counter({name: 100 * count / sum(counts.values()) for name, count in counts.items()})


def read_folded(text):
    return [(stack.split(";"), int(weight)) for stack, weight in (row.rsplit(" ", 1) for row in text.splitlines())]


def agreement(ptop, folder):
    """py-spy has no native frames and no classes, so ptop's samples go to the bare name of their innermost Python function."""
    with socket.create_server(("127.0.0.1", 0)) as listener, \
            subprocess.Popen(["gunicorn", "--chdir", WORKLOADS, "--log-level", "error", "-b", f"fd://{listener.fileno()}",
                              "store_site:application"], pass_fds=[listener.fileno()]) as server:
        try:
            with started(PYTHON, "-c", CLIENT, listener.getsockname()[1]):
                time.sleep(3)
                worker = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()[0]
                saved, theirs = f"{folder}/django.pb.gz", Path(folder) / "django.txt"
                subprocess.run([ptop, "-g", "-d", "20", "-p", worker, "-o", saved], check=True, stderr=subprocess.DEVNULL)
                subprocess.run(["py-spy", "record", "-r", "200", "-d", "40", "-f", "raw", "--nolineno", "-o", theirs, "-p", worker],
                               check=True, stdout=subprocess.DEVNULL)
        finally:
            server.terminate()
    snapshot = json.loads(subprocess.check_output([ptop, "-i", saved, "--format", "json"]))
    names = {row["symbol"] for row in snapshot["rows"] if row["dso"] == "[python]"}
    folded = subprocess.check_output([ptop, "-i", saved, "--format", "folded"], text=True, stderr=subprocess.DEVNULL)
    ours = shares(([frame.split(".")[-1] for frame in frames if frame in names], weight) for frames, weight in read_folded(folded))
    spied = shares(([re.sub(r" \(.*", "", frame) for frame in frames if frame], weight) for frames, weight in read_folded(theirs.read_text()))
    head(f"Django under load; {snapshot['stacks']['complete']:.1f}% of ptop's stacks are whole", "Function", "ptop", "py-spy")
    for name, _ in (ours + spied).most_common(12):
        line(f"`{name}`", f"{ours[name]:.1f}%", f"{spied[name]:.1f}%")


def run(ptop, parts=(cost, agreement)):
    if missing := [tool for tool in ("austin", "py-spy", "gunicorn") if not shutil.which(tool)]:
        sys.exit(f"not on PATH: {', '.join(missing)}")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        for part in parts:
            part(shutil.copy(ptop, folder), folder)
