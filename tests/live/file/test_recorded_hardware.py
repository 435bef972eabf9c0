"""Made-up recordings of what only real PMUs and recent kernels write."""
import struct

import pytest

import perf_data as made
from harness import Folded
from perf_data import DEFERRED, IN_KERNEL, IN_USER, Attr, chain

FUNCTIONS = {"outer": 0x1100, "middle": 0x1200, "inner": 0x1300}
OUTER, MIDDLE, INNER = (start + 0x10 for start in FUNCTIONS.values())
NAMES, CPU_ID, ARCH, SYMBOLS = 12, 9, 6, 128


def sized(data):
    return struct.pack("I", len(data)) + data


def write(bench, attrs, *records, features={}):
    """The names of /one.so are in the recording."""
    symbols = b"".join(struct.pack("=QI", start, 0x100) + name.encode() + b"\0" for name, start in FUNCTIONS.items())
    table = sized(b"/one.so\0" + struct.pack("=IQI", 2, 0x1000, len(FUNCTIONS)) + symbols + made.words(0))
    start = attrs[0].comm(0, "app"), attrs[0].map(0, 0x1000, "/one.so")
    (bench.dir / "perf.data").write_bytes(made.file(attrs, *start, *records, features={SYMBOLS: table, **features}))


def stacks(bench, *arguments):
    lines = Folded(bench.output("-i", "perf.data", "--format", "folded", *arguments))
    return {" ".join(frame for frame in frames if frame in FUNCTIONS): weight for frames, weight in lines}


def test_a_precise_sample_gets_no_callers_of_another_function(bench):
    attr = Attr("ip tid time id period callchain", flags=made.PRECISE)
    write(bench, [attr],
          attr.sample(1, MIDDLE, 1, callchain=chain(IN_USER, MIDDLE + 8, OUTER)),
          attr.sample(2, MIDDLE, 10, callchain=chain(IN_USER, INNER, MIDDLE + 9, OUTER)),  # it has made a call by then
          attr.sample(3, INNER, 100, callchain=chain(IN_USER, MIDDLE, OUTER)))  # it has returned
    assert stacks(bench) == {"outer middle": 11, "inner": 100}
    assert "90% of the stacks were taken a moment after" in bench.snapshot("-i", "perf.data").notice("incomplete-stacks")


def test_deferred_chains_join_their_samples_by_thread_and_cookie(bench):
    attr = Attr("ip tid time id period callchain", type=1)

    def sample(time, cookie, period):
        return attr.sample(time, 2**64 - 0x10000, period, misc=made.KERNEL, callchain=chain(IN_KERNEL, 2**64 - 0x10000, DEFERRED, cookie))

    def deferred(time, cookie, *addresses, pid=7):
        return attr.other(22, made.words(cookie) + chain(*addresses), time, pid=pid)

    write(bench, [attr],
          sample(10, 1, 1), sample(11, 1, 2), deferred(12, 1, OUTER, pid=8), *[attr.comm(13, "app"), made.ROUND] * 4,
          deferred(20, 1, INNER, OUTER),  # rounds later, as the thread has blocked
          deferred(31, 2, MIDDLE, OUTER), sample(30, 2, 10), made.ROUND,  # from a ring that was emptied first
          sample(40, 3, 100), made.ROUND)
    assert stacks(bench) == {"outer inner": 3, "outer middle": 10, "": 100}


def test_perfs_off_cpu_samples_are_those_of_their_raw_data(bench):
    attr = Attr("ip tid time id period raw", type=1, config=10)
    raw = sized(struct.pack("ii", 7, 7) + made.words(5000) + chain(IN_USER, INNER, OUTER) + made.words(0) + bytes(4))
    names = struct.pack("II", 1, len(attr.bytes)) + attr.bytes + struct.pack("I", 0) + sized(made.padded("offcpu-time"))
    write(bench, [attr], attr.sample(1, 0, 1, pid=99, misc=made.KERNEL, raw=raw), features={NAMES: names})
    assert stacks(bench) == {"outer inner": 5000}
    assert [(row["pid"], row["comm"]) for row in bench.snapshot("-i", "perf.data", "-s", "process")["rows"]] == [(7, "app")]


@pytest.mark.parametrize("flags, cause", [(0, "has no build id in the recording"), (made.ASKS_FOR_BUILD_IDS, "is another build")])
def test_a_device_is_no_build_id_though_the_kernel_has_left_the_flag_set(bench, flags, cause):
    attr = Attr(flags=flags)
    mapping = struct.pack("ii", 7, 7) + made.words(0x8000, 0x1000, 0) + struct.pack("II", 8, 1) + made.words(77, 0, 0) + made.padded("/two.so")
    write(bench, [attr], attr.other(10, mapping, 0, made.USER | made.BUILD_ID), *(attr.sample(time, 0x8010) for time in range(1, 9)))
    assert cause in bench.snapshot("-i", "perf.data").notice("no-symbols")


@pytest.mark.parametrize("feature, text, title", [(CPU_ID, "GenuineIntel,6,85,4", "(Miss/ki)"), (CPU_ID, "AuthenticAMD,25,1,1", "(L2Miss/ki)"),
                                                  (ARCH, "aarch64", "(L1Miss/ki)")])
def test_cache_misses_are_titled_by_the_cpu_that_counted_them(bench, feature, text, title):
    instructions, misses = Attr(config=1, id=1), Attr(config=3, id=2)
    write(bench, [instructions, misses], instructions.sample(1, OUTER), misses.sample(2, OUTER), features={feature: sized(made.padded(text))})
    bench.output("-i", "perf.data", "--format", "pprof", "-o", "saved.pb.gz")
    for name in "perf.data", "saved.pb.gz":
        assert title in bench.output("-b", "-i", name)
