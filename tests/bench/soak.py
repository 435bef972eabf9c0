#!/usr/bin/env python3
"""usage: soak.py BUILD_FOLDER [SECONDS]

Leaves two screens running, ten minutes by default, on a fork storm, ever new programs, stacks and Python code: one on the
whole machine and one with stacks on those workloads. It fails unless their memory, with their helpers', stays within
what the manual states, their descriptors level off, and they still answer keys and quit. It needs root.
"""
import os
import signal
import sys
import tempfile
from pathlib import Path

from terminal import Terminal, build

LOOKS = 20
KEYS = "21374851"
SLACK = 1.05
CPUS = os.cpu_count()
LIMIT_MB = (32 + 0.5 * CPUS) + (30 + 3 * CPUS)  # the default of --memory, and the base
NEW_PYTHON = """
import itertools, time
for n in itertools.count():
    exec(compile(f"def new{n}():\\n    for _ in range(20000): pass\\nnew{n}()", f"/no/module{n}.py", "exec"), {})
    time.sleep(0.002)
"""

if len(sys.argv) not in (2, 3) or os.geteuid():
    sys.exit(__doc__)
ptop, seconds = Path(sys.argv[1]).resolve() / "ptop", int(sys.argv[2]) if sys.argv[2:] else 600

with tempfile.TemporaryDirectory() as folder:
    os.environ["HOME"] = folder
    storm, maze = build(folder, "storm"), build(folder, "maze")
    bare = build(folder, "split", "-Wl,--build-id=none")
    Path(folder, "new.py").write_text(NEW_PYTHON)
    script = (f"trap 'kill $jobs; exit' TERM; {storm} {2 * seconds} & jobs=$!; {maze} {2 * seconds} & jobs=\"$jobs $!\"; "
              f"{sys.executable} {folder}/new.py & jobs=\"$jobs $!\"; "
              f"while n=$((n + 1)); do cp {bare} {folder}/new$n; {folder}/new$n 0.02; rm {folder}/new$n; sleep 0.05; done")
    with Terminal(ptop, "-a", "--no-runtimes") as whole, Terminal(ptop, "-g", "--", "sh", "-c", script) as traced:
        screens, looks = {"-a": whole, "-g": traced}, {"-a": [], "-g": []}
        try:
            print("seconds" + "".join(f"  {name}: MB without rings, descriptors" for name in screens))
            for look in range(1, LOOKS + 1):
                while whole.now() < look * seconds / LOOKS:
                    for screen in screens.values():
                        screen.watch(screen.now() + 0.1)
                for name, screen in screens.items():
                    looks[name].append((screen.megabytes("VmRSS") - screen.ring_megabytes(), screen.descriptors()))
                traced.press(KEYS[look % len(KEYS)], within=5)
                whole.press("21"[look % 2], within=5)
                print(f"{whole.now():7.0f}" + "".join("%10.1f %11d" % seen[-1] for seen in looks.values()), flush=True)
            peaks = {name: screen.megabytes() - screen.ring_megabytes() for name, screen in screens.items()}
        finally:
            for screen in screens.values():
                screen.process.send_signal(signal.SIGTERM)  # ptop then ends its command
            statuses = [screen.process.wait(10) for screen in screens.values()]

for name, peak in peaks.items():
    print(f"ptop {name}: at most {peak:.1f} MB beside its rings, of {LIMIT_MB:.0f}")
for name, seen in looks.items():
    descriptors = [count for _, count in seen]
    if peaks[name] > LIMIT_MB:
        sys.exit(f"ptop {name}: its memory is over the limit")
    if max(descriptors[LOOKS * 3 // 4:]) > SLACK * max(descriptors[:LOOKS * 3 // 4]):
        sys.exit(f"ptop {name}: its descriptors did not level off")
if any(statuses):
    sys.exit(f"ptop ended with {statuses}")
print("Memory is within its limit, and descriptors have levelled off.")
