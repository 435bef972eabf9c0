"""perf.data recordings, made up and fresh, and the views of data and of branches."""
import json
import random
import re
import shutil
import struct
import subprocess

import pytest

import perf_data as made
from harness import CLOCK, FAULTS, FOREVER, words
from needs import PERF_OPTIONS, is_built_with, needs
from perf_data import Attr


def opened(bench, data, *arguments):
    (bench.dir / "perf.data").write_bytes(data)
    return bench.snapshot("-i", "perf.data", *arguments)


def counts(snapshot, key="dso", event="cycles"):
    return {row[key]: row["counts"][event] for row in snapshot["rows"]}


def two_libraries(attr):
    """The second takes the place of the first, in a record that comes a round after the samples around it."""
    return (attr.comm(0, "app"), attr.map(0, 0x1000, "/one.so"), attr.sample(100, 0x1010), attr.sample(300, 0x1010, 20), made.ROUND,
            attr.map(200, 0x1000, "/two.so"), made.ROUND, attr.sample(400, 0x1010, 5), made.ROUND)


def test_every_layout_of_a_sample_gives_the_same(bench):
    chance = random.Random(1)
    for _ in range(25):
        optional = [field for field in made.FIELDS if field not in ("ip", "tid", "time", "period", "read", "id") and chance.random() < 0.5]
        size = chance.choice([104, 112, 136, 200] if "regs_intr" in optional else [64, 80, 96, 128])
        attrs = [Attr(" ".join(["ip tid time period id", *optional]), config=config, id=5 + config, size=size) for config in (0, 1)]
        records = (*two_libraries(attrs[0]), attrs[1].sample(500, 0x1010, 70))
        snapshot = opened(bench, chance.choice([made.file, made.pipe])(attrs, *records), "-s", "dso", "--order", "cycles")
        assert counts(snapshot) == {"one.so": 10, "two.so": 25}, optional
        assert snapshot.row(dso="two.so")["counts"]["instructions"] == 70


@pytest.mark.parametrize("form", [made.file, made.pipe])
@pytest.mark.built_with("Jansson", "libzstd")
def test_packed_and_foreign_records_come_through_a_pipe(bench, form):
    attr = Attr()
    trace = made.record(71, made.words(24, 0, 0, 0, 0)) + attr.sample(1, 0)[:24]
    data = form([attr], trace, made.record(999, bytes(16)), made.packed(b"".join(two_libraries(attr)), 37))
    done = subprocess.run(words([bench.ptop, "-i", "-", "--format", "json", "-s", "dso"]), input=data, capture_output=True, env=bench.env, check=True)
    snapshot = json.loads(done.stdout)
    assert counts(snapshot) == {"one.so": 10, "two.so": 25}
    assert [notice["code"] for notice in snapshot["notices"] if notice["code"] != "no-symbols"] == ["recording"]


def test_group_reads_are_differences_and_a_missing_period_is_the_attrs(bench):
    leader, member = (Attr("ip tid time id read", config=config, id=1 + config, period=period, read_format=12) for config, period in ((0, 50), (1, 0)))
    reads = [leader.sample(time, 0x1010, read=made.words(2, cycles, 1, instructions, 2)) for time, cycles, instructions in ((1, 50, 7), (2, 110, 7), (3, 160, 30))]
    assert [(event["samples"], event["total"]) for event in opened(bench, made.file([leader, member], *reads))["events"]] == [(3, 160), (2, 30)]
    plain = Attr("ip tid", period=77)
    snapshot = opened(bench, made.file([plain], plain.sample(0, 1), plain.sample(0, 1)), "-s", "cpu")
    assert counts(snapshot, "cpu") == {-1: 154} and "no times" in snapshot.notice("recording")


def test_the_cores_of_a_hybrid_cpu_add_up(bench):
    big, small = Attr(config=4 << 32, id=1), Attr(config=8 << 32, id=2)
    [event] = opened(bench, made.file([big, small], big.sample(1, 1, 10), small.sample(2, 1, 5)))["events"]
    assert (event["name"], event["total"]) == ("cycles", 15)


def test_a_file_that_is_cut_or_unfinished_shows_its_whole_records(bench):
    attr = Attr()
    whole = made.file([attr], *two_libraries(attr))
    assert counts(cut := opened(bench, whole[:-20], "-s", "dso")) == {"one.so": 10, "two.so": 20} and cut.notice("truncated")
    unfinished = opened(bench, whole[:48] + bytes(8) + whole[56:], "-s", "dso")
    assert counts(unfinished) == {"one.so": 10, "two.so": 25} and "never finished" in unfinished.notice("truncated")
    for data, cause in (whole[7::-1] + whole[8:], "byte order"), (whole[:60], "header"), (made.pipe([]), "event"):
        (bench.dir / "bad.data").write_bytes(data)
        bench.refuses(1, cause, "-b", "-i", "bad.data")


def test_a_damaged_recording_is_refused_or_read(bench):
    attr, chance = Attr("ip tid time id cpu period addr callchain raw branches weight data_src", type=4), random.Random(2)
    whole = made.file([attr], *two_libraries(attr), features={3: struct.pack("I", 8) + made.padded("far"), 128: embedded("/one.so")})
    for _ in range(80):
        data = bytearray(whole)
        for _ in range(3):
            data[chance.randrange(8, len(data))] = chance.choice([0, 1, 127, 255])
        (bench.dir / "perf.data").write_bytes(data)
        done = bench.run("-i", "perf.data", "--format", chance.choice(["text", "pprof"]), "-o", "out")
        assert done.returncode == 0 or (done.returncode == 1 and "ptop: cannot open" in done.stderr), done.stderr


def embedded(path):
    table = path.encode() + b"\0" + struct.pack("=IQIQI", 2, 0x5000, 1, 0x5010, 8) + b"_Z5innerv\0" + made.words(0)
    return struct.pack("I", len(table)) + table


@pytest.mark.built_with("libiberty")
def test_simpleperf_brings_its_own_names(bench):
    attr = Attr()
    snapshot = opened(bench, made.file([attr], *two_libraries(attr), features={128: embedded("/one.so")}))
    assert counts(snapshot, "symbol") == {"inner()": 10, "[unknown]": 25}


def test_another_machines_kernel_has_no_names_from_this_one(bench):
    attr = Attr()
    start = next((int(line.split()[0], 16) for line in open("/proc/kallsyms") if line.endswith(" _stext\n")), 0)
    data = made.file([attr], attr.map(0, start, "[kernel.kallsyms]_stext", made.KERNEL, start), attr.sample(1, start + 0x10000, misc=made.KERNEL))
    assert counts(opened(bench, data), "symbol") == {"[unknown]": 10}


KALLSYMS = "ffffffff81000000 T _text\nffffffff81000000 T _stext\nffffffff81000100 T far_away\nffffffff81000200 T _etext\nffffffffc0000000 t probe\t[my_disk]\n"


def in_the_kernel(attr, text):
    return (attr.map(0, text, "[kernel.kallsyms]_text", made.KERNEL, text), attr.map(0, 0xffffffffc0000000, "/lib/my-disk.ko.xz", made.KERNEL),
            attr.sample(1, text + 0x110, misc=made.KERNEL), attr.sample(2, 0xffffffffc0000010, 5, misc=made.KERNEL))


@pytest.mark.parametrize("text, of_module", [(0xffffffff81000000, "probe"), (0xffffffff99000000, "[unknown]")])
def test_the_kernel_is_named_from_perfs_cache_wherever_it_lay(bench, text, of_module):
    attr, cached = Attr(), bench.dir / "cache" / ".build-id" / "ab" / ("ab" * 19)
    cached.mkdir(parents=True)
    (cached / "kallsyms").write_text(KALLSYMS)
    bench.env["PERF_BUILDID_DIR"] = str(bench.dir / "cache")
    build_id = made.record(0, bytes(4) + b"\xab" * 20 + bytes(4) + made.padded("[kernel.kallsyms]"), made.KERNEL)
    snapshot = opened(bench, made.file([attr], *in_the_kernel(attr, text), features={2: build_id}))
    assert [(row["dso"], row["symbol"]) for row in snapshot["rows"]] == [("[kernel]", "far_away"), ("[my_disk]", of_module)]


def test_simpleperfs_copy_of_kallsyms_names_the_kernel(bench):
    attr, copy = Attr(), made.record(32769, struct.pack("I", len(KALLSYMS)) + made.padded(KALLSYMS))
    for records in [copy], [made.record(32772, copy[:50]), made.record(32772, copy[50:]), made.record(32773, b"")]:
        snapshot = opened(bench, made.file([attr], *records, *in_the_kernel(attr, 0xffffffff81000000)))
        assert counts(snapshot, "symbol") == {"far_away": 10, "probe": 5}


@pytest.mark.built_with("libiberty")
def test_the_calls_that_a_cpu_has_kept_make_a_stack(bench):
    attr = Attr("ip tid time period callchain branches", branch_type=1 << 11)
    sample = attr.sample(1, 0x2010, branches=made.words(1, 0x1012, 0x2000, 0))
    (bench.dir / "perf.data").write_bytes(made.file([attr], attr.map(0, 0x1000, "/one.so"), attr.map(0, 0x2000, "/two.so"), sample, features={128: embedded("/one.so")}))
    assert re.search(r"inner\(\);\[\S+ 10$", bench.output("-i", "perf.data", "--format", "folded"))


def test_a_long_recording_has_intervals_and_stays_exact_in_little_memory(bench):
    attr = Attr()
    records = [attr.sample(10**9 + step * 10**5, 0x1000 + step % 4001) for step in range(100_000)]
    (bench.dir / "perf.data").write_bytes(made.file([attr], attr.map(0, 0x1000, "/one.so"), *records))
    assert [part["events"][0]["samples"] for part in bench.snapshots("-i", "perf.data", "-n", 0, "-d", 2.5)] == [25_000] * 4
    bench.output("-i", "perf.data", "--memory", "1M", "--format", "pprof", "-o", "saved.pb.gz")
    assert counts(bench.snapshot("-i", "saved.pb.gz", "-s", "dso")) == {"one.so": 1_000_000}


def test_latencies_levels_and_branches_are_shown_and_saved(bench):
    attr = Attr("ip tid time period addr branches weight data_src", type=4)
    branches = made.words(2, 0x1010, 0x1020, 1, 0x1010, 0x1020, 2)
    loads = [attr.sample(time, 0x1010, addr=made.words(0x9008), weight=made.words(cycles), data_src=made.words(level << 5), branches=branches)
             for time, cycles, level in ((1, 10, 0x0a), (2, 50, 0x42), (3, 60, 0x42), (4, 80, 0x42))]
    opened(bench, made.file([attr], attr.map(0, 0x1000, "/one.so"), attr.map(0, 0x9000, "[heap]", made.USER | 1 << 13), *loads))
    bench.output("-i", "perf.data", "--format", "pprof", "-o", "saved.pb.gz")
    for name in "perf.data", "saved.pb.gz":
        [data], [branch] = (bench.snapshot("-i", name, "-s", key)["rows"] for key in ("data", "branch"))
        assert (data["data"], data["latency"], data["levels"]) == ("[heap]", 50, {"L1": 25, "L3": 75})
        assert (branch["from"], branch["to"], branch["mispredicted"], branch["samples"]["branch-records"]) == ("[one.so+0x10]", "[one.so+0x20]", 50, 8)


def test_a_view_that_cannot_be_had_is_refused(t):
    attr = Attr()
    opened(t, made.file([attr], attr.sample(1, 1)))
    t.refuses(1, "no branches", "-b", "-i", "perf.data", "-s", "branch")
    t.refuses(1, "cannot sample branches", "-b", *CLOCK, "-j", "Any, U", "--", "true")
    t.refuses(2, "not a branch filter", "-b", "-j", "all", "--", "true")
    t.refuses(2, "page-faults", "-b", *CLOCK, "-s", "data", "--", "true")


def record(t, *arguments):
    """Unlike PERF_RECORD, it leaves in what perf writes by default about BPF programs."""
    needs("perf", "perf record")
    t.sh("perf", "record", "-q", "-N", "-o", "perf.data", *arguments)


@pytest.mark.parallel
@pytest.mark.parametrize("options", ["-g", "--call-graph dwarf", pytest.param("-z", marks=pytest.mark.built_with("libzstd")),
                                     "-e {cpu-clock,task-clock}:S", "--threads"])
def test_a_fresh_recording_has_the_totals_of_perf_report(t, options):
    if options in PERF_OPTIONS:
        needs("perf", f"perf record {options}")
    record(t, *(() if "-e" in options else ("-e", "cpu-clock")), *options.split(), t.build("split"), 0.2)
    report = t.sh("perf", "report", "--stdio", "--no-group", "--no-children", "-g", "none", "-F", "period,sym").decode()
    snapshot = t.snapshot("-i", "perf.data")
    for name in "sixty", "thirty":
        assert list(snapshot.row(symbol=name)["counts"].values()) == [int(count) for count in re.findall(rf"(\d+) +\[\.\] {name}\b", report)]
    if "dwarf" in options:
        assert snapshot.row(symbol="main")["inclusive"] > 90
    if is_built_with("libarchive"):
        t.sh("tar", "-czf", "perf.tgz", "perf.data")
        assert t.snapshot("-i", "perf.tgz")["rows"] == snapshot["rows"]


@pytest.mark.parallel
@pytest.mark.parametrize("options", [(), ("-B",)])
def test_a_rebuilt_program_gives_no_names_and_a_copy_of_the_old_one_does(t, options):
    program = t.copy(t.build("split"))
    record(t, "-e", "cpu-clock", *options, program, 0.1)
    assert t.snapshot("-i", "perf.data", "--annotate", "sixty", "--baseline", "perf.data")["annotation"]["lines"]
    shutil.copy(t.build("split", "-O1"), program)
    snapshot = t.snapshot("-i", "perf.data")
    assert snapshot.share(dso="split") == snapshot.share(dso="split", symbol="[unknown]") > 50
    snapshot = t.snapshot("-i", "perf.data", "--symfs", t.build("split").parent)
    assert snapshot.rows(symbol="sixty") and any("--symfs" in notice["text"] for notice in snapshot["notices"]) == bool(options)


def test_faults_fall_on_a_variable_by_name(t, any_way):
    snapshot = t.snapshot("-e", "page-faults@13", "-s", "data", "--", t.build("faults", "-DGLOBAL"))
    assert snapshot.row(data="pool", data_dso="faults")["counts"]["page-faults"] == pytest.approx(FAULTS, rel=0.01)
    assert t.snapshot("-e", "page-faults@1", "-s", "data", "--", "true").rows(data="[stack]")


def test_the_screen_goes_from_data_to_the_code_that_touches_it(t, open_screen):
    ui = open_screen("-d", 0.2, "--", "sh", "-c", f"for turn in $(seq {FOREVER}); do {t.build('faults', '-DGLOBAL')}; done")
    ui.shows("Symbol")
    ui.press("0")
    ui.shows("0Data", such_that=lambda text: re.search(r"Data.*\n.* faults +pool", text))
    ui.press("Enter")
    ui.shows("data pool", "toucher", without=["spinner"])
