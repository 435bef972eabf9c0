"""Finds what the workload "traced" really runs, by stepping through it."""
import ctypes
import os
import re
import subprocess
from collections import Counter
from functools import cache

from needs import needs
from traces import Step, taken_branches

BASE = 0x400000
TRACEME, PEEKUSER, SINGLESTEP, RIP = 0, 3, 9, 16 * 8


def kind_of(text):
    name, _, operand = text.replace("notrack ", "").partition(" ")
    if name == "syscall":
        return "far"
    if name == "ret" or operand.strip().startswith("*"):
        return "indirect"
    return "direct" if name in ("jmp", "call") else "conditional" if name.startswith("j") else "plain"


def addresses_run_by(program):
    ptrace = ctypes.CDLL(None).ptrace
    ptrace.restype, ptrace.argtypes = ctypes.c_long, [ctypes.c_long] * 4
    with subprocess.Popen([program], preexec_fn=lambda: ptrace(TRACEME, 0, 0, 0)) as process:
        while os.WIFSTOPPED(os.waitpid(process.pid, 0)[1]):
            yield ptrace(PEEKUSER, process.pid, RIP, 0)
            ptrace(SINGLESTEP, process.pid, 0, 0)


class Run:
    def __init__(self, program):
        self.program, self.functions, self.starts, instructions = program, {}, {}, {}
        for line in subprocess.check_output(["objdump", "-dw", "--insn-width=16", program], text=True).splitlines():
            if found := re.fullmatch(r"(\w+) <(.*)>:", line):
                function, self.starts[found[2]] = found[2], int(found[1], 16)
            elif found := re.fullmatch(r" *(\w+):\t(.*?) *\t(.*)", line):
                address = int(found[1], 16)
                instructions[address], self.functions[address] = Step(address, len(found[2].split()), kind_of(found[3])), function
        self.steps = [instructions[address] for address in addresses_run_by(program)]

    def instructions(self, steps=None):
        return Counter(self.functions[step.address] for step in steps or self.steps)

    def name(self, address):
        if not address:
            return "[unknown]"
        within = address - self.starts[self.functions[address]]
        return self.functions[address] + f"+{within:#x}" * bool(within)

    def branches(self):
        return {(self.name(source), self.name(target)): count for (source, target), count in taken_branches(self.steps).items()}


def traced_run(t):
    needs("x86-64", "ptrace", "objdump")
    return run_of(t.build("traced", "-O1", "-static", "-nostdlib", "-fno-pie", "-no-pie", "-fno-stack-protector"))


run_of = cache(Run)


def counts(snapshot, key="symbol", event="traced-instructions"):
    """The counts of a snapshot's rows, by one of their labels or by a tuple of them."""
    sums = Counter()
    for row in snapshot["rows"]:
        sums[tuple(map(row.get, key)) if isinstance(key, tuple) else row[key]] += row["counts"].get(event) or 0
    return +sums
