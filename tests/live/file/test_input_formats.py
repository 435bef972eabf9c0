"""Files as people pass them around: packed, folded, of other profilers."""
import bz2
import gzip
import io
import json
import lzma
import struct
import subprocess
import tarfile
import zipfile

import pytest

import perf_data as made
from pprof_data import message

pytestmark = pytest.mark.built_with("Jansson", "protobuf-c")
ATTR = made.Attr()
RECORDING = made.file([ATTR], ATTR.map(0, 0x1000, "/one.so"), ATTR.sample(1, 0x1010, 75), ATTR.sample(2, 0x9000, 25))
FOLDED = b"app;main;parse 75\napp;main;std::emit(int, int) 25\n"


def pprof(*samples, types=("alloc_space", "inuse_space"), duration=0):
    """Each sample is a function's name and its values."""
    strings = ["", "bytes", *types, *(name for name, *_ in samples)]
    return message(*((1, message((1, strings.index(name)), (2, 1))) for name in types), (10, duration), *(
        field for number, (name, *values) in enumerate(samples, 1) for field in (
            (5, message((1, number), (2, strings.index(name)))), (4, message((1, number), (4, message((1, number))))),
            (2, message((1, number), *((2, value % 2**64) for value in values))))), *((6, text.encode()) for text in strings))


HEAP = pprof(("parse", 9000, 3000), ("emit", 1000, 1000))


def tar(**members):
    with io.BytesIO() as out:
        with tarfile.open(fileobj=out, mode="w") as archive:
            for name, data in members.items():
                member = tarfile.TarInfo(f"folder/{name}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
        return out.getvalue()


def zipped(**members):
    with io.BytesIO() as out:
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in members.items():
                archive.writestr(name, data)
        return out.getvalue()


def zstd(data):
    """One frame with one raw block."""
    return b"\x28\xb5\x2f\xfd\x00\x58" + (len(data) << 3 | 1).to_bytes(3, "little") + data


PACKERS = {"gz": gzip.compress, "xz": lzma.compress, "zstd": zstd, "bzip2": bz2.compress, "zip": lambda data: zipped(profile=data),
           "tar": lambda data: tar(README=b"Taken on Monday.\n", empty=b"", profile=data, program=b"\x7fELF\2\1\1" + bytes(99)),
           "tar.xz of gz": lambda data: lzma.compress(tar(profile=gzip.compress(data))),
           "perf archive": lambda data: bz2.compress(tar(symbols=bz2.compress(tar(vdso=b"\x7fELF\2\1\1\0")), profile=data))}


def opened(bench, data, *arguments):
    (bench.dir / "input").write_bytes(data)
    return bench.snapshot("-i", "input", *arguments)


def refused(bench, data, cause):
    (bench.dir / "input").write_bytes(data)
    done = bench.run("-b", "-i", "input")
    assert done.returncode == 1 and cause in done.stderr, done.stderr
    return done.stderr


@pytest.mark.built_with("libarchive")
@pytest.mark.parametrize("packer", PACKERS)
def test_a_packed_file_opens_as_the_plain_one(bench, packer):
    for data in RECORDING, HEAP, FOLDED:
        rows = opened(bench, data)["rows"]
        assert rows[0]["percent"] == 75 and opened(bench, PACKERS[packer](data))["rows"] == rows


@pytest.mark.built_with("libarchive")
def test_a_packed_file_opens_from_a_pipe_and_leaves_nothing_behind(bench):
    (bench.dir / "tmp").mkdir()
    done = subprocess.run([bench.ptop, "--format", "json", "-i", "-"], input=lzma.compress(RECORDING), capture_output=True,
                          env={**bench.env, "TMPDIR": str(bench.dir / "tmp")}, check=True)
    assert json.loads(done.stdout)["rows"][0]["dso"] == "one.so" and not list((bench.dir / "tmp").iterdir())


@pytest.mark.built_with("libarchive")
def test_what_is_wrong_with_a_packed_file_is_said(bench):
    refused(bench, tar(a=RECORDING, b=RECORDING), "more than one profile, such as folder/a and folder/b")
    refused(bench, zipped(notes=b"nothing\n"), "no profile or recording in it")
    refused(bench, lzma.compress(RECORDING)[:-30], "cut short")
    refused(bench, zipped(**{"run.jfr": b"FLR\0\0\2"}), "run.jfr: it is a Java Flight Recorder file")
    bench.env["TMPDIR"] = "/nowhere"
    refused(bench, gzip.compress(RECORDING), "cannot unpack it in /nowhere")


@pytest.mark.parametrize("text", [b"\xef\xbb\xbf# by hand\r\n\r\n app;main;parse\t75 \r\n\r\napp; main ;std::emit(int, int)  25",
                                  b"app;main;parse 70\napp;main;std::emit(int, int) 25\napp;main;parse 5\napp;idle 0\n"])
def test_folded_stacks_as_people_save_them(bench, text):
    clean = opened(bench, FOLDED)
    assert [(row["symbol"], row["percent"], row["counts"]) for row in opened(bench, text)["rows"]] == \
           [(row["symbol"], row["percent"], row["counts"]) for row in clean["rows"]]
    assert (clean.share(symbol="parse"), clean.row(symbol="main")["inclusive"]) == (75, 100)
    assert bench.folded("-i", "input").weight("app", "main", "std::emit(int, int)") == 25


def test_folded_stacks_with_fractions_marks_and_any_depth(bench):
    snapshot = opened(bench, b"main;read;vfs_read_[k] 1.5\nmain;Foo.run_[j] 0.25\n" + b"deep;" * 30000 + b"\x1b[2J 0.25\n")
    assert snapshot.share(symbol="vfs_read", dso="[kernel]") == 75 and snapshot.share(symbol="Foo.run", dso="[jit]") == 12.5
    assert snapshot["stacks"]["complete"] == 87.5 and "\x1b" not in bench.output("-b", "-i", "input")


def test_what_is_wrong_with_folded_stacks_is_said(bench):
    refused(bench, FOLDED + b"\napp;main\n", "line 4 does not end in a space and a count")
    refused(bench, b"a;b 1 2\na;c 3 4\n", "--baseline")
    refused(bench, b"a 99999999999999999999999\n", "limit")
    refused(bench, b" \r\n", "it is empty")


@pytest.mark.parametrize("data, name, remedy", [
    (b"app  4021 [001] 9731.204511:     250000 cpu-clock:pppH: \n\t    55d1c0a01139 hot+0x10 (/srv/app)\n\n", "perf script", "stackcollapse-perf.pl"),
    (b"     app  4021  9731.204511:  250000 cycles:  55d1c0a01139 hot+0x10 (/srv/app)\r\n", "perf script", "stackcollapse-perf.pl"),
    (b'{"$schema":"https://www.speedscope.app/file-format-schema.json","profiles":[]}', "speedscope", "folded"),
    (json.dumps({"nodes": [{"id": 1, "callFrame": {"lineNumber": 1}}]}, indent=1).encode(), ".cpuprofile", "ptop"),
    (b"FLR\0\0\2\0\1" + bytes(60), "Flight Recorder", "jfrconv"),
    (struct.pack("8Q", 0, 3, 0, 10000, 0, 0, 1, 0), "gperftools", "pprof -proto"),
    (b"heap profile: 1: 8 [1: 8] @ heap/1048576\n1: 8 [1: 8] @ 0x4010 0x4020\n", "gperftools", "pprof -proto")])
def test_a_format_that_is_not_read_is_named_and_not_called_damaged(bench, data, name, remedy):
    words = refused(bench, data, name)
    assert remedy in words and "damaged" not in words


def test_a_heap_is_an_amount_in_every_output_and_once_saved(bench):
    (bench.dir / "before").write_bytes(pprof(("parse", 9000, 1000), ("emit", 1000, 1000)))
    assert [event["rate"] for event in opened(bench, HEAP)["events"]] == [None, None]
    bench.output("-i", "input", "-o", "again.pb.gz")
    for arguments in ("-i", "input"), ("-i", "again.pb.gz"), ("-i", "input", "--baseline", "before"):
        text = bench.output("-b", *arguments)
        assert "4.00k bytes" in text and "/s" not in text and "window" not in text, text


def test_of_a_heap_over_some_time_only_what_was_allocated_has_a_rate(bench):
    snapshot = opened(bench, pprof(("parse", 9000, 3000), duration=3 * 10**9))
    assert [event["rate"] for event in snapshot["events"]] == [3000, None]


def test_negative_values_cost_only_their_own_sample_type(bench):
    snapshot = opened(bench, pprof(("parse", 9000, -3000), ("emit", 1000, 1000)))
    assert snapshot.event_names() == ["alloc_space"] and snapshot.share(symbol="parse") == 90
    assert "inuse_space is left out" in snapshot.notice("recording")
    assert opened(bench, pprof(("parse", -1, 3000), ("emit", 1, 1000))).share(symbol="parse") == 75
    refused(bench, pprof(("parse", -1, -1)), "below zero")


def test_an_older_pipe_names_its_tracepoints_by_the_formats_that_it_carries(bench):
    def sized(text):
        return made.words(len(text)) + text

    attr = made.Attr(type=2, config=316)
    formats = b"\x17\x08Dtracing0.6\0\0\x08\0\x10\0\0header_page\0" + sized(b"") + b"header_event\0" + sized(b"") + struct.pack("II", 0, 1)
    formats += b"sched\0" + struct.pack("I", 2) + sized(b"name: sched_wakeup\nID: 315\n") + sized(b"name: sched_switch\nID: 316\n")
    formats += bytes(-len(formats) % 8)
    data = made.pipe([attr], made.record(66, struct.pack("II", len(formats), 0)), formats, attr.sample(1, 0x1010))
    assert opened(bench, data).event_names() == ["sched:sched_switch"]


def test_the_screen_shows_amounts_with_no_time(bench, open_screen):
    (bench.dir / "stacks.folded").write_bytes(FOLDED)
    ui = open_screen("-i", "stacks.folded")
    ui.shows("count 100", "75.0%", "parse", without=["Trend", "0:01", "/s"])
    ui.press("[", "b", "8", "q")
    ui.ends_cleanly(0)
