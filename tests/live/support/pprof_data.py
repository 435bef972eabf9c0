"""Makes up protocol buffers, as pprof's files and simpleperf's tables have them."""


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + varint(value >> 7)


def message(*fields: tuple[int, int | bytes]) -> bytes:
    return b"".join(varint(tag << 3) + varint(value) if isinstance(value, int) else varint(tag << 3 | 2) + varint(len(value)) + value
                    for tag, value in fields)
