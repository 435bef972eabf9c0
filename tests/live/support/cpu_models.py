"""What the events of real CPUs count, given what becomes of a function's slots.

The codes and counters are from the vendors' tables in Linux 6.12. The counts follow from what each event means, and not from
ptop's formulas.
"""
from types import SimpleNamespace

CYCLES, INSTRUCTIONS = 0xfff000, 0xfff001
FIXED_INSTRUCTIONS, FIXED_CYCLES, FIXED_SLOTS, FIRST_SLOTS_METRIC = 1 << 32, 1 << 33, 1 << 35, 1 << 40
SLOTS_ALIASES = ["retiring", "bad-spec", "fe-bound", "be-bound", "heavy-ops", "br-mispredict", "fetch-lat", "mem-bound"]


def slots(retiring, heavy, bad, mispredicts, frontend, latency, backend, memory):
    assert retiring + bad + frontend + backend == 100
    return SimpleNamespace(**{name: percent / 100 for name, percent in locals().items()})


# In the order of the functions of tests/workloads/pipeline.c.
FUNCTIONS = {"chase": slots(10, 1, 4, 3, 6, 4, 80, 70), "guess": slots(24, 2, 52, 48, 14, 9, 10, 4),
             "sprawl": slots(22, 2, 6, 4, 60, 50, 12, 6), "divide": slots(20, 3, 3, 2, 5, 3, 72, 8),
             "add": slots(86, 4, 3, 2, 4, 2, 7, 3), "balanced": slots(16, 2, 4, 3, 40, 20, 40, 20)}
METRICS = {"retiring": lambda f: f.retiring, "bad-speculation": lambda f: f.bad, "frontend-bound": lambda f: f.frontend,
           "backend-bound": lambda f: f.backend, "heavy-operations": lambda f: f.heavy, "light-operations": lambda f: f.retiring - f.heavy,
           "branch-mispredicts": lambda f: f.mispredicts, "machine-clears": lambda f: f.bad - f.mispredicts,
           "fetch-latency": lambda f: f.latency, "fetch-bandwidth": lambda f: f.frontend - f.latency,
           "memory-bound": lambda f: f.memory, "core-bound": lambda f: f.backend - f.memory}


def intel_ratios(f, stores):
    """Of the cycles in which the back end stalls or is hardly used, those with a load or a store pending are for memory."""
    weak, used = f.backend, 0.02
    for_stores = 0.1 * f.memory
    return {0xc5: f.mispredicts / 15, 0x10401c3: (f.bad - f.mispredicts) / 15, stores: for_stores, 0x140014a3: f.memory - for_stores,
            0x4a6: used, 0x2a6: 0.01, 0x40004a3: weak - for_stores - 0.01 - f.retiring * used}


def skylake(f, width=4):
    recovery = 0.3 * f.bad * width / 4
    return {0x19c: width * f.frontend, 0x400019c: width * f.latency / 4, 0x2c2: width * f.retiring, 0x10d: recovery,
            0x10e: width * (f.retiring + f.bad) - 4 * recovery, **intel_ratios(f, 0x40a6)}


def skylake_with_smt(f):
    """The sibling runs for half of the time, and then takes half of the slots."""
    return {**skylake(f, 3), 0x13c: 0.02, 0x23c: 0.01}


def slots_group(f, width, dropped, cleared):
    parts = [f.retiring, f.bad - dropped + cleared, f.frontend + dropped, f.backend - cleared, f.heavy, f.mispredicts, f.latency + dropped, f.memory]
    return {0x400: width, **{0x8000 + 0x100 * place: width * part for place, part in enumerate(parts)}}


def ice_lake(f, dropped=0.02, cleared=0.05):
    return {0x1a4: 5, 0x2c2: 5 * f.retiring, 0x100d: 5 * dropped, 0x19c: 5 * (f.frontend + dropped), 0x500019c: f.latency + dropped,
            0x104010d: cleared, 0x2a4: 5 * (f.backend - cleared), **intel_ratios(f, 0x20040a6), **slots_group(f, 5, dropped, cleared)}


def golden_cove(f, dropped=0.025):
    return {0x1a4: 6, 0x2c2: 6 * f.retiring, 0x1c2: 6 * f.heavy, 0x10ad: 6 * dropped, 0x19c: 6 * (f.frontend + dropped),
            0x600019c: f.latency + dropped, 0x2a4: 6 * f.backend, 0x10a4: 6 * f.memory, 0x8a4: 6 * f.mispredicts, **slots_group(f, 6, dropped, 0)}


def atom(f, width, retiring):
    return {retiring: width * f.retiring, 0x71: width * f.frontend, 0x7271: width * f.latency, 0x74: width * f.backend,
            0x73: width * f.bad, 0x473: width * f.mispredicts}


def zen(f, width, resyncs):
    return {0xc1: width * f.retiring, 0x1000000c2: width * f.heavy, 0x7aa: width * (f.retiring + f.bad), 0x1000001a0: width * f.frontend,
            0x1000001a0 | width << 24: f.latency, 0x100001ea0: width * f.backend, 0x2d6: f.backend, 0xa2d6: f.memory,
            0xc3: f.mispredicts / 15, resyncs: (f.bad - f.mispredicts) / 15}


def neoverse(f, width, to_frontend, to_backend, excess=0):
    """A mispredicted branch stalls for four cycles, which count as stalls of the front or back end."""
    mispredicts = f.bad / 8
    issued = f.retiring + f.bad - 4 * mispredicts
    return {0x10: mispredicts, 0x3a: width * f.retiring, 0x3b: width * issued, 0x3f: width * (1 - issued) + excess,
            0x3e: width * (f.frontend + to_frontend * mispredicts) + excess, 0x3d: width * (f.backend + to_backend * mispredicts)}


def core(counters, counts, fixed=False, slots_metrics=0, constraints={}, files={}, rules=()):
    """`counts` gives the occurrences in a cycle."""
    usable = {-1: (1 << counters) - 1, **constraints}
    if fixed:
        usable |= {CYCLES: usable[-1] | FIXED_CYCLES, INSTRUCTIONS: usable[-1] | FIXED_INSTRUCTIONS}
    if slots_metrics:
        usable |= {0x400: FIXED_SLOTS, **{0x8000 + 0x100 * place: FIRST_SLOTS_METRIC << place for place in range(slots_metrics)}}
        files = {**files, "events/slots": "event=0x00,umask=0x4",
                 **{f"events/topdown-{name}": f"event=0x00,umask={0x80 + place:#x}" for place, name in enumerate(SLOTS_ALIASES[:slots_metrics])}}
    return SimpleNamespace(usable=usable, counts=counts, files=files, rules=[*rules, *["slots"] * bool(slots_metrics)])


GOLDEN_COVE = core(8, golden_cove, True, 8, {0x8a4: 1, 0x8203: 0xf}, rules=["mem-loads-aux"],
                   files={"events/mem-loads": "event=0xcd,umask=0x1,ldlat=3", "format/ldlat": "config1:0-15"})
GRACEMONT = core(6, lambda f: atom(f, 5, 0xc2), True, files={"events/topdown-retiring": "event=0xc2,umask=0x0"})
CRESTMONT = core(8, lambda f: atom(f, 6, 0x72), True)
FIVE_SLOTS = {"caps/slots": "0x00000005"}

# For each CPU, its id and its cores by the name of their PMU.
MODELS = {
    "Skylake": ("GenuineIntel-6-55-7", {"cpu": core(4, skylake, True)}),
    "Skylake with SMT": ("GenuineIntel-6-9E-D", {"cpu": core(4, skylake_with_smt, True)}),
    "Ice Lake": ("GenuineIntel-6-6A-6", {"cpu": core(8, ice_lake, True, 4)}),
    "Sapphire Rapids": ("GenuineIntel-6-8F-8", {"cpu": GOLDEN_COVE}),
    "Granite Rapids": ("GenuineIntel-6-AD-1", {"cpu": GOLDEN_COVE}),
    "Alder Lake N": ("GenuineIntel-6-BE-0", {"cpu": GRACEMONT}),
    "Sierra Forest": ("GenuineIntel-6-AF-3", {"cpu": CRESTMONT}),
    "Zen 4": ("AuthenticAMD-25-11-1", {"cpu": core(6, lambda f: zen(f, 6, 0x96))}),
    "Zen 5": ("AuthenticAMD-26-44-0", {"cpu": core(6, lambda f: zen(f, 8, 0x19f))}),
    "Neoverse V1": ("0x00000000411fd401", {"armv8_pmuv3_0": core(6, lambda f: neoverse(f, 8, 4, 0), True)}),
    "Neoverse N2 r0p0": ("0x00000000410fd490", {"armv8_pmuv3_0": core(6, lambda f: neoverse(f, 5, 1, 3, 1), True, files=FIVE_SLOTS)}),
    "Neoverse N2": ("0x00000000410fd493", {"armv8_pmuv3_0": core(6, lambda f: neoverse(f, 5, 1, 3), True, files=FIVE_SLOTS)}),
    "Neoverse V2": ("0x00000000410fd4f1", {"armv8_pmuv3_0": core(6, lambda f: neoverse(f, 8, 1, 3), True, files={"caps/slots": "0x00000008"})}),
    "Alder Lake": ("GenuineIntel-6-97-2", {"cpu_core": GOLDEN_COVE, "cpu_atom": GRACEMONT}),
    "Meteor Lake": ("GenuineIntel-6-AA-4", {"cpu_core": GOLDEN_COVE, "cpu_atom": CRESTMONT}),

    # ptop has no top-down events for these.
    "Haswell": ("GenuineIntel-6-3F-2", {"cpu": core(4, lambda f: {}, True)}),
    "Zen 3": ("AuthenticAMD-25-21-0", {"cpu": core(6, lambda f: {0xc4: 0.1}, files={"events/branch-brs": "event=0xc4"}, rules=["brs"])}),
}
