"""seeds.py PTOP FOLDER: writes the seeds and the dictionary of each fuzz target."""
import gzip
import lzma
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/live/support"))

import elf_file  # noqa: E402
import go_table  # noqa: E402
import perf_data as made  # noqa: E402
import traces  # noqa: E402
from perf_data import KERNEL, USER, Attr, padded, record, words  # noqa: E402
from pprof_data import message, varint  # noqa: E402

KERNEL_TEXT = 0xffffffff81000000
KALLSYMS = "ffffffff81000000 T _text\nffffffff81000100 T schedule\nffffffff81000200 T _etext\nffffffffc0000000 t probe\t[disk]\n"
EXTREMES = [words(value) for value in (0, 1, 2**31, 2**32 - 1, 2**62, 2**63 - 1, 2**63, 2**64 - 1, 2**64 - 128, 2**64 - 512)]


def u32(*values: int) -> bytes:
    return struct.pack(f"{len(values)}I", *values)


def sized(data: bytes) -> bytes:
    return u32(len(data)) + data


def text(value: str) -> bytes:
    return sized(padded(value))


def literals(*patterns: str) -> list[bytes]:
    """The short strings in some of the sources, which are the words that they know."""
    assert all(any(ROOT.glob(pattern)) for pattern in patterns), f"one of {patterns} matches no file"
    sources = b"".join(path.read_bytes() for pattern in patterns for path in sorted(ROOT.glob(pattern)))
    return sorted({word for word in re.findall(rb'"((?:[^"\\\n]|\\.)*)"', sources) if re.fullmatch(rb"[^ %\\]{2,28}", word)})


def life(attr: Attr, **more: bytes) -> list[bytes]:
    """A process that maps code, forks, is sampled in several places, and exits."""
    step = 3 * 10**8
    chain = words(6, 2**64 - 128, KERNEL_TEXT + 0x110, 2**64 - 512, 0x1010, 0x1031, 0x2010)
    identity = struct.pack("B3x", 20) + b"\xab" * 20
    return [
        attr.comm(1, "app", USER | made.EXEC), attr.map(2, 0x1000, "/one.so"), attr.map(2, 0x3000, "//anon"),
        attr.other(10, u32(7, 7) + words(0x2000, 0x1000, 0) + identity + u32(5, 2) + padded("/two.so"), 3, USER | 1 << 14),
        attr.map(3, 0x9000, "[heap]", USER | 1 << 13), attr.map(3, KERNEL_TEXT, "[kernel.kallsyms]_text", KERNEL, KERNEL_TEXT),
        attr.map(3, 0xffffffffc0000000, "/lib/disk.ko", KERNEL), attr.other(7, u32(8, 7, 8, 7) + words(4), 4),
        attr.other(17, words(0xffffffffa0000000) + u32(64, 1) + padded("bpf_prog"), 5), attr.other(19, words(5) + padded("/slice"), 5),
        attr.sample(step, 0x1010, **more), attr.sample(2 * step, 0x2010, pid=8, **more),
        attr.sample(4 * step, KERNEL_TEXT + 0x110, misc=KERNEL, **{"callchain": chain, **more}),
        attr.other(14, b"", 4 * step + 1, 1 << 13), attr.other(14, b"", 6 * step, 0), attr.other(5, words(1, 1, 1), 6 * step),
        attr.sample(7 * step, 0xffffffffa0000010, misc=KERNEL, **more), attr.other(4, u32(8, 7, 8, 7) + words(9), 8 * step),
        attr.other(2, words(1, 3), 9 * step), attr.other(13, words(2), 9 * step), attr.sample(11 * step, 0x3010, **more)]


DETAILS = {"addr": words(0x9008), "weight": words(30), "data_src": words(0x42 << 5), "cgroup": words(5),
           "branches": words(2, 0x1010, 0x1020, 1, 0x2010, 0x1020, 2), "regs": words(2, 0x7000, 0x7010),
           "stack": words(32, 0x7010, 0x1031, 0, 0x2010, 24)}
LAYOUTS = ["", "callchain", "callchain regs stack cgroup", "addr raw branches weight data_src regs_intr phys_addr transaction"]


def records() -> Iterator[bytes]:
    for layout in LAYOUTS:
        attrs = [Attr(f"identifier ip tid time period {layout} {'callchain' * (id == 3)}", id=id) for id in (1, 2, 3)]
        for attr in attrs:
            yield b"".join(each.bytes[24:40] + words(8, 3) for each in attrs) + b"".join(life(attr, **DETAILS))


def features(attrs: list[Attr]) -> dict[int, bytes]:
    names = ["cpu_core/cycles/u", "cpu_atom/cycles/u", "instructions"]
    symbols = b"/one.so\0" + struct.pack("=IQI", 2, 0x5000, 2) + words(0x5010) + u32(8) + b"_Z5innerv\0" + words(0x5020) + u32(32) + b"outer\0"
    return {
        2: record(0, bytes(4) + b"\xcd" * 20 + bytes(4) + padded("/one.so"), USER), 3: text("far"), 4: text("6.1"), 6: text("x86_64"), 7: u32(4, 4),
        12: u32(len(attrs), 8) + b"".join(words(0) + u32(1) + text(name) + words(attr.id) for attr, name in zip(attrs, names)),
        13: u32(2) + text("0-1") + text("2,3") + u32(1) + text("0") + u32(0, 0, 1, 0, 0, 1, 1, 1), 17: u32(1) + text("{}") + u32(0, 2),
        29: words(1, 10**18, 0), 128: sized(symbols + words(0)), 129: b"event_type_info\0raw-loads,4,0\0",
        132: sized(message((1, b"/two.so"), (2, 2), (3, 0x100), (4, message((1, 0x110), (2, 16), (3, b"leaf"))), (6, message((1, 0)))))}


def recordings() -> Iterator[bytes]:
    kallsyms = record(32769, u32(len(KALLSYMS)) + padded(KALLSYMS))
    for place, layout in enumerate(LAYOUTS):
        attrs = [Attr(f"ip tid time id cpu period {layout}", type=4 * (place == 3), config=config, id=1 + config) for config in (0, 1)]
        body = [*life(attrs[0], **DETAILS), made.ROUND, attrs[1].sample(10**9, 0x1010, **DETAILS), made.ROUND]
        yield made.file(attrs, kallsyms, *body, features=features(attrs))
        yield made.pipe(attrs, record(80, words(128) + features(attrs)[128]), record(78, words(2, 2) + padded("named")), *body)
    group = [Attr("ip tid time id read", config=config, id=1 + config, period=50 - 50 * config, read_format=12) for config in (0, 1)]
    yield made.file(group, *life(group[0], read=words(2, 50, 1, 7, 2)))
    calls = Attr("ip tid time period callchain branches", branch_type=1 << 11)
    yield made.file([calls], record(32772, kallsyms[:50]), record(32772, kallsyms[50:]), record(32773, b""), *life(calls, **DETAILS))
    plain = Attr("ip tid", type=1)
    yield made.file([plain], record(32774, words(1, 0, 1)), record(71, words(8, 0, 0, 0, 0)), bytes(8), *life(plain))
    yield made.pipe([calls], record(66, words(8)), bytes(8), made.packed(b"".join(life(calls, **DETAILS)), 300))


def trace_recordings(folder: Path) -> Iterator[bytes]:
    """Their code is in `folder`, and is found by its build id."""
    code = {"branch": b"\x90\x75\xfd\xe8\0\0\0\0\xff\xe0\x0f\x05"}
    at = traces.ARM_BASE + elf_file.TEXT
    steps = [traces.Step(at + offset, size, kind) for offset, size, kind in
             [(0, 1, "plain"), (1, 2, "conditional")] * 9 + [(3, 5, "direct"), (8, 2, "indirect"), (10, 2, "far")]]
    for is_wide in False, True:
        for kind, program, pieces in [(traces.PT_TYPE, traces.program(elf_file.MACHINES[0], code), traces.pt_pieces(steps, [5], psb_every=7)),
                                      (traces.ETM_TYPE, traces.ARM_PROGRAM, [traces.framed({0x10: traces.etm_run([3, 2], 7)})])]:
            recording, path = traces.Recording(kind, is_wide), folder.resolve() / f"code-{kind}"
            path.write_bytes(program)
            recording.identify(path)
            recording.map(path, traces.ARM_BASE)
            recording.poke(500, KERNEL_TEXT, b"\x90", b"\xc3")
            recording.switch_out(900, 7)
            recording.add(*pieces, is_chunk_first=is_wide)
            yield recording.file()


def profiles(ptop: str) -> Iterator[bytes]:
    yield gzip.decompress((ROOT / "tests/fixtures/format-1.pb.gz").read_bytes())
    for recorded in "folder-4/db1/1m/*", "folder-4/db1/*T030006*":  # with a history, and with a mark
        yield gzip.decompress(next((ROOT / "tests/fixtures").glob(recorded)).read_bytes())
    for recording in list(recordings())[:8:2]:
        done = subprocess.run([ptop, "--no-config", "-i", "-", "--format", "pprof", "--metric", "mine=1/seconds"],
                              input=recording, capture_output=True, env={"HOME": "/nonexistent"})
        if done.returncode:
            sys.exit(done.stderr.decode(errors="replace"))
        yield gzip.decompress(done.stdout)
    strings = ["", "samples", "count", "cpu", "nanoseconds", "/bin/app", "abcd", "main", "leaf", "main.go", "thread", "pid"]
    foreign = message(
        (1, message((1, 1), (2, 2))), (1, message((1, 3), (2, 4))), (3, message((1, 1), (5, 5), (6, 6))),
        (2, message((1, b"\1\2"), (2, b"\3\x64"), (3, message((1, 10), (2, 7))), (3, message((1, 11), (3, 7))))), (2, message((1, b"\2"), (2, b"\1\x20"))),
        (4, message((1, 1), (2, 1), (3, 16), (4, message((1, 2), (2, 5))), (4, message((1, 1), (2, 9))))), (4, message((1, 2), (3, 32))),
        (5, message((1, 1), (2, 7), (4, 9))), (5, message((1, 2), (3, 8), (4, 9))), *((6, each.encode()) for each in strings),
        (9, 10**18), (10, 10**9), (12, 10**7), (14, 3))
    folded = b"app;main;parse 75\r\n\napp;main;read_[k] 2.5\n"
    yield from (foreign, gzip.compress(foreign, mtime=0), folded, lzma.compress(folded))


def node_changes() -> Iterator[bytes]:
    """For each version, at the start of the optimised code, within it and past it: no change, and one of each kind."""
    for version in range(3):
        for offset in 0, 40, 255:
            head = bytes([version, offset, 0, 3])
            yield head
            yield head + b"".join(struct.pack("<HBQ", 700 + 9 * kind, kind, 600) for kind in range(4))


def jit_files() -> Iterator[bytes]:
    def entry(kind: int, time: int, body: bytes) -> bytes:
        return u32(kind, 16 + len(body)) + words(time) + body

    def load(time: int, address: int, name: bytes) -> bytes:
        return entry(0, time, u32(7, 7) + words(address, address, 16, time) + name + b"\0" + b"\x90" * 16)

    yield b"0x1000 0x10 JS:*a /x/y.js:1\r\n\n  2000\t10  int b(int) \nnonsense\n1008 1000 _Z4overv\n1000 8 JS:*a\n2000 10 int b(int)\n5000 10 half"
    yield (u32(0x4A695444, 1, 40, 62, 0, 7) + words(1, 0) + load(5, 0x1000, b"first") + entry(2, 6, words(0x1000, 0)) + load(10**8, 0x1008, b"second") +
           entry(1, 2 * 10**8, u32(7, 7) + words(0, 0x1008, 0x3000, 16, 1)) + load(3 * 10**8, 0x1000, b"third") + entry(3, 4 * 10**8, b""))


def library(*flags: str) -> bytes:
    """As a linker makes one: with stubs, and an index of its rules."""
    source = 'int f(int); static void *pick(void) { return f; } int g(int) __attribute__((ifunc("pick"))); int v; int h(void) { return f(v) + g(1); }'
    with tempfile.NamedTemporaryFile() as out:
        subprocess.run(["cc", "-xc", "-", "-O1", "-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16",
                        "-o", out.name, *flags], input=source, text=True, check=True)
        return Path(out.name).read_bytes()


def stacks() -> Iterator[bytes]:
    mini = elf_file.Section(".gnu_debugdata", lzma.compress(elf_file.with_rules(elf_file.MACHINES[0], ".eh_frame"), check=lzma.CHECK_NONE, preset=0))
    for file in library(), library("-s"), elf_file.elf(elf_file.MACHINES[0], [mini, elf_file.Section(".gnu_debuglink", b"none.debug\0\0\1\2\3\4")]):
        yield struct.pack("=BBHQ", 1, 0, 64, 0) + words(*[0x7000] * 32) + bytes(64) + file
    for number, machine in enumerate(elf_file.MACHINES, 1):
        starts = [elf_file.TEXT + elf_file.FUNCTION_SIZE * place + 8 for place in range(len(elf_file.programs(machine)))]
        for flags, form in (0, ".eh_frame"), (4, ".debug_frame"), (3, ".zdebug_frame"):
            links = [word for place, start in enumerate([*starts[:3], 2**20 + 8, *starts[3:]], 1) for word in (0x7000 + 2 * machine.word * place, start)]
            stack = struct.pack(f"{len(links)}{machine.letter}", *links) + bytes(600 * (flags == 3))
            registers = words(*(starts[1] if place == machine.link else 0x7000 for place in range(32)))
            yield struct.pack("=BBHQ", number, flags, len(stack), starts[0]) + registers + stack + elf_file.with_rules(machine, form)

        for first in range(0, len(go_table.NAMES), 2):
            returns = [elf_file.TEXT + go_table.SIZE * place + 16 for place in range(first, len(go_table.NAMES))]
            stack = b"".join(struct.pack(f"4{machine.letter}", address, 0, 0x7010 + 32 * place, address) for place, address in enumerate(returns[1:], 1))
            registers = words(*(0x7010 if place == machine.fp else 0x7000 for place in range(32)))
            sample = registers + stack + bytes([len(returns)]) + words(*returns)
            program = go_table.program(machine, go_table.MAGICS[-1])
            yield struct.pack("=BBHQ", number, 16, len(stack), returns[0]) + sample + program

            saved_pc = elf_file.TEXT + go_table.SIZE * (go_table.NAMES.index("runtime.morestack") + 1) + 16
            record = bytes(32) + words(0xc000, 0x9000 + len(stack), 0x9000, saved_pc, 0x7020, 0x9000) + stack
            yield struct.pack("=BBHQ", number, 48, len(stack), returns[0]) + sample + struct.pack("H", len(record)) + record + program


def go_programs() -> Iterator[bytes]:
    """The last of them have the instructions that load the current g."""
    yield from (go_table.program(machine, magic) for machine in elf_file.MACHINES for magic in go_table.MAGICS)
    x86_64 = elf_file.MACHINES[0]
    for code in "64488b3c25f8ffffff", "48c7c1f8ffffff64488b39", "488b0d0010000064488b39":
        functions = bytes.fromhex(code).ljust(go_table.SIZE, b"\0") * len(go_table.NAMES)
        yield go_table.program(x86_64, go_table.MAGICS[-1]).replace(go_table.code(x86_64), functions)


def go_threads() -> Iterator[bytes]:
    """The current g, an m, its g0, gsignal and curg, and the stack of that."""
    m, g0, gsignal, curg, stack = (0x10000 + offset for offset in (8, 32, 112, 192, 272))
    for current in g0, gsignal:
        yield (words(current, g0, gsignal, curg) + 2 * words(*[0] * 6, m, 0, 0, 0)
               + words(stack, stack + 4000, 0, 0, 0, 0, m, stack + 64, 0, curg) + bytes(range(250)) * 16)


EVENTS = [
    "cycles:ppu,instructions@f99,{cache-misses,branches:k}:u@1001", "cpu_core/event=0xcd,umask=1,inv,ldlat=3,name='my loads',period=7/uP",
    "mem-loads,cpu_atom/cycles/,cpu_core/open,umask=2/,r1a8:H", "uncore_imc/cas_count_read/,clockticks,imc_0/config=4/", "L1-dcache-load-misses,LLC-stores",
    "skl::MEM_LOAD_RETIRED.L3_MISS:c=1:u", "sched:sched_switch,sched:sched_wak*\0prev_pid != 0 && (COMM ~ 'a&&b' || !next_pid)", "off-cpu\ncpu-clock/freq=max/"]
METRICS = ["ipc, GHz\ncpi", "fpm = [page-faults:u] / [cpu-clock] * 1e6;fpm", "x=-(-.5+[ cycles ]*(2-[instructions]))/SECONDS;ipc=1/0;x=2",
           "a=" + "+".join(f"[r{number}]" for number in range(16)), ";".join(f"m{number}=1" for number in range(64)), "d=" + "(" * 250 + "1" + ")" * 250]
CONFIGS = [
    "# mine\nevent = cpu-clock,minor-faults  # two\nsort = process,dso\nmetric mine = [minor-faults]/seconds\nmetric ipc\norder mine\nfreq = max\n",
    "-e cycles\r--call-graph=dwarf,16K\r--sort 'branch'\r-j any_call,u\rno-metrics = no\rmmap-pages \"2M\"\rzero\rmemory 64MiB\r",
    "delay 0.5s\nwindow all\nentries 5\npercent-limit 1%\nsymfs /\nsource-dir .\ndisassembler-style intel\ncount 7\nchildren on\noff-cpu yes\n",
    "event cycles\nfreq 99\n\f\n-e\ntask-clock\n-c5\n-C\n0-3,8\n-p\n1 2\n--filter\n^(a|b)+[c-e]{2,3}$\n--comms=a,b\n--format=svg\n-n2\n-o%H\n--\nls",
    "\f\n-i\na\n--baseline\nb\n--annotate\nmain\n-K\n--list-events\ncyc"]


def java_steps() -> Iterator[bytes]:
    """Samples in the compiled method, the interpreter and the stubs of tests/unit/runtimes/made_jvm.h, and changes between them."""
    def sample(offset: int, word: int) -> bytes:
        return struct.pack("<BHBB4H", 0, offset, word, 1, 1408, 0, 2048 + 8 * 14, 2048 + 8 * 4)

    samples = sample(256 + 12, 0) + sample(256 + 8, 2) + sample(256 + 40, 0) + sample(1280 + 20, 3) + sample(1280 + 128, 4) + sample(1792 + 32, 3)
    changes = struct.pack("<BHB", 1, 256, 0x90) + struct.pack("<BHQ", 2, 3, 6) + struct.pack("<BHH", 3, 256, 1408) + struct.pack("<BHB", 4, 16000, 0)
    for kind, version in enumerate((8, 11, 17, 21, 23, 25)):
        yield bytes([version]) + samples + changes + samples
        yield bytes([version, 5, kind]) + samples


def python_inputs() -> Iterator[bytes]:
    """For each version: a sound process, a changed one, a description of code, and a source file."""
    for version in range(6):
        lines = compile("for a in b:\n    c\n", "", "exec").co_linetable
        described = struct.pack("<iHHHBBBBBB", 1, 2, 1, len(lines), 2, 1, min(version, 2), 1, 0, 0) + b"f\0a" + lines
        for rest in b"", struct.pack("<HBBI", 400, 7, 1, 512), described, b"class A:\n  def f(x):\n    g(lambda: '''\n''')\n":
            yield bytes([version]) + rest


def write(folder: Path, seeds: Iterable[bytes | str], known: Iterable[bytes]) -> None:
    folder.mkdir(parents=True)
    for place, seed in enumerate(seeds):
        (folder / str(place)).write_bytes(seed.encode() if isinstance(seed, str) else seed)
    folder.with_suffix(".dict").write_text("".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in known))


def main(ptop: str, folder: Path) -> None:
    names = literals("events/generic.c", "events/parse/lookup.c", "tests/unit/events/hybrid.h")
    paths = literals("symbols/cache/dso_cache.c", "symbols/find/proc_maps.c", "symbols/kernel/recorded_kernel.c", "events/perf_data/*.c")
    numbers = [b"-1", b"1e308", b"1e-308", b"4294967295", b"9223372036854775807", b"-9223372036854775808"]
    write(folder / "config", CONFIGS, literals("src/cli/option_table.c", "src/profile/keys/keys.c", "events/parse/branch_filter.c") + numbers)
    write(folder / "events", EVENTS, names + literals("events/parse/grammar.c", "events/parse/terms.c") + numbers)
    write(folder / "go", go_programs(), EXTREMES + literals("symbols/elf/go_file.c") + [u32(magic) for magic in go_table.MAGICS])
    write(folder / "goroutine", go_threads(), EXTREMES)
    write(folder / "java", java_steps(), EXTREMES)
    write(folder / "jit", jit_files(), EXTREMES + [b"ffffffffffffffff", b"ffffffff"])
    write(folder / "metrics", METRICS, names + literals("src/profile/metrics/builtins.c") + numbers)
    write(folder / "node", node_changes(), EXTREMES)
    write(folder / "perf_data", [*recordings(), *trace_recordings(folder)], EXTREMES + paths)
    write(folder / "pprof", profiles(ptop), literals("src/report/pprof/*", "src/file/pprof/*", "events/generic.c") + numbers + [varint(2**63 - 1), varint(2**64 - 1)])
    write(folder / "python", python_inputs(), EXTREMES + literals("src/runtimes/python/scopes.c"))
    write(folder / "records", records(), EXTREMES + paths)
    write(folder / "unwind", stacks(), EXTREMES + literals("symbols/dwarf/cfi.c", "symbols/elf/plt.c", "symbols/unwind/unwind.c", "symbols/unwind/frames.c", "symbols/elf/decompress.c"))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
