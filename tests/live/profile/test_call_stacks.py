"""Call stacks of real processes. Only those of processes that a test starts are ever copied."""
import re
import shutil

import pytest

from harness import CLOCK, FOREVER, NOBODY, AS_NOBODY, as_user
from needs import needs

pytestmark = pytest.mark.parallel

PLAIN = ("-fno-builtin", "-fomit-frame-pointer")


def assert_split(stacks):
    assert stacks.share("main", "split", "often", "fill") == pytest.approx(90, abs=6)
    assert stacks.share("main", "split", "seldom", "fill") == pytest.approx(10, abs=5)
    assert stacks.share("[incomplete]") - stacks.share("[unsampled]") < 2


@pytest.mark.alone
def test_callers_without_frame_pointers(any_way):
    assert_split(any_way.folded(*CLOCK, "-g", "--", any_way.build("callers", *PLAIN), "split", 0.5))


@pytest.mark.parametrize("flags", [
    ("-fno-omit-frame-pointer",), ("-O0",), ("-static",), ("-no-pie",), ("-fuse-ld=lld",),
    pytest.param(("-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"), marks=pytest.mark.needs("a 32-bit libc", "32-bit programs")),
    ("-fno-asynchronous-unwind-tables", "-gz"),
], ids=" ".join)
def test_callers_however_it_was_built(t, flags):
    assert_split(t.folded(*CLOCK, "-g", "--", t.build("callers", *PLAIN, *flags), "split", 0.4))


@pytest.mark.parametrize("mode, chain", [
    ("tiny", ("main", "tiny")),
    ("vdso", ("main", "vdso")),
    ("on_own_stack", ("main", "on_own_stack", "signalled", "interrupted", ..., "handler", "burn")),
    ("realigned", ("main", "realigned", "burn")),
    ("recursive", ("main", "recursive", *["descend"] * 101, "burn")),
    ("threaded", ("in_thread", "burn")),
    ("generated", ("main", "generated", "[generated code]", "burn")),
], ids=lambda value: value if isinstance(value, str) else "")
def test_every_kind_of_frame_unwinds(t, mode, chain):
    stacks = t.folded(*CLOCK, "-g", "--", t.build("callers", *PLAIN), mode, 0.3)
    assert stacks.share(*chain) > 90
    assert stacks.share("[incomplete]") < 1


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_no_prologue_or_stub_skips_a_caller(t, linker):
    stacks = t.folded(*CLOCK, "-g", "--", t.build("callers", "-fno-builtin", "-fno-omit-frame-pointer", f"-fuse-ld={linker}"), "tiny", 0.5)
    assert stacks.share("brief") > 50
    assert stacks.weight("brief") == stacks.weight("main", "tiny", "brief")
    assert all("brief" in frames for frames, _ in stacks if "tiny" in frames and any("strlen" in frame for frame in frames))


@pytest.mark.alone
def test_a_program_keeps_its_stacks_though_it_execs_before_its_file_is_read(t):
    stacks = t.folded(*CLOCK, "-g", "--", t.build("callers", *PLAIN), "before_exec", 0.015)
    assert stacks.weight("callers", "_start", ..., ..., "main", "before_exec", "burn") > 7e6


@pytest.mark.parametrize("arguments, mode, reason, remedy", [
    (("--call-graph", "dwarf,1K"), "recursive", "too-deep", "Use -g, which copies the most"),
    (("-g",), "on_other_stack", "not-copied", "another stack"),
    (("--call-graph", "fp"), "recursive", "no-rules", "without frame pointers"),
])
def test_an_unfinished_stack_is_marked_and_explained(t, arguments, mode, reason, remedy):
    command = (*CLOCK, *arguments, "--", t.build("callers", *PLAIN), mode, 0.2)
    snapshot = t.snapshot(*command)
    assert snapshot["stacks"][reason] > 85
    assert sum(snapshot["stacks"].values()) == pytest.approx(100)
    assert remedy in snapshot.notice("incomplete-stacks")
    assert t.folded(*command).share("callers", "[incomplete]") > 85


@pytest.mark.alone
def test_frame_pointers_alone_copy_nothing(any_way):
    program = any_way.build("callers", "-O0", "-fno-omit-frame-pointer")
    done = any_way.run("-v", "--format", "json", *CLOCK, "--call-graph", " FP ", "--", "true")
    assert "sample_stack_user" not in done.stderr and '"stacks"' in done.stdout
    stacks = any_way.folded(*CLOCK, "--call-graph", "fp", "--", program, "realigned", 0.3)
    assert stacks.share("main", "realigned", "burn") > 90
    assert stacks.share("[incomplete]") < 8


def test_kernel_frames_follow_the_user_frames(root):
    stacks = root.folded("-e", "cpu-clock:k", "-F", 3989, "-g", "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=3000")
    assert stacks.share("vfs_read") > 60
    assert stacks.share("[incomplete]") < 3
    assert all(re.search("read", " ".join(frames[:frames.index("vfs_read") - 2])) for frames, _ in stacks if "vfs_read" in frames)


def test_recursion_counts_once_and_rows_still_add_up(t):
    snapshot = t.snapshot(*CLOCK, "-g", "--", t.build("callers", *PLAIN), "recursive", 0.3)
    for name in "main", "descend":
        assert 90 < snapshot.row(symbol=name)["inclusive"] <= 100
        assert snapshot.row(symbol=name)["percent"] < 2
    assert sum(row["samples"]["cpu-clock"] for row in snapshot["rows"]) == snapshot["events"][0]["samples"]
    assert snapshot["rows"][0]["symbol"] == "burn"


def test_children_sorts_by_the_total_and_no_children_hides_callers(t):
    command = ("--", t.build("callers", *PLAIN), "split", 0.2)
    totals = [row["inclusive"] for row in t.snapshot(*CLOCK, "-g", "--children", *command)["rows"]]
    assert totals == sorted(totals, reverse=True)
    assert all(row["percent"] > 0 for row in t.snapshot(*CLOCK, "-g", "--no-children", *command)["rows"])
    [row] = t.snapshot(*CLOCK, "-g", "--symbols", "often", *command)["rows"]
    assert row["inclusive"] > 70


def test_text_shows_the_main_callers(t):
    text = t.output("-b", *CLOCK, "-g", "--", t.build("callers", *PLAIN), "split", 0.4)
    assert re.search(r"# stacks: (9\d|100)\.\d% complete", text)
    assert re.search(r"\n +[89]\d\.\d% <- fill <- often <- split <- main.*\n +1?\d\.\d% <- fill <- seldom <- split", text)


def test_inlined_functions_are_frames_on_request(t):
    command = ("--", t.build("callers", *PLAIN), "inlining", 0.2)
    assert t.folded(*CLOCK, "-g", "--inline", *command).share("inlining", "outer_inlined_[i]", "inner_inlined_[i]", "burn") > 90
    assert t.folded(*CLOCK, "-g", *command).share("inlining", "burn") > 90


def test_annotation_gives_each_call_its_share(t):
    annotation = t.snapshot(*CLOCK, "-g", "--annotate", "split", "--", t.build("callers", *PLAIN), "split", 0.4)["annotation"]
    shares = {line["text"].strip(): line["inclusive"] for line in annotation["lines"]}
    assert [shares["often();"], shares["seldom();"]] == pytest.approx([90, 10], abs=6)


def test_folded_follows_the_filters_and_needs_no_stacks(t):
    command = ("--", t.build("callers", *PLAIN), "split", 0.2)
    assert t.folded(*CLOCK, "-g", "--filter", "SELDOM|seldom", *command).share("seldom") == 100
    assert len(t.folded(*CLOCK, "-g", "-E", 2, *command)) == 2
    assert {len(frames) for frames, _ in t.folded(*CLOCK, *command)} == {2}


def test_a_name_stays_one_frame_of_one_line(t):
    program = t.copy(t.build("callers", *PLAIN), "a;b\nc \x1b[1m")
    stacks = t.folded(*CLOCK, "-g", "--", program, "split", 0.1)
    assert {frames[0] for frames, _ in stacks} == {r"a:b\x0ac \x1b[1m"}


@pytest.mark.alone
def test_stacks_give_way_to_the_memory_budget_and_totals_stay(t):
    snapshot = t.snapshot(*CLOCK, "-g", "--memory", "1M", "--", t.build("callers", *PLAIN), "diverse", 1.2)
    assert snapshot["stacks"]["folded"] > 20 and snapshot.notice("truncated")
    assert snapshot.share(symbol="left") + snapshot.share(symbol="right") > 90
    assert sum(row["samples"]["cpu-clock"] for row in snapshot["rows"]) == snapshot["events"][0]["samples"]


@pytest.mark.alone
@pytest.mark.parametrize("way", ["-p", "-u"])
@pytest.mark.parametrize("with_bpf", [True, False], ids=["with BPF", "without"])
def test_stacks_are_copied_only_by_counters_that_are_kept_to_the_target(root, request, way, with_bpf):
    needs("strace", "ptrace", "setpriv")
    request.getfixturevalue("bpf") if with_bpf else root.forbid_bpf()
    user = NOBODY - 7  # that nothing else runs as
    target = root.start(*as_user(user), root.build("callers", *PLAIN), "split", FOREVER)
    trace = root.dir / "trace"
    snapshot = root.snapshot(*CLOCK, "-g", "-d", 0.3, way, target.pid if way == "-p" else user,
                             under=("env", "ASAN_OPTIONS=detect_leaks=0", "strace", "-v", "-e", "perf_event_open,ioctl", "-o", trace))
    assert snapshot.row(symbol="main")["inclusive"] > 90
    copiers = re.findall(r"PERF_SAMPLE_STACK_USER.*}, (-?\d+), .* = (\d+)\n(ioctl\(\2, PERF_EVENT_IOC_SET_BPF.* = 0)?", trace.read_text())
    assert {(tid, bool(is_filtered)) for tid, _, is_filtered in copiers} == {("-1", True) if with_bpf else (str(target.pid), False)}


@pytest.mark.alone
def test_node_unwinds_through_its_generated_code(t):
    needs("node")
    script = "function hot(n){return n<2?n:hot(n-1)+hot(n-2)} for(const end=Date.now()+700;Date.now()<end;)hot(24)"
    stacks = t.folded("-g", "--no-runtimes", "--", shutil.which("node"), "-e", script)
    assert stacks.share("[generated code]", "[generated code]") > 40
    assert stacks.share("[incomplete]") < 5


@pytest.mark.parametrize("value", ["lbr", "dwarf,1", "dwarf,1M", "dwarf,x", "fp,8", ""])
def test_a_wrong_way_of_taking_stacks_is_refused(bench, value):
    bench.refuses(2, "--call-graph takes fp, dwarf", "--call-graph", value, "--", "true")


def test_rings_that_cannot_hold_a_stack_are_refused(t):
    t.refuses(1, "too small for the stacks", "-b", "-g", "-m", 8, "--", "true")
