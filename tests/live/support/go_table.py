"""Makes up the smallest Go program: an ELF file with a .gopclntab of any format, and its module data."""
import struct

import elf_file
from elf_file import TEXT, Machine, Section

MAGICS = 0xfffffffb, 0xfffffffa, 0xfffffff0, 0xfffffff1
NAMES = ["main.leaf", "runtime.asyncPreempt", "runtime.systemstack.func1", "runtime.systemstack", "runtime.newstack", "runtime.morestack",
         "runtime.cgocallback", "runtime.systemstack_switch", "runtime.asmcgocall", "runtime.sigreturn", "runtime.mcall", "runtime.goexit"]
SIZE = 32  # of each function
DELTA = 24  # of each, from its ninth byte on


def runs(*pairs: tuple[int, int]) -> bytes:
    """Encodes small values, each with its length."""
    changes = [value - before for (value, _), before in zip(pairs, [-1, *(value for value, _ in pairs)])]
    return b"".join(bytes([2 * change if change >= 0 else -2 * change - 1, length]) for change, (_, length) in zip(changes, pairs)) + b"\0"


def aligned(data: bytes) -> bytes:
    return data + bytes(-len(data) % 8)


def code(machine: Machine) -> bytes:
    """Each function calls the one before it, and that call returns to its seventeenth byte."""
    call = struct.pack("=4xi", (0x94 << 24 | -(SIZE + 12) // 4 & 0x3ffffff) - 2**32) if machine.number == 183 else struct.pack("=3xBi", 0xe8, -SIZE - 16)
    return (bytes(8) + call).ljust(SIZE, b"\0") * len(NAMES)


def program(machine: Machine, magic: int) -> bytes:
    """In the second half of each function, main.leaf is inlined."""
    def words(*values: int) -> bytes:
        return struct.pack(f"{len(values)}{machine.letter}", *values)

    def u32(*values: int) -> bytes:
        return struct.pack(f"{len(values)}I", *values)

    version, count = MAGICS.index(magic), len(NAMES)
    field, base = (words, TEXT) if version < 2 else (u32, 0)
    tree_at = TEXT + SIZE * count
    table_at, index_size = tree_at + 24, len(aligned(field(*[0] * (2 * count + 1)) + u32(0)))
    header_size = 8 + machine.word * (1, 7, 8, 8)[version]
    names_at = len(aligned(bytes(header_size + index_size * (version == 0))))
    names = aligned("".join(f"{name}\0" for name in NAMES).encode())
    tables = [runs((0, 8), (DELTA, 24)), runs((0, 32)), runs((7, 16), (9, 16)), runs((-1, 16), (0, 16))]
    units_at = names_at + len(names)
    files_at, values_at = units_at + 8, units_at + 16
    values = aligned(b"\0" + b"".join(tables))
    records_at = values_at + len(values)
    name_base, file_base, value_base, record_base = (names_at, files_at, values_at, records_at) if version == 0 else (0, 0, 0, index_size)
    sp, files, lines, inlined = (value_base + 1 + len(b"".join(tables[:place])) for place in range(4))
    index, records = b"", b""
    for place, name in enumerate(NAMES):
        index += field(base + SIZE * place, record_base + len(records))
        data = [0] * (4 if version == 0 else 3) + [tree_at if version < 2 else 0]
        record = (field(base + SIZE * place) + u32(name_base + names.index(f"{name}\0".encode()), 0, 0, sp, files, lines, 3)
                  + bytes((0, 4, 4, 8)[version]) + bytes([0, 0, 0, len(data)]) + u32(0, 0, inlined))
        records += aligned(record + bytes(-len(record) % len(field(0))) + field(*data))
    index = aligned(index + field(base + SIZE * count) + u32(units_at))
    offsets = [] if version == 0 else [1] + [TEXT] * (version > 1) + [names_at, units_at, files_at, values_at, records_at]
    header = struct.pack("IHBB", magic, 0, 1, machine.word) + words(count, *offsets)
    table = (aligned(header + index * (version == 0)) + names + u32(file_base, 0) + b"main.go\0" + values + index * (version > 0) + records)
    if version == 0:
        starts = [(0, len(table)), (header_size, count + 1), (units_at, 1)]
    else:
        starts = [(names_at, len(names)), (units_at, 2), (files_at, 8), (values_at, len(values)), (records_at, len(table) - records_at), (records_at, count + 1)]
    module = [table_at] * (version > 0) + [word for at, size in starts for word in (table_at + at, size, size)] + [0, TEXT, tree_at, TEXT]
    tree = u32(0, name_base, 0, 0, 0, 0) if version == 3 else u32(0, 0, 0, name_base, 0, 0)
    return elf_file.elf(machine, [Section(".text", code(machine), flags=elf_file.ALLOC | elf_file.EXECUTABLE), Section(".rodata", tree),
                                  Section(".gopclntab", table), Section(".noptrdata", words(*module, *[tree_at] * (41 - len(module)))),
                                  Section(".go.buildinfo", b"\xff Go buildinf:\x08\x02" + bytes(16) + b"\x08go1.21.0")])
