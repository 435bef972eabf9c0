"""What the recorder costs, and how soon a fortnight of it is on the screen. PTOP_FORTNIGHT names a folder to keep that in."""
import contextlib
import os
import subprocess
import sys
from pathlib import Path
from statistics import median

from terminal import Terminal, build, head, line, started

DAYS = 14
SECONDS = 60


def fortnight(ptop, scratch):
    folder = Path(os.environ.get("PTOP_FORTNIGHT", f"{scratch}/fortnight"))
    if not folder.exists():
        cost = subprocess.run([ptop.parent / "tests/bench/fortnight", folder, str(DAYS)], check=True, stdout=subprocess.PIPE, text=True).stdout
        print(f"\nSummarizing, writing and merging: {cost.strip()} ms a second")
    files = [path for path in folder.rglob("*") if path.is_file()]
    print(f"\n{len(files):,} files, {sum(path.stat().st_blocks for path in files) * 512 / 1e6 / DAYS:.0f} MB a day")
    head("A made-up fortnight", "Stretch", "Median, s", "Slowest, s")
    firsts = []
    for _ in range(5):
        with Terminal(ptop, "-i", folder, awaited="step_") as terminal:
            terminal.watch(2)
            firsts.append(terminal.first)
    line("The first screen", f"{median(firsts):.2f}", f"{max(firsts):.2f}")
    with Terminal(ptop, "-i", folder) as terminal:
        terminal.watch(2)
        for title, keys in (("`-`, from all to the last interval", "-" * 9), ("`+`, back to all", "+" * 9), ("`p`, and `+` around the spike", "p++++"),
                            ("`[` and `]`", "[[]"), ("`b`, and `]` with a baseline", "b]")):
            seconds = [terminal.press(key, within=5)[1] for key in keys]
            line(title, f"{median(seconds):.2f}", f"{max(seconds):.2f}")
        print(f"\nPeak memory: {terminal.megabytes():.0f} MB")


def recorder(ptop, scratch):
    """Each CPU gets a copy of the workload. The first interval, for which files are read, does not count."""
    head(f"The recorder, over {SECONDS} s with all CPUs busy", "Workload", "Of one CPU", "Peak memory, MB", "KB an interval")
    script = Path(__file__).resolve().parent.parent / "workloads/script.py"
    for number, (title, workload) in enumerate((("3 hot functions", [build(scratch, "split"), 600]), ("10,000 hot functions", [build(scratch, "wide"), 600]),
                                                ("Python", [sys.executable, script, "contends", 600]))):
        folder = Path(scratch, f"recorded{number}")
        with contextlib.ExitStack() as stack:
            pids = [stack.enter_context(started(*workload)).pid for _ in os.sched_getaffinity(0)]
            terminal = stack.enter_context(Terminal(ptop, "--record", folder, "-p", ",".join(map(str, pids))))
            cpu = terminal.cpu_ms_per_second(15, 15 + SECONDS)
            line(title, f"{cpu / 10:.2f}%", f"{terminal.megabytes():.0f}", f"{median(path.stat().st_size for path in folder.glob('*.gz')) / 1000:.0f}")
