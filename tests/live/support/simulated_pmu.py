"""One of the CPUs of cpu_models.py, simulated: a sysfs tree, and tests/workloads/simulated_pmu.c around the system calls."""
import json
import os

from cpu_models import CYCLES, FUNCTIONS, INSTRUCTIONS, MODELS
from needs import needs
from traces import ETM_REGISTERS, ETM_TYPE, PT_TYPE

ANY = -1
TYPES = {"cpu": 4, "cpu_core": 4, "armv8_pmuv3_0": 12, "cpu_atom": 10, "ibs_op": 11}
FORMATS = {"format/event": "config:0-7,32-35", "format/umask": "config:8-15"}
CYCLES_PER_NS = 2


class SimulatedPmu:
    """On a hybrid CPU, the second of this machine's CPUs and those above it are the small cores."""

    def __init__(self, bench, model, watchdog=True):
        self.bench, self.cpus = bench, sorted(os.sched_getaffinity(0))
        self.log, self.machine, steps = (bench.dir / name for name in ("opened", "machine", "steps"))
        for path in self.log, self.machine, steps:
            path.write_text("")
            path.chmod(0o666)
        cpu_id, cores = MODELS[model]
        for name, core in cores.items():
            self.add_core(name, core, watchdog)
        self.write("devices/system/cpu/smt/active", int("SMT" in model))
        self.env = [f"LD_PRELOAD={bench.build('simulated_pmu', '-shared', '-fPIC', '-ldl')}", "ASAN_OPTIONS=verify_asan_link_order=0",
                    f"SYSFS_PATH={bench.dir}/sys", f"SIMULATED_MACHINE={self.machine}", f"SIMULATED_LOG={self.log}"]
        if cpu_id.startswith("0x"):
            self.write("devices/system/cpu/cpu0/regs/identification/midr_el1", cpu_id)
        else:
            self.env.append(f"PERF_CPUID={cpu_id}")
        bench.env["SIMULATED_STEPS"] = str(steps)
        bench.preload = ("env", *self.env)

    def write(self, name, text):
        path = self.bench.dir / "sys" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")

    def add_pmu(self, name, files):
        for file, text in files.items():
            self.write(f"bus/event_source/devices/{name}/{file}", text)

    def rule(self, name, type=ANY, code=ANY, kind=ANY, value=1):
        """See simulated_pmu/machine.h. `kind` is the number of a function, or for the rule "core" that of a CPU.

        core: the type of a CPU's PMU.  counters: the mask of those that an event can have.  rate: occurrences in a nanosecond.
        watchdog, slots, mem-loads-aux, brs, no-exclude: the PMU has that constraint.
        traces: the PMU writes a trace.  filters: its number of address filters.  only-ranges: those need a size.
        skid: the function's samples come in the kernel.  accesses: they have a data address.
        """
        with self.machine.open("a") as file:
            print(name, type, code, kind, value, file=file)

    def add_core(self, name, core, watchdog):
        type, cpus = TYPES[name], {}
        if name != "cpu":
            needs(*["two CPUs"] * name.startswith("cpu_"))
            cpus["cpus"] = f"0-{self.cpus[1] - 1}" if name == "cpu_core" else f"{self.cpus[1]}-8191" if name == "cpu_atom" else "0-8191"
        self.add_pmu(name, {"type": type, **FORMATS, **cpus, **core.files})
        for cpu in self.cpus[1:] if name == "cpu_atom" else [ANY]:
            self.rule("core", kind=cpu, value=type)
        for rule in "is-core", *["watchdog"] * watchdog, *core.rules:
            self.rule(rule, type)
        for code, mask in core.usable.items():
            self.rule("counters", type, code, value=mask)
        for kind, function in enumerate(FUNCTIONS.values()):
            for code, count in {CYCLES: 1, INSTRUCTIONS: 4 * function.retiring, 0x1cd: 0.01, **core.counts(function)}.items():
                assert count >= 0
                self.rule("rate", type, code, kind, count * CYCLES_PER_NS)

    def add_counters(self):
        """Gives the PMU so many counters that nothing is multiplexed."""
        self.rule("counters", value=(1 << 50) - 1)

    def pipeline(self, seconds, *functions, seed=None):
        """The command of the workload. "halves" has a line like "add" and one like "chase"."""
        numbers = "".join(str([*FUNCTIONS, "halves"].index(name)) for name in functions or FUNCTIONS)
        return [self.bench.build("pipeline"), seconds, numbers, *[seed] * (seed is not None)]

    def add_tracer(self, name, pieces, program, address):
        """In each round of the workload `replay`, the PMU writes these pieces for the program's code at this address."""
        type, formats = (PT_TYPE, {"pt": 0, "noretcomp": 11, "branch": 13}) if name == "intel_pt" else (ETM_TYPE, {"contextid": 14})
        self.add_pmu(name, {"type": type, "nr_addr_filters": 2, **{f"format/{term}": f"config:{bit}" for term, bit in formats.items()},
                            **{f"cpu{cpu}/trcidr/{register}": hex(value) for cpu in self.cpus for register, value in ETM_REGISTERS.items()}})
        for rule, value in ("traces", 1), ("counters", 1 << 51), ("filters", 2), ("only-ranges", int(name == "intel_pt")):
            self.rule(rule, type, value=value)
        self.filter, trace = self.bench.dir / "filter", self.bench.dir / "trace"
        trace.write_bytes(b"".join(pieces))
        self.env += [f"SIMULATED_TRACE={trace}", f"SIMULATED_FILTER={self.filter}"]
        self.bench.preload = ("env", *self.env)
        self.replay = lambda rounds, pause_us=0: [self.bench.build("replay", "-fpie", "-pie"), program, address, rounds, pause_us, *map(len, pieces)]

    def opened(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]
