"""What fuzzing has found, and input past the limits: small files that once took minutes or gigabytes."""
import gzip
import os
import struct

import pytest

import elf_file
import perf_data as made
from perf_data import Attr, record, words
from pprof_data import message, varint

ATTR = Attr()
SAMPLE = ATTR.sample(9, 0x1010)


def cost(bench, data, *arguments):
    """The CPU seconds and the peak mebibytes that opening it takes."""
    (bench.dir / "input").write_bytes(data)
    bench.env["ASAN_OPTIONS"] = "quarantine_size_mb=1"
    process = bench.spawn_ptop("-i", "input", "-o", "out", *arguments)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, process.stderr.read()
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def opened(bench, data, *arguments):
    (bench.dir / "input").write_bytes(data)
    return bench.snapshot("-i", "input", *arguments)


def refused(bench, data, cause):
    (bench.dir / "input").write_bytes(data)
    bench.refuses(1, cause, "-b", "-i", "input")


def profile(*fields, strings=()):
    """Its strings are numbered from 2."""
    return gzip.compress(message((1, message((1, 1), (2, 1))), *fields, *((6, text) for text in (b"", b"x", *strings))), 1)


def test_sockets_that_a_recording_only_claims_take_no_time(bench):
    cpus, sockets = record(80, words(7) + struct.pack("II", 8192, 8192)), record(80, words(13) + struct.pack("I", 8192))
    assert cost(bench, made.pipe([ATTR], cpus, sockets * 400, SAMPLE))[0] < 3


def test_a_section_that_a_pipe_repeats_takes_no_memory(bench):
    start = record(80, words(128) + bytes(65000))[:16]
    once, often = (cost(bench, made.pipe([ATTR], SAMPLE, made.padded_by_zstd(start, 65000, times)))[1] for times in (1, 6000))
    assert often < once + 100


def test_long_names_in_a_recording_are_cut(bench):
    host = record(80, words(3) + struct.pack("I", 5008) + made.padded("h" * 5000))
    snapshot = opened(bench, made.pipe([ATTR], host, ATTR.map(0, 0x1000, "/" + "x" * 60000), SAMPLE))
    assert snapshot["rows"][0]["dso"] == "x" * 4095
    assert snapshot["target"] == "input from " + "h" * 1024


@pytest.mark.parametrize("form", [made.file, made.pipe])
def test_a_recording_with_too_many_attrs_is_refused(bench, form):
    attrs = [Attr(), *(Attr(type=1, config=9, id=2 + place) for place in range(4096))]
    assert opened(bench, form(attrs[:-1], SAMPLE))["events"][0]["samples"] == 1
    refused(bench, form(attrs, SAMPLE), "limit of 4096")


def test_long_names_in_a_profile_are_cut(bench):
    code = (5, message((1, 1), (2, 2))), (4, message((1, 1), (4, message((1, 1)))))
    snapshot = opened(bench, profile(*code, (2, message((1, b"\1"), (2, b"\1"))), strings=[b"f" * 1_000_000]))
    assert snapshot["rows"][0]["symbol"] == "f" * 65536


def test_notes_with_too_many_items_are_refused(bench):
    refused(bench, profile((13, 2), strings=[b"#ptop [" + b"{}," * 8_000_000 + b"0]"]), "16 million items")


@pytest.mark.parametrize("form", [".eh_frame", ".debug_frame", ".zdebug_frame"])
@pytest.mark.parametrize("register, states, is_used", [(100_000_000, 1024, True), (3, 1025, False)])
def test_rules_may_name_any_register_but_remember_only_so_many_states(bench, form, register, states, is_used):
    machine, code = elf_file.MACHINES[0], bench.dir / "code"
    code.write_bytes(elf_file.with_rules(machine, form, [b"\x07" + varint(register) + b"\x0a" * states, bytes([0x07, machine.link])]))
    attr, status = Attr("ip tid time period callchain regs stack"), code.stat()
    attr.bytes = attr.bytes[:80] + words(0x180) + attr.bytes[88:]  # the stack pointer and the pc
    identity = struct.pack("II", os.major(status.st_dev), os.minor(status.st_dev)) + words(status.st_ino, 0, 0)
    mapping = attr.other(10, struct.pack("ii", 7, 7) + words(0x1000, 0x1000, 0) + identity + made.padded(str(code)), 1)
    sample = attr.sample(2, 0x1108, callchain=words(0), regs=words(2, 0x7000, 0x1108), stack=words(16, 0x1118, 0, 8))
    (bench.dir / "input").write_bytes(made.file([attr], mapping, sample, features={6: struct.pack("I", 8) + made.padded("x86_64")}))
    stacks = bench.folded("-i", "input")
    assert [(frames[-1], weight) for frames, weight in stacks] == [("plain", 10)]
    assert any(frames[-2] in ("framed()", "_Z6framedv") for frames, _ in stacks) == is_used


@pytest.mark.parametrize("tid, parent, child", [(-1, 6, 7), (8, 7, 8)])
def test_forks_among_tasks_that_have_lost_their_thread_ids(bench, tid, parent, child):
    """The sanitizers see the faults: process 7 has no thread when its pid is used again, or loses its last to a child."""
    before = SAMPLE[:20] + struct.pack("i", tid) + SAMPLE[24:]
    fork = ATTR.other(7, struct.pack("4i", child, parent, child, -1) + words(10), 10)
    snapshot = opened(bench, made.file([ATTR], before, fork, ATTR.sample(11, 0x1010, 5, pid=child)), "-s", "process")
    assert [(row["pid"], row["counts"]["cycles"]) for row in snapshot["rows"]] == [(7, 10), (child, 5)]


@pytest.mark.parametrize("period", [2**63 - 10, 2**63, 2**64 - 5])
def test_a_period_that_would_overflow_the_total_is_dropped(bench, period):
    opened(bench, made.file([ATTR], SAMPLE, ATTR.sample(10, 0x1010, period, pid=8), SAMPLE))
    bench.output("-i", "input", "--format", "pprof", "-o", "saved")
    snapshot = bench.snapshot("-i", "saved", "-s", "process")
    assert [(row["percent"], row["counts"]["cycles"]) for row in snapshot["rows"]] == [(100, 20)]
    assert snapshot.notice("dropped")


def test_a_profile_whose_values_overflow_is_refused(bench):
    half = 2, message((2, varint(2**62)))
    assert opened(bench, profile(half))["events"][0]["total"] == 2**62
    refused(bench, profile(half, half), "add up to more than the limit")


def named(id, name):
    return record(78, words(2, id) + made.padded(name))


@pytest.mark.parametrize("records", [[ATTR.sample(2**62 - 1, 0x1010)], [named(1, "a//"), named(2, "b//"), SAMPLE]], ids=["146 years", "empty names"])
def test_what_is_saved_of_an_odd_recording_opens(bench, records):
    before = opened(bench, made.pipe([ATTR, Attr(config=1, id=2)], *records, SAMPLE))
    bench.output("-i", "input", "--format", "pprof", "-o", "saved")
    after = bench.snapshot("-i", "saved")
    assert after.event_names() == before.event_names() and after["events"][0]["total"] == 20


def test_a_late_sample_that_has_only_branches_takes_no_memory(bench):
    attr = Attr("ip tid time id read branches", read_format=4)
    same_count = {"read": words(50, 1), "branches": words(1, 0x1010, 0x1020, 0)}
    soon, late = (made.file([attr], attr.sample(1, 1, **same_count), attr.sample(time, 1, **same_count)) for time in (2, 10**13))
    assert cost(bench, late, "--format", "pprof")[1] < cost(bench, soon, "--format", "pprof")[1] + 100
    assert [event["samples"] for event in opened(bench, late)["events"]] == [1, 2]
