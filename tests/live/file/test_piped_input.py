"""Input from a pipe: what cannot be a profile is refused from its first bytes, and anything else is read to its end."""
import bz2
import contextlib
import gzip
import io
import json
import lzma
import random
import subprocess
import tarfile
import zipfile

import pytest

from harness import PATIENCE
from pprof_data import message

HEAD_BYTES = 64 * 1024  # that ptop identifies its input by

# Random names, so that the stacks are longer than the head even when compressed. The last line has 75% of the weight.
NAMES = [random.Random(seed).randbytes(32).hex() for seed in range(4000)]
FOLDED = "".join(f"main;{name} 1\n" for name in NAMES).encode() + b"main;last 12000\n"
PPROF = message((1, message((1, 1))), *((6, text.encode()) for text in ("", "count", "last", *NAMES)),
                (5, message((1, 1), (2, 2))), (4, message((1, 1), (4, message((1, 1))))), (2, message((1, 1), (2, 7))))


def tar(data):
    member, out = tarfile.TarInfo("profile"), io.BytesIO()
    member.size = len(data)
    with tarfile.open(fileobj=out, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


def tar_without_magic(data):
    archive = bytearray(tar(data))
    archive[257:265], archive[148:156] = bytes(8), b" " * 8
    archive[148:155] = b"%06o\0" % sum(archive[:512])
    return bytes(archive)


def zipped(data):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("profile", data)
    return out.getvalue()


def zstd(data):
    """One frame of raw blocks."""
    blocks = [data[at:at + HEAD_BYTES] for at in range(0, len(data), HEAD_BYTES)]
    return b"\x28\xb5\x2f\xfd\x00\x58" + b"".join(
        (len(block) << 3 | (number == len(blocks))).to_bytes(3, "little") + block for number, block in enumerate(blocks, 1))


CONTAINERS = {"gzip": gzip.compress, "xz": lzma.compress, "bzip2": bz2.compress, "zstd": zstd, "zip": zipped, "tar": tar,
              "zstd after a skippable frame": lambda data: b"\x50\x2a\x4d\x18\4\0\0\0skip" + zstd(data),
              "tar without magic": tar_without_magic}
NOT_PROFILES = {"text": b"y\n", "blank lines": b"\n", "zeros": b"\0", "a program": b"\x7fELF\2\1\1\0",
                "perf script": b"app 12 3.141592: cycles:\n", "a flight recording": b"FLR\0"}


def top_row(bench, data):
    assert len(data) > HEAD_BYTES
    done = subprocess.run([bench.ptop, "--format", "json", "-i", "-"], input=data, capture_output=True, env=bench.env)
    assert done.returncode == 0, done.stderr
    row = json.loads(done.stdout)["rows"][0]
    return row["symbol"], row["percent"]


@pytest.mark.parametrize("kind", NOT_PROFILES)
def test_a_pipe_that_is_no_profile_is_refused_before_it_ends_as_a_file_would_be(bench, kind):
    data = NOT_PROFILES[kind] * (4 * HEAD_BYTES // len(NOT_PROFILES[kind]))
    command = [bench.ptop, "-b", "-i", "-"]
    (bench.dir / "input").write_bytes(data)
    with open(bench.dir / "input", "rb") as file:
        from_file = subprocess.run(command, stdin=file, capture_output=True, env=bench.env)

    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, env=bench.env, bufsize=0) as ptop:
        with contextlib.suppress(BrokenPipeError):
            ptop.stdin.write(data)
        assert ptop.wait(PATIENCE) == from_file.returncode == 1  # the pipe is still open
        assert ptop.stderr.read() == from_file.stderr


@pytest.mark.built_with("Jansson", "protobuf-c")
def test_a_long_profile_is_read_to_its_end(bench):
    assert top_row(bench, FOLDED) == ("last", 75)
    assert top_row(bench, PPROF) == ("last", 100)
    assert top_row(bench, message((1000, 1)) + PPROF) == ("last", 100)  # a field that pprof does not have


@pytest.mark.built_with("Jansson", "libarchive")
@pytest.mark.parametrize("container", CONTAINERS)
def test_a_long_compressed_file_or_archive_is_read_to_its_end(bench, container):
    assert top_row(bench, CONTAINERS[container](FOLDED)) == ("last", 75)
