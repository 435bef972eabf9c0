"""Makes up and reads protocol buffers, as pprof's files and simpleperf's tables have them."""
from collections import defaultdict


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + varint(value >> 7)


def message(*fields: tuple[int, int | bytes]) -> bytes:
    return b"".join(varint(tag << 3) + varint(value) if isinstance(value, int) else varint(tag << 3 | 2) + varint(len(value)) + value
                    for tag, value in fields)


def fields(data: bytes) -> dict[int, list]:
    """The values of each tag."""
    values, rest = defaultdict(list), iter(data)

    def number(byte):
        return byte if byte < 0x80 else byte & 0x7f | number(next(rest)) << 7

    for key in map(number, rest):
        value = number(next(rest))
        values[key >> 3].append(bytes(next(rest) for _ in range(value)) if key & 7 == 2 else value)
    return values
