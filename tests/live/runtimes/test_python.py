"""Python programs by name: every version that is installed, by BPF and without it. The workload is script.py."""
import os
import shutil

import pytest

from harness import FOREVER, WORKLOADS, margin
from needs import needs, needs_library
from pythons import FREE_THREADED, PYTHONS, SYSTEM, library_flags, newest

pytestmark = pytest.mark.needs("Python 3.9 to 3.14", "x86-64 or arm64", "ptrace")

RATE = ("-e", "cpu-clock", "-F", 1999)
SPLIT = {"Shop.sixty": 60, "split.<locals>.thirty": 30, "ten": 10}
THREAD = "Thread._bootstrap", "Thread._bootstrap_inner", "Thread.run"
SOURCE_LINES = (WORKLOADS / "script.py").read_text(encoding="utf-8").splitlines()


def line_of(text):
    [number] = [index + 1 for index, line in enumerate(SOURCE_LINES) if text in line]
    return number


def script(t):
    return t.copy(WORKLOADS / "script.py")


def start(t, mode, python=SYSTEM, *more):
    return t.start(python, script(t), mode, FOREVER, *more)


def stacks_of(t, mode, python=SYSTEM, *more, flags=RATE, seconds=0.4):
    return t.folded(*flags, "-g", "-d", seconds, "-p", start(t, mode, python, *more).pid)


def named(stacks):
    """Some samples are left unread, above all without BPF on a busy machine. They are in the profile as that, and in no function."""
    stacks[:] = [(frames, weight) for frames, weight in stacks if "[unknown]" not in frames and "[unsampled]" not in frames]
    assert stacks.weight() > 0
    return stacks


def assert_split(snapshot):
    samples = {name: sum(row["samples"]["cpu-clock"] for row in snapshot.rows(symbol=name, dso="[python]")) for name in SPLIT}
    whole = sum(samples.values())
    assert whole > 0.3 * snapshot["events"][0]["samples"], snapshot
    for name, percent in SPLIT.items():
        assert 100 * samples[name] / whole == pytest.approx(percent, abs=margin(percent, whole))


@pytest.fixture(params=["BPF", "unprivileged", "root without BPF"])
def way(t, request):
    if request.param == "BPF":
        request.getfixturevalue("bpf")
    elif request.param == "unprivileged":
        t.drop_privileges()
    else:
        t.forbid_bpf()
    return t


@pytest.fixture(params=PYTHONS)
def python(request):
    return PYTHONS[request.param]


@pytest.fixture
def extension(t):
    return t.build("extension", "-shared", "-fPIC")


def test_each_version_has_its_functions_files_and_lines(bpf, python):
    target = start(bpf, "split", python)
    snapshot = bpf.snapshot(*RATE, "-d", 0.4, "-p", target.pid)
    assert_split(snapshot)
    assert snapshot.row(symbol="Shop.sixty")["file"] == str(bpf.dir / "script.py")
    assert snapshot.share(symbol="[unknown]") < 10 and not snapshot.notice("runtime")
    target.kill()

    lines = bpf.snapshot(*RATE, "-s", "line", "-d", 0.4, "-p", start(bpf, "lines", python).pid)
    most, least = (lines.row(line=line_of(text))["samples"]["cpu-clock"] for text in ("three quarters", "one quarter"))
    assert 100 * most / (most + least) == pytest.approx(75, abs=margin(75, most + least))


def test_each_version_has_c_and_python_in_their_true_order(bpf, python, extension):
    stacks = named(stacks_of(bpf, "mixed", python, extension))
    outer = "<module>", "mixed", "repeat"
    assert stacks.weight_through(*outer, "mixed.<locals>.outer", "ffi_call", "between", "inner") == stacks.weight("inner") > 0
    assert stacks.weight_through(*outer, "mixed.<locals>.direct", "ffi_call", "spin") == stacks.weight("spin") > 0
    assert not any(frame.startswith(("_PyEval", "PyEval", "Py_RunMain", "Py_BytesMain", "[python3")) for frames, _ in stacks for frame in frames)
    assert stacks.share("[incomplete]") < 10


def test_each_version_has_generators_and_coroutines_below_what_resumes_them(bpf, python):
    stacks = stacks_of(bpf, "resumes", python, seconds=0.25)
    assert stacks.weight("repeat", "consume", "relay", "produce") > 0.98 * stacks.weight("produce") > 0
    assert stacks.weight("repeat", "drive", "handle", "fetch") > 0.98 * stacks.weight("fetch") > 0


def test_code_that_takes_the_addresses_of_freed_code_has_its_own_name_and_lines(bpf, python):
    needs_library("protobuf-c")
    bpf.output(*RATE, "-g", "-d", 0.4, "-p", start(bpf, "churn", python).pid, "-o", "saved.pb.gz")
    stacks = bpf.folded("-i", "saved.pb.gz")
    assert stacks.weight("made_a", "in_a") == stacks.weight("in_a") > 0
    assert stacks.weight("made_b", "in_b") == stacks.weight("in_b") > 0
    lines = bpf.snapshot("-i", "saved.pb.gz", "-s", "line")
    assert {(row["file"], row["line"]) for row in lines["rows"] if row["inclusive"] > 10 and row["file"] in ("<a>", "<b>")} == \
        {("<a>", 2), ("<b>", 3)}


def test_each_version_calls_waiting_for_the_gil_that(bpf, python):
    needs_library("protobuf-c")
    bpf.output("-g", "-e", "off-cpu", "-d", 0.4, "-p", start(bpf, "contends", python).pid, "-o", "saved.pb.gz")
    waits = bpf.snapshot("-i", "saved.pb.gz", "-s", "wait,symbol")
    assert all(waits.share(wait="gil", symbol=name) > 2 for name in ("inner", "in_a", "in_b")), waits
    assert not waits.rows(wait="lock", symbol="inner") and waits.share(wait="gil", symbol="doze") < 10
    assert "GIL" in waits.notice("gil")
    assert bpf.folded("-i", "saved.pb.gz").weight("repeat", "in_a", "[waiting for the GIL]") > 0


def test_each_version_is_read_without_root(t, python):
    t.drop_privileges()
    assert_split(t.snapshot("-d", 0.7, "-p", start(t, "split", python).pid))


def test_a_command_has_whole_stacks_in_every_way(way, extension):
    stacks = named(way.folded("-g", "--", SYSTEM, script(way), "mixed", 0.7, extension))
    assert stacks.weight_through("repeat", "mixed.<locals>.outer", "between", "inner") > 0.95 * stacks.weight("inner") > 0


def test_a_function_has_its_own_faults_in_every_way(way):
    """The two functions take turns every 0.1 ms, so only frames of the sample's own moment are right."""
    stacks = named(stacks_of(way, "faults", flags=("-e", "page-faults:u", "-c", 31)))
    assert stacks.share("repeat", "touch") > 97


def test_forked_workers_have_their_functions_in_every_way(way):
    stacks = stacks_of(way, "forks", flags=(), seconds=0.8)
    assert min(stacks.share("forks.<locals>.work", "repeat", name) for name in ("in_a", "in_b")) > 10


def test_a_thread_that_blocked_before_ptop_began_waits_in_its_function_in_every_way(way):
    target = start(way, "waits")
    assert way.snapshot("-e", "off-cpu", "-d", 0.4, "-p", target.pid).share(symbol="doze", dso="[python]") > 40
    assert way.folded("-g", "-e", "off-cpu", "-d", 0.4, "-p", target.pid).share(*THREAD, "doze") > 40


def test_root_is_told_what_python_loses_without_bpf(root):
    root.forbid_bpf()
    assert "Python is read after each sample" in root.snapshot("-d", 0.2, "-p", start(root, "split").pid).notice("no-bpf")


def test_events_that_only_count_need_no_frames(bpf):
    needs("the msr PMU")
    assert bpf.snapshot("-e", "msr/tsc/", "--no-metrics", "-d", 0.1, "-p", start(bpf, "split").pid)["rows"] == []


def test_short_waits_have_their_function(bpf):
    assert bpf.snapshot("-e", "off-cpu", "-s", "wait,symbol", "-d", 0.4, "-p", start(bpf, "waits").pid).share(symbol="nap", wait="sleep") > 25


def test_a_program_that_starts_later_is_found_in_every_way(way):
    assert_split(way.snapshot("--", "sh", "-c", f"sleep 0.3; {SYSTEM} {script(way)} split 0.9"))


def test_a_tracepoint_has_the_function_that_hit_it(bpf):
    needs("system call tracepoints")
    stacks = stacks_of(bpf, "writes", flags=("-e", "syscalls:sys_enter_write", "--call-graph", "dwarf,16K"), seconds=0.2)
    assert stacks.share("writes", "repeat", "write") > 80 and not stacks.weight("inner")


def test_the_last_of_many_threads_is_found(bpf):
    stacks = stacks_of(bpf, "crowd", seconds=0.6)
    assert stacks.weight(*THREAD, "repeat", "inner") == stacks.weight("inner") > 0.2 * stacks.weight()


def test_an_interpreter_within_another_has_the_frames_of_both(bpf):
    stacks = stacks_of(bpf, "nested")
    assert stacks.weight_through("<module>", "nested", "<module>", "within") == stacks.weight("within") > 0


def test_a_deep_stack_is_whole_and_one_past_the_limit_is_marked(bpf):
    stacks = stacks_of(bpf, "deep", seconds=0.2)
    assert stacks.weight("<module>", "deep", *["descend"] * 101, "repeat", "inner") == stacks.weight("inner") > 0
    stacks = stacks_of(bpf, "too_deep", seconds=0.2)
    assert stacks.weight("[incomplete]", *["descend"] * 510, "repeat", "inner") == stacks.weight("inner") > 0


def test_names_stay_text_and_one_name_in_two_files_is_two_rows(bpf):
    target = start(bpf, "names")
    snapshot = bpf.snapshot(*RATE, "-d", 0.3, "-p", target.pid)
    assert snapshot.share(symbol="计算") > 10 and snapshot.share(symbol="größe") > 10
    assert {row["file"] for row in snapshot.rows(symbol="inner")} == {str(bpf.dir / "script.py"), "/\U0001f600\x1b[31m\\xff/twin.py"}
    assert "inner (twin.py)" in bpf.output("-b", "-d", 0.2, "-p", target.pid)
    assert "\x1b" not in bpf.output("-b", "-s", "line", "-d", 0.2, "-p", target.pid)


@pytest.mark.parametrize("is_static", [False, True], ids=["libpython", "linked in"])
def test_a_program_that_embeds_python_has_its_own_frames_and_pythons(bpf, is_static):
    needs("libpython")
    stacks = stacks_of(bpf, "split", bpf.build("embedder", *library_flags(is_static)), seconds=0.8)
    assert stacks.weight("host_runs_script", "<module>", "split", "repeat", "Shop.sixty") == stacks.weight("Shop.sixty") > 0


def test_a_virtual_environment_is_like_its_interpreter(bpf):
    bpf.sh(SYSTEM, "-m", "venv", "--without-pip", "--copies", "environment")
    assert_split(bpf.snapshot(*RATE, "-d", 0.3, "-p", start(bpf, "split", bpf.dir / "environment/bin/python").pid))


@pytest.mark.parametrize("has_bpf", [True, False], ids=["BPF", "without"])
def test_a_container_has_its_own_thread_ids_and_its_own_source(bpf, has_bpf):
    needs("pid namespaces", "mount namespaces")
    (bpf.dir / "app").mkdir()
    inside = f"mount -t tmpfs none app && cp {script(bpf)} app/main.py && exec {SYSTEM} {bpf.dir}/app/main.py split {FOREVER}"
    target = bpf.start("unshare", "--fork", "--pid", "--mount-proc", "--kill-child", "sh", "-c", inside)
    if not has_bpf:
        bpf.forbid_bpf()
    snapshot = bpf.snapshot("-d", 0.6, "--annotate=Shop.sixty", "-p", target.pid)
    assert_split(snapshot)
    assert "the line of sixty" in max(snapshot["annotation"]["lines"], key=lambda line: line["percent"])["text"]


def test_stacks_through_the_trampolines_of_x_perf_are_whole(bpf):
    needs("Python 3.12")
    target = bpf.start(newest(), "-X", "perf", script(bpf), "split", FOREVER)
    bpf.cleanup.callback(os.unlink, f"/tmp/perf-{target.pid}.map")
    stacks = bpf.folded(*RATE, "-g", "-d", 0.3, "-p", target.pid)
    assert stacks.weight("__libc_start_call_main", "<module>", "split", "repeat", "Shop.sixty") > 0.98 * stacks.weight("Shop.sixty") > 0
    native = bpf.folded(*RATE, "--no-runtimes", "-g", "-d", 0.3, "-p", target.pid)
    assert native.share("[incomplete]") < 5 and native.weight(f"py::Shop.sixty:{bpf.dir}/script.py") > 0


def test_a_saved_profile_has_functions_lines_and_annotation_and_serves_as_a_baseline(bpf):
    needs_library("protobuf-c")
    bpf.output(*RATE, "-g", "-o", "saved.pb.gz", "--", SYSTEM, script(bpf), "split", 0.5)
    saved = bpf.snapshot("-i", "saved.pb.gz", "--annotate=Shop.sixty")
    assert_split(saved)
    assert saved.row(symbol="Shop.sixty")["file"] == str(bpf.dir / "script.py") and not saved.notice("annotation")
    assert [(line["line"], line["text"].split()[0]) for line in saved["annotation"]["lines"]] == \
        [(line_of("@unchanged") + offset, word) for offset, word in enumerate(["@unchanged", "def", "for"])]

    (bpf.dir / "moved").mkdir()
    moved = shutil.move(bpf.dir / "script.py", bpf.dir / "moved")
    compared = bpf.snapshot(*RATE, "--baseline", "saved.pb.gz", "--", SYSTEM, moved, "split", 0.3)
    assert compared.row(symbol="Shop.sixty")["baseline"] == pytest.approx(saved.share(symbol="Shop.sixty"), abs=0.01)
    without_source = bpf.snapshot("-i", "saved.pb.gz", "--annotate=Shop.sixty")
    assert "No source" in without_source.notice("annotation")
    assert line_of("the line of sixty") in [line["line"] for line in without_source["annotation"]["lines"]]


def test_source_that_has_changed_since_the_process_began_gets_a_notice(bpf):
    target = start(bpf, "split")
    os.utime(bpf.dir / "script.py", (2 ** 32, 2 ** 32))
    assert "newer than the process" in bpf.snapshot("-d", 0.2, "--annotate=Shop.sixty", "-p", target.pid).notice("annotation")


def traced_calls(t):
    """Without the read of the vdso's code, which a sample there causes."""
    lines = (t.dir / "calls").read_text().splitlines()
    return "".join(line for line in lines if "177ELF" not in line and not ("readv" in line and "<unfinished" in line))


def test_no_runtimes_gives_the_native_rows_and_reads_no_memory(root):
    needs("strace")
    target = start(root, "split")
    snapshot = root.snapshot("--no-runtimes", "-d", 0.2, "-p", target.pid, under=("strace", "-f", "-o", "calls", "-e", "bpf,process_vm_readv"))
    assert snapshot.share(symbol="_PyEval_EvalFrameDefault") > 10 and not snapshot.rows(dso="[python]")
    assert not any(word in traced_calls(root) for word in ("bpf", "readv"))


def test_a_target_without_an_interpreter_loads_no_bpf_and_wakes_no_thread(root):
    needs("strace")
    root.snapshot("--", root.build("split"), 0.2, under=("strace", "-f", "-o", "calls", "-e", "bpf,process_vm_readv,prctl"))
    assert not any(word in traced_calls(root) for word in ("bpf", "readv", "ptop-frames"))


@pytest.mark.parametrize("need, command, words", [
    ("a free-threaded Python", [FREE_THREADED, "-c", "for _ in range(5_000_000): pass"], "free-threaded"),
    ("perl", ["perl", "-e", "1 while ++$i < 1e7"], "NYTProf")], ids=["free-threaded", "Perl"])
def test_what_cannot_be_read_keeps_its_native_rows_with_the_reason(t, need, command, words):
    needs(need)
    snapshot = t.snapshot("--", *command)
    assert words in snapshot.notice("runtime") and not snapshot.rows(dso="[python]")


def test_the_screen_has_files_source_and_calls_and_r_switches_to_the_interpreter(bpf, open_screen):
    screen = open_screen("-d", 0.3, "-p", start(bpf, "split").pid)
    screen.shows("Shop.sixty (script.py)", "[python]")
    screen.press("Enter")
    screen.shows("the line of sixty", "def sixty(self):")
    screen.press("Escape")
    screen.press("R")
    screen.shows("_PyEval_EvalFrameDefault", without=["[python]"])
    screen.press("R", "7")
    screen.shows("repeat", "Shop.sixty")
