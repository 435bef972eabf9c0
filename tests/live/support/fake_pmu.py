"""A machine with a PMU, made up: a sysfs tree, and tests/workloads/fake_pmu.c around the system call."""
import json
import os

from needs import needs

CORE, ATOM = 4, 10
CORE_FILES = {"format/event": "config:0-7", "format/umask": "config:8-15", "events/cache-misses": "event=0x2e,umask=0x41"}
READS = {"cpumask": 0, "format/event": "config:0-7", "events/cas_count_read": "event=4"}
ENERGY = {"cpumask": 0, "format/event": "config:0-7", "events/energy-pkg": "event=2",
          "events/energy-pkg.scale": "1e-8", "events/energy-pkg.unit": "Joules"}


class FakePmu:
    """Its uncore events count nanoseconds: 1G a second on each box, or 10 W."""

    def __init__(self, bench, hybrid=False, quirk=""):
        self.cpus = sorted(os.sched_getaffinity(0))
        self.log = bench.dir / "opened"
        pmus = {"uncore_imc_0": {"type": 20, **READS}, "uncore_imc_1": {"type": 21, **READS},
                "power": {"type": 22, **ENERGY}}
        shim = bench.build("fake_pmu", "-shared", "-fPIC", "-ldl")
        self.env = [f"LD_PRELOAD={shim}", "ASAN_OPTIONS=verify_asan_link_order=0", f"SYSFS_PATH={bench.dir}/sys",
                    f"FAKE_PMU_LOG={self.log}", f"FAKE_PMU_QUIRK={quirk}"]
        if hybrid:
            needs("two CPUs")
            pmus["cpu_core"] = {"type": CORE, "cpus": f"0-{self.cpus[1] - 1}", **CORE_FILES}
            pmus["cpu_atom"] = {"type": ATOM, "cpus": f"{self.cpus[1]}-8191", **CORE_FILES}
            self.env.append(f"FAKE_PMU_ATOM={self.cpus[1]}")
        else:
            pmus["cpu"] = {"type": CORE, **CORE_FILES}
        for pmu, files in pmus.items():
            for name, text in files.items():
                path = bench.dir / "sys/bus/event_source/devices" / pmu / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(f"{text}\n")
        bench.preload = ("env", *self.env)

    def opened(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]
