"""Compares ptop with node --cpu-prof on the TypeScript compiler, and measures what ptop -g costs a Node program.

The compiler is the file that TSC names, or tsc on PATH. It checks its own declarations and those of the DOM.
"""
import json
import os
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from slowdown import AS_NOBODY, measure, ptop_runs
from terminal import started

TOP = 12
UNNAMED = "[unknown]", "[generated code]"
JOB = """
const fs = require("fs");
let sink = 1;
function work(depth, x) {
  if (depth) return work(depth - 1, x) + 1 | 0;
  for (let i = 0; i < 20000; i++) x = Math.imul(x, x + 3 | 0);
  return x;
}
function job() {
  const start = performance.now();
  for (let i = 0; i < 2000; i++) sink = work(24, sink | 1);
  return (performance.now() - start) / 1e3;
}
for (let i = 0; i < 10; i++) job();
fs.writeSync(1, "ready\\n");
while (fs.readSync(0, Buffer.alloc(1))) fs.writeSync(1, job() + "\\n");
"""


def output(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True).stdout


def read_cpuprofile(profile: Path) -> Iterator[tuple[list[str], int]]:
    """Yields the functions of each stack, innermost first, and its samples. A builtin has no script, and is left out."""
    content = json.loads(profile.read_text())
    nodes = {node["id"]: node for node in content["nodes"]}
    parents = {child: node for node in nodes.values() for child in node.get("children", [])}
    for number, count in Counter(content["samples"]).items():
        functions, node = [], nodes[number]
        while node:
            frame = node["callFrame"]
            functions += [frame["functionName"] or f"(anonymous) {Path(frame['url']).name}:{frame['lineNumber'] + 1}"] * bool(frame["url"])
            node = parents.get(node["id"])
        if functions:
            yield functions, count


def shares(stacks: list[tuple[list[str], int]]) -> tuple[Counter[str], Counter[str]]:
    """Returns each function's own and inclusive percent."""
    own: Counter[str] = Counter()
    inclusive: Counter[str] = Counter()
    whole = sum(weight for _, weight in stacks)
    for functions, weight in stacks:
        own.update({functions[0]: 100 * weight / whole})
        inclusive.update(dict.fromkeys(functions, 100 * weight / whole))
    return own, inclusive


def compare(ptop: str, compiler: Path, folder: Path) -> None:
    """
    Both watch the same run. V8 counts the C++ that a function calls as that function's, except for the collector. It stops
    in process.exit, to write its profile.
    """
    saved = folder / "tsc.pb.gz"
    output(ptop, "-g", "-e", "cpu-clock", "-o", saved, "--", "node", "--cpu-prof", f"--cpu-prof-dir={folder}", compiler,
           "--noEmit", "--lib", "esnext,dom", compiler.parents[1] / "lib/typescript.d.ts")
    rows = json.loads(output(ptop, "-i", saved, "--format", "json"))["rows"]
    generated = [row for row in rows if row["dso"] == "[node]" or row["symbol"] == "[generated code]"]
    named = sum(row["percent"] for row in generated if row["symbol"] not in UNNAMED) / sum(row["percent"] for row in generated)
    theirs = list(read_cpuprofile(next(folder.glob("*.cpuprofile"))))
    names = {row["symbol"] for row in generated} | {name for functions, _ in theirs for name in functions}

    ours = []
    counted = whole = 0
    for line in output(ptop, "-i", saved, "--format", "folded").splitlines():
        stack, weight = line.rsplit(" ", 1)
        if functions := [frame for frame in reversed(stack.split(";")) if frame in names]:
            counted += int(weight)
            whole += int(weight) * ("[incomplete]" not in stack)
            ours.append((functions, int(weight) * ("Heap::CollectGarbage" not in stack and "exit" not in functions)))

    print(f"\nThe TypeScript compiler on Node {output('node', '--version').strip()}: {named:.1%} of the samples in generated code "
          f"have a name, and {whole / counted:.1%} of the stacks with JavaScript are whole.\n")
    print("| Function | Own %: ptop | --cpu-prof | Inclusive %: ptop | --cpu-prof |\n|---|---|---|---|---|")
    (our_own, our_inclusive), (their_own, their_inclusive) = shares(ours), shares(theirs)
    for name, _ in (our_own + their_own).most_common(TOP):
        print(f"| {name} | {our_own[name]:.1f} | {their_own[name]:.1f} | {our_inclusive[name]:.1f} | {their_inclusive[name]:.1f} |")


def slowdown(ptop: str, folder: Path) -> None:
    folder.chmod(0o755)
    with started(*AS_NOBODY, "node", "-e", JOB) as job:
        measure("Node, 30 frames deep", job, ptop_runs(shutil.copy(ptop, folder), job.pid))


def run(ptop: str) -> None:
    if not shutil.which("node"):
        print("\nNode is not measured: there is no node on PATH.")
        return
    compiler = os.environ.get("TSC") or shutil.which("tsc")
    with tempfile.TemporaryDirectory() as folder:
        if compiler:
            compare(ptop, Path(compiler).resolve(), Path(folder))
        else:
            print("\nNode is not compared with --cpu-prof: set TSC to the bin/tsc of npm's package typescript.")
        slowdown(ptop, Path(folder))
