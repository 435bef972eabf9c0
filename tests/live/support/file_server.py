"""file_server.py FOLDER PROGRAM: mounts a FUSE file system in which any name is a copy of PROGRAM. SIGSTOP makes it hang."""
import ctypes
import errno
import os
import struct
import sys
from pathlib import Path

ROOT = 1
CONTENT = Path(sys.argv[2]).read_bytes()
names = []


def status(node):
    mode = 0o040555 if node == ROOT else 0o100555
    return struct.pack("QQ32x12xII20x", node, len(CONTENT), mode, 1)


def look_up(_node, name):
    if not name.startswith(b"app"):
        return None
    if name not in names:
        names.append(name)
    node = ROOT + 1 + names.index(name)
    return struct.pack("Q32x", node) + status(node)


def read(_node, request):
    _handle, offset, size = struct.unpack_from("QQI", request)
    return CONTENT[offset:offset + size]


# By the opcodes of <linux/fuse.h>: lookup, getattr, open, read, release, flush and init. Nothing is cached.
HANDLERS = {1: look_up, 3: lambda node, _: bytes(16) + status(node), 14: lambda *_: bytes(16), 15: read, 18: lambda *_: b"",
            25: lambda *_: b"", 26: lambda *_: struct.pack("II12xI", 7, 22, 4096)}
WANT_NO_ANSWER = (2, 36, 42)

with open("/dev/fuse", "r+b", buffering=0) as device:
    options = f"fd={device.fileno()},rootmode=040000,user_id=0,group_id=0"
    if ctypes.CDLL(None).mount(b"test", os.fsencode(sys.argv[1]), b"fuse", 0, options.encode()):
        sys.exit("cannot mount")
    print("ready", flush=True)
    while request := device.read(1 << 20):
        _length, opcode, serial, node = struct.unpack_from("IIQQ", request)
        if opcode in WANT_NO_ANSWER:
            continue
        answer = HANDLERS[opcode](node, request[40:]) if opcode in HANDLERS else None
        failure = 0 if answer is not None else errno.ENOENT if opcode in HANDLERS else errno.ENOSYS
        try:
            device.write(struct.pack("IiQ", 16 + len(answer or b""), -failure, serial) + (answer or b""))
        except FileNotFoundError:  # the request has been given up
            pass
