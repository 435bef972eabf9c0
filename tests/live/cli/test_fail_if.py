"""--fail-if. The workload "phases" takes the CPU time that it is told to, in calm and in spike."""
import pytest
from harness import CLOCK, FOREVER
from pprof_data import message

pytestmark = pytest.mark.parallel

GATE = ("--baseline", "old.pb.gz", "--fail-if", "+50%")
saves = pytest.mark.built_with("protobuf-c")


@pytest.fixture
def phases(t):
    t.output(*CLOCK, "-g", "-o", "old.pb.gz", "--", t.build("phases"), 0.2, 0.1)
    return t.build("phases")


def named_rows(done):
    return [line.split("%")[-1].split() for line in done.stderr.partition("rose most:\n")[2].splitlines() if "%" in line]


@saves
def test_a_rise_fails_whatever_is_printed_and_names_its_row(t, phases):
    done = t.run(*CLOCK, "-g", *GATE, "-o", "new.pb.gz", "--", phases, 0.2, 0.5)
    assert done.returncode == 3 and "spike" in named_rows(done)[0], done.stderr
    for options in ["--format folded", "--format svg", "--format csv -E 1", "--symbols calm", "--filter calm", "-U"]:
        done = t.run("-i", "new.pb.gz", *GATE, *options.split())
        assert done.returncode == 3 and "spike" in named_rows(done)[0], done.stderr
    t.refuses(0, "passed", "-i", "new.pb.gz", "--baseline", "old.pb.gz", "--fail-if", "300")
    t.refuses(0, "passed", "-i", "old.pb.gz", "--baseline", "new.pb.gz", "--fail-if", "0")


@saves
def test_the_same_work_passes_and_a_failed_command_comes_first(t, phases):
    t.refuses(0, "passed", *CLOCK, *GATE, "--", phases, 0.2, 0.1)
    t.refuses(7, "not checked", *CLOCK, *GATE, "--", "sh", "-c", f"{phases} 0.7 0; exit 7")


@saves
def test_a_rise_within_the_sampling_error_passes_and_says_so(bench):
    def check(before, after):
        strings = [(6, text) for text in (b"", b"samples", b"count", b"cpu", b"nanoseconds")]
        for name, samples in ("old", before), ("new", after):
            (bench.dir / name).write_bytes(message(
                (1, message((1, 1), (2, 2))), (1, message((1, 3), (2, 4))), (4, message((1, 1), (3, 4096))),
                (2, message((1, 1), (2, samples), (2, samples * 10**6))), *strings, (10, 2 * 10**9)))
        return bench.run("-i", "new", "--baseline", "old", "--fail-if", "+10%")

    few = check(10, 15)  # 1.96 * sqrt(10 + 15) is about 10 samples
    assert few.returncode == 0 and "within the sampling error" in few.stderr, few.stderr
    assert check(1000, 1500).returncode == 3


@saves
def test_nothing_to_compare_is_a_failure(t, phases):
    t.refuses(1, "the baseline lacks it", "-e", "minor-faults", *GATE, "--", phases, 0.1, 0)
    t.refuses(1, "this run has no samples", "-e", "cpu-clock", "-F", 1, *GATE, "--", "true")
    t.output(*CLOCK, "-d", 0.2, "-o", "old.pb.gz", "-p", t.start(phases, FOREVER).pid)
    t.refuses(1, "not known to be one", *CLOCK, *GATE, "--", phases, 0.1, 0)


@saves
@pytest.mark.alone
def test_each_snapshot_of_a_series_is_checked(t):
    t.output(*CLOCK, "-o", "old.pb.gz", "--", "sh", "-c", f"{t.build('phases')} 0.05 0; sleep 0.6")
    done = t.run(*CLOCK, *GATE, "-n", 2, "-d", 0.3, "-p", t.start(t.build("phases"), FOREVER).pid)
    assert done.returncode == 3 and "in 2 of 2 snapshots" in done.stderr and "per second" in done.stderr, done.stderr


def test_the_limit_alone_decides_for_exact_figures(bench):
    (bench.dir / "old").write_text("main;parse 600000\nmain;emit 400000\n")
    (bench.dir / "new").write_text("main;parse 600000\nmain;emit 500000\n")
    files = ("-i", "new", "--baseline", "old", "--fail-if")
    bench.refuses(0, "passed", *files, "+10%")
    done = bench.run(*files, "+9.9%")
    assert done.returncode == 3 and [row[-1] for row in named_rows(done)] == ["emit"], done.stderr


@pytest.mark.parametrize("cause, value", [("--baseline", "+10%"), ("such as +10%", "-10%"), ("such as +10%", "nan")])
def test_a_wrong_gate(bench, cause, value):
    bench.refuses(2, cause, "--fail-if", value, "--", "true")
