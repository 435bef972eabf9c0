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

from slowdown import AS_NOBODY, measure, ptop_runs
from terminal import WORKLOADS, head, line, started

PYTHON = "/usr/bin/python3"

# A fixed job at the depth that its argument gives. Each line of input makes it print the seconds that the job took.
JOB = """
import hashlib, sys, time
DATA = bytes(2000)
def leaf():
    hashlib.md5(DATA).digest()
def job():
    for _ in sys.stdin:
        began = time.perf_counter()
        for _ in range(16000): leaf()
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


def cost(ptop, folder):
    with started(*AS_NOBODY, PYTHON, "-c", JOB, 27) as job:
        out = Path(folder) / "out"
        measure("Python, 30 frames deep", job, {**ptop_runs(ptop, job.pid),
                                                "`austin -i 1ms`": ("austin", "-i", "1ms", "-o", out, "-p", job.pid),
                                                "`py-spy record`, at 100 Hz": ("py-spy", "record", "-f", "raw", "-o", out, "-p", job.pid)})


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
