"""Makes up small ELF files with call frame information."""
import struct
import zlib
from typing import NamedTuple

TEXT, FUNCTION_SIZE = 0x100, 16
PROGBITS, SYMTAB, STRTAB = 1, 2, 3
ALLOC, EXECUTABLE, COMPRESSED = 2, 4, 0x800


class Machine(NamedTuple):
    number: int
    word: int
    letter: str  # of a word, for struct
    sp: int
    fp: int
    link: int


class Section(NamedTuple):
    name: str
    data: bytes
    type: int = PROGBITS
    flags: int = ALLOC
    link: int = 0


MACHINES = [Machine(62, 8, "Q", 7, 6, 16), Machine(3, 4, "I", 4, 5, 8), Machine(183, 8, "Q", 31, 29, 30)]


def programs(machine: Machine) -> list[bytes]:
    """The rules of one function after another: plain, by frame pointer, by expressions, and outermost."""
    size, saves = 2 * machine.word, bytes([0x80 | machine.fp, 2])
    sums = bytes([0x70 + machine.sp, 0, 0x70 + machine.link, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x30, 0x24, 0x12, 0x1e, 0x30, 0x21, 0x1c, 0x23, size])
    return [bytes([0x41, 0x0e, size]) + saves,
            bytes([0x0c, machine.fp, size]) + saves + bytes([0x0a, 0x41, 0x0e, 0, 0x41, 0x0b]),
            bytes([0x0f, len(sums)]) + sums + bytes([0x16, machine.fp, 3, 0x70 + machine.sp, 0, 0x06, 0x09, 3, 2]),
            bytes([0x07, machine.link])]


def entry(body: bytes) -> bytes:
    body += bytes(-len(body) % 4)
    return struct.pack("I", len(body)) + body


def rules(machine: Machine, is_eh: bool, functions: list[bytes]) -> bytes:
    head = struct.pack("i", 0 if is_eh else -1) + (b"\1zPLR\0" if is_eh else b"\1\0") + bytes([1, 0x80 - machine.word, machine.link])
    data = entry(head + b"\5\2\0\0\xff\3" * is_eh + bytes([0x0c, machine.sp, machine.word, 0x80 | machine.link, 1]))
    for place, program in enumerate(functions):
        bounds = TEXT + place * FUNCTION_SIZE, FUNCTION_SIZE
        data += entry((struct.pack("IIIB", len(data) + 4, *bounds, 0) if is_eh else struct.pack(f"=I2{machine.letter}", 0, *bounds)) + program)
    return data + bytes(4)


def elf(machine: Machine, sections: list[Section]) -> bytes:
    """The first section is at TEXT, and addresses are offsets."""
    word, is_wide = machine.letter, machine.word == 8
    names = b"".join(b"\0" + section.name.encode() for section in sections) + b"\0.shstrtab\0"
    sections = [*sections, Section(".shstrtab", names, STRTAB, 0)]
    layout = f"=II4{word}II2{word}"
    body, headers = b"", bytes(struct.calcsize(layout))
    for section in sections:
        name, at = names.index(b"\0" + section.name.encode() + b"\0") + 1, TEXT + len(body)
        headers += struct.pack(layout, name, section.type, section.flags, at, at, len(section.data), section.link, 0, 1, 0)
        body += section.data + bytes(-len(section.data) % 8)
    end = TEXT + len(body)
    segment = struct.pack("II6Q", 1, 5, 0, 0, 0, end, end, 1) if is_wide else struct.pack("8I", 1, 0, 0, 0, end, end, 5, 1)
    size = 64 if is_wide else 52
    header = b"\x7fELF" + bytes([1 + is_wide, 1, 1]) + bytes(9) + struct.pack(
        f"=HHI3{word}I6H", 3, machine.number, 1, TEXT, size, end, 0, size, len(segment), 1, struct.calcsize(layout), len(sections) + 1, len(sections))
    return (header + segment).ljust(TEXT, b"\0") + body + headers


def with_rules(machine: Machine, form: str, functions: list[bytes] | None = None) -> bytes:
    """`form` is the section that has the rules. With .zdebug_frame it is a .debug_frame that zlib has packed."""
    functions = functions or programs(machine)
    names = [b"plain", b"_Z6framedv", b"__kernel_rt_sigreturn", b"_start"]
    strings = b"\0" + b"\0".join(names) + b"\0"
    symbols = bytes(24 if machine.word == 8 else 16)
    for place, name in enumerate(names):
        at, bounds = strings.index(name), (TEXT + place * FUNCTION_SIZE, FUNCTION_SIZE)
        symbols += struct.pack("IBBHQQ", at, 0x12, 0, 1, *bounds) if machine.word == 8 else struct.pack("IIIBBH", at, *bounds, 0x12, 0, 1)
    frames = Section(form, rules(machine, form == ".eh_frame", functions))
    if form == ".zdebug_frame":
        frames = Section(".debug_frame", struct.pack(f"3{machine.letter}", 1, len(frames.data), 1) + zlib.compress(frames.data), flags=COMPRESSED)
    return elf(machine, [Section(".text", bytes(FUNCTION_SIZE * 8), flags=ALLOC | EXECUTABLE), Section(".symtab", symbols, SYMTAB, 0, 3),
                         Section(".strtab", strings, STRTAB, 0), frames])
