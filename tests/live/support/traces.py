"""Makes up hardware traces of known runs, as the manuals of Intel PT and ETMv4 describe them, and recordings that have them."""
import struct
from collections import Counter
from typing import NamedTuple

import elf_file
import perf_data
from perf_data import Attr, record, words

PT_TYPE, ETM_TYPE = 8, 9
TRUNCATED, RAW = 1, 0x100
PSB, PSBEND, MODE_64, OVERFLOW = b"\2\x82" * 8, b"\2\x23", b"\x99\1", b"\2\xf3"
TIP, TIP_PGE, TIP_PGD, FUP = 0x0d, 0x11, 0x01, 0x1d
MTC_BIT = 1 << 9
BUILD_ID, NOTE = bytes(range(1, 21)), 7


class Step(NamedTuple):
    """An instruction that has run. `kind` is "plain", "direct", "conditional", "indirect" or "far", which leaves the trace."""
    address: int
    size: int
    kind: str


def taken_branches(steps):
    """How often each branch led where. The target of a far one is None."""
    return Counter((step.address, None if step.kind == "far" or not after else after.address) for step, after in zip(steps, [*steps[1:], None])
                   if step.kind != "plain" and (step.kind != "conditional" or after.address != step.address + step.size))


class IntelPt:
    def __init__(self):
        self.data, self.bits, self.last_ip = b"", [], None

    def add(self, packet):
        if self.bits:
            self.data += bytes([int("1" + "".join("01"[bit] for bit in self.bits) + "0", 2)])
        self.data, self.bits = self.data + packet, []

    def add_ip(self, kind, address):
        is_near = self.last_ip is not None and address >> 16 == self.last_ip >> 16
        self.add(bytes([kind | (1 if is_near else 3) << 5]) + words(address)[:2 if is_near else 6])
        self.last_ip = address

    def add_time(self, tsc):
        self.add(b"\x19" + words(tsc)[:7])

    def synchronize(self, address=None):
        self.add(PSB + MODE_64)
        self.last_ip = None
        if address:
            self.add_ip(FUP, address)
        self.add(PSBEND)

    def run(self, steps, after=None, psb_every=None, is_traced=lambda address: True):
        """Traces the steps, and stops before the step `after`, as for a context switch. `is_traced` is the address filter."""
        is_on = False
        for place, (step, following) in enumerate(zip(steps, [*steps[1:], after])):
            if not is_traced(step.address):
                continue
            if not is_on:
                self.add(MODE_64)
                self.add_ip(TIP_PGE, step.address)
            elif psb_every and place % psb_every == 0:
                self.synchronize(step.address)
            is_on = step.kind != "far" and is_traced(following.address)
            if step.kind == "far":
                self.add(bytes([TIP_PGD]))
            elif not is_on:
                self.add_ip(TIP_PGD, following.address)
            elif step.kind == "indirect":
                self.add_ip(TIP, following.address)
            elif step.kind == "conditional":
                if len(self.bits) == 6:
                    self.add(b"")
                self.bits.append(following.address != step.address + step.size)
        if is_on:
            self.add_ip(FUP, after.address)
            self.add(bytes([TIP_PGD]))
        return self


def pt_pieces(steps, cuts=(), **options):
    """One piece for each stretch between the cuts. As on a real CPU, only the first begins with a PSB."""
    pieces = []
    for start, end in zip([0, *cuts], [*cuts, len(steps)]):
        trace = IntelPt()
        if not start:
            trace.synchronize()
        pieces.append(trace.run(steps[start:end], steps[end] if end < len(steps) else None, **options).data)
    return pieces


# A program for arm64. `outer` calls `inner` in a loop, which loops itself.
ARM_BASE = 0x400000
ARM_CODE = {"outer": [0xd503201f, 0x94000003, 0xb5ffffc1, 0xd4000001],  # nop, bl inner, cbnz x1 back, svc
            "inner": [0xd503201f, 0xd503201f, 0xb5ffffc0, 0xd65f03c0]}  # nop, nop, cbnz x0 back, ret
ETM_REGISTERS = {"trcidr0": 0x28000ea1, "trcidr1": 0x4100f404, "trcidr2": 0x488, "trcidr8": 0}
ETM_CONTEXT_ID, ETM_OVERFLOW = 1 << 6, b"\0\5"


def program(machine, functions):
    """An ELF file with the code of these functions, one after another from elf_file.TEXT."""
    strings, symbols, at = b"\0" + "\0".join(functions).encode() + b"\0", bytes(24), elf_file.TEXT
    for name, code in functions.items():
        symbols += struct.pack("IBBHQQ", strings.index(name.encode()), 0x12, 0, 1, at, len(code))
        at += len(code)
    return elf_file.elf(machine, [elf_file.Section(".text", b"".join(functions.values()), flags=elf_file.ALLOC | elf_file.EXECUTABLE),
                                  elf_file.Section(".symtab", symbols, elf_file.SYMTAB, 0, 3), elf_file.Section(".strtab", strings, elf_file.STRTAB, 0),
                                  elf_file.Section(".note.gnu.build-id", struct.pack("3I", 4, 20, 3) + b"GNU\0" + BUILD_ID, NOTE)])


ARM_PROGRAM = program(elf_file.MACHINES[2], {name: struct.pack("4I", *code) for name, code in ARM_CODE.items()})


def etm_address(header, address):
    return bytes([header, address >> 2 & 0x7f, address >> 9 & 0x7f]) + words(address)[2:]


def etm_run(loops, tid=0):
    """`inner` loops so many times in each call. For each call, `outer` runs 3 instructions and `inner` 3 * loops + 1."""
    outer, atoms = ARM_BASE + elf_file.TEXT, {True: b"\xf7", False: b"\xf6"}
    data = bytes(11) + b"\x80\1\0\4" + etm_address(0x85, outer) + b"\xb0" + struct.pack("I", tid)
    for place, count in enumerate(loops):
        data += atoms[True] * count + atoms[False] + atoms[True] + etm_address(0x9d, outer + 8) + atoms[place + 1 < len(loops)]
    return data


def framed(streams):
    """The streams of several CPUs, by their trace ids, take turns in CoreSight's frames."""
    frames = b""
    for at in range(0, max(map(len, streams.values())), 14):
        for id, stream in streams.items():
            data = bytes([id << 1 | 1]) + stream[at:at + 14].ljust(14, b"\4")
            low_bits = sum((data[place] & 1) << place // 2 for place in range(2, 15, 2))
            frames += bytes(byte & 0xfe if place and not place % 2 else byte for place, byte in enumerate(data)) + bytes([low_bits])
    return frames


class Recording:
    """The records that perf writes for a trace. Its one CPU is 3, and its times are those of the TSC."""

    def __init__(self, type, is_cpu_wide=False):
        self.attr, self.offset = Attr("ip tid time cpu identifier", type, MTC_BIT * is_cpu_wide, period=1), 0
        info = (words(1, type, 0, 1, 0, 1, 1 << 10, 1 << 11, 3, 0, 1, MTC_BIT, 0xf << 14, 1, 1) if type == PT_TYPE else
                words(3, 1, type << 32 | 1, 0, 0x4040404040404040, 3, 7, ETM_CONTEXT_ID, 0x10, *ETM_REGISTERS.values(), 0))
        self.records = [record(70, info), record(73, words(1) + struct.pack("q16s", -1 if is_cpu_wide else 7, b""))]

    def map(self, path, address, pid=7, time=10, name="traced", is_exec=False):
        ids = struct.pack("ii", pid, pid)
        self.records += [self.attr.other(3, ids + perf_data.padded(name), time, perf_data.EXEC * is_exec, pid),
                         self.attr.other(1, ids + words(address, 0x100000, 0) + perf_data.padded(str(path)), time, pid=pid)]

    def identify(self, path):
        """Says that the file is one of `program`."""
        self.records.append(record(67, struct.pack("i24s", -1, BUILD_ID) + perf_data.padded(str(path)) + bytes(4), perf_data.USER))

    def add(self, *pieces, time=1000, pid=7, flags=0, is_chunk_first=False):
        """One chunk with these pieces, a thousand nanoseconds apart."""
        data, told = b"".join(pieces), []
        padded = data + bytes(-len(data) % 8)
        chunk = [record(71, words(len(padded), self.offset, 0) + struct.pack("4i", 0, -1, 3, 0)) + padded]
        for place, piece in enumerate(pieces):
            told.append(self.attr.other(11, words(self.offset, len(piece), flags), time + 1000 * place, pid=pid))
            self.offset += len(piece)
        self.records += [*chunk, *told] if is_chunk_first else [*told, *chunk]

    def poke(self, time, address, old, new):
        body = words(address) + struct.pack("HH", len(old), len(new)) + old + new
        self.records.append(self.attr.other(20, body + bytes(-len(body) % 8), time))

    def switch_out(self, time, pid):
        self.records.append(self.attr.other(15, words(0), time, 1 << 13, pid))

    def file(self):
        return perf_data.file([self.attr], *self.records)

    def pipe(self):
        return perf_data.pipe([self.attr], *self.records)
