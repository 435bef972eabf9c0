"""Makes up perf.data recordings."""
import struct

FIELDS = ("ip tid time addr read callchain id cpu period stream_id raw branches regs stack weight data_src identifier "
          "transaction regs_intr phys_addr aux cgroup").split()
ORDER = ("identifier ip tid time addr id stream_id cpu period read callchain raw branches regs stack weight data_src "
         "transaction regs_intr phys_addr cgroup aux").split()
KERNEL, USER, EXEC = 1, 2, 1 << 13
BUILD_ID, ASKS_FOR_BUILD_IDS, PRECISE = 1 << 14, 1 << 34, 2 << 15
IN_KERNEL, IN_USER, DEFERRED = (2**64 - marker for marker in (128, 512, 640))
ROUND = struct.pack("IHH", 68, 0, 8)


def words(*values):
    return struct.pack(f"{len(values)}Q", *values)


def chain(*values):
    return words(len(values), *values)


def record(kind, body, misc=0):
    return struct.pack("IHH", kind, misc, 8 + len(body)) + body


def padded(name):
    return name.encode().ljust(len(name) // 8 * 8 + 8, b"\0")


class Attr:
    def __init__(self, fields="ip tid time id cpu period", type=0, config=0, id=1, period=1000, read_format=0, branch_type=8, size=128, flags=0):
        self.fields, self.id = fields.split(), id
        mask = sum(1 << FIELDS.index(field) for field in self.fields)
        self.bytes = (struct.pack("II", type, size) + words(config, period, mask, read_format, 1 << 18 | flags, 0, 0, 0, branch_type, 3, 0, 7)).ljust(size, b"\0")[:size]

    def values(self, time, pid):
        return {"identifier": words(self.id), "tid": struct.pack("ii", pid, pid), "time": words(time), "id": words(self.id),
                "stream_id": words(9), "cpu": words(3)}

    def sample(self, time, ip, period=10, pid=7, misc=USER, **more):
        values = {**self.values(time, pid), "ip": words(ip), "period": words(period), "callchain": chain(IN_USER, ip),
                  "raw": struct.pack("I", 12) + bytes(12), "regs_intr": words(2, 1, 2, 3), **more}
        return record(9, b"".join(values.get(field, words(0)) for field in ORDER if field in self.fields), misc)

    def other(self, kind, body, time, misc=USER, pid=7):
        values = self.values(time, pid)
        return record(kind, body + b"".join(values[field] for field in "tid time id stream_id cpu identifier".split() if field in self.fields), misc)

    def map(self, time, start, path, misc=USER, offset=0):
        return self.other(1, struct.pack("ii", 7, 7) + words(start, 0x1000, offset) + padded(path), time, misc)

    def comm(self, time, name, misc=USER):
        return self.other(3, struct.pack("ii", 7, 7) + padded(name), time, misc)


def pipe(attrs, *records):
    return b"PERFILE2" + words(16) + b"".join(record(64, attr.bytes + words(attr.id)) for attr in attrs) + b"".join(records)


def file(attrs, *records, features={}):
    data, ids = b"".join(records), words(*(attr.id for attr in attrs))
    table = b"".join(attr.bytes + words(104 + 8 * place, 8) for place, attr in enumerate(attrs))
    start = 104 + len(ids) + len(table)
    offset, sections = start + len(data) + 16 * len(features), b""
    for _, section in sorted(features.items()):
        sections += words(offset, len(section))
        offset += len(section)
    header = words(104, len(table) // len(attrs), 104 + len(ids), len(table), start, len(data), 0, 0)
    return (b"PERFILE2" + header + sum(1 << bit for bit in features).to_bytes(32, "little") + ids + table + data + sections +
            b"".join(section for _, section in sorted(features.items())))


def packed(data, cut):
    """One zstd frame of stored blocks, in records of both kinds that end within the records that they hold."""
    blocks = [data[at:at + cut] for at in range(0, len(data), cut)]
    parts = [(len(block) << 3).to_bytes(3, "little") + block for block in blocks]
    parts[0] = b"\x28\xb5\x2f\xfd\x00\x58" + parts[0]
    return b"".join(record(81, part) if place % 2 else record(83, words(len(part)) + part + bytes(-len(part) % 8))
                    for place, part in enumerate(parts))


def padded_by_zstd(start, zeros, times):
    """So many records, of which zstd stores the start and repeats the zeros."""
    blocks = (len(start) << 3).to_bytes(3, "little") + start + (zeros << 3 | 2).to_bytes(3, "little") + b"\0"
    return record(81, b"\x28\xb5\x2f\xfd\x00\x58") + record(81, blocks) * times
