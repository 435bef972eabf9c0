"""Node programs by name, with no flag that names their code. The workload is program.js."""
import re
from pathlib import Path

import pytest

from harness import FOREVER, WORKLOADS, margin
from nodes import NODES, READABLE, major_version

pytestmark = pytest.mark.needs("node", "a Node that ptop reads", "x86-64", "ptrace")

RATE = ("-e", "cpu-clock", "-F", 1999)
SPLIT = {"sixty": 60, "thirty": 30, "größe": 10}
SOURCE_LINES = (WORKLOADS / "program.js").read_text(encoding="utf-8").splitlines()

TIERS = {"interpreter": ("--no-opt", "--no-maglev", "--no-sparkplug"),
         "Sparkplug": ("--no-opt", "--no-maglev", "--always-sparkplug"),
         "Maglev": ("--maglev", "--no-turbofan"),
         "TurboFan": ("--no-maglev",)}
FIRST_WITH_MAGLEV_LINES = 25
CASES = [(name, tier) for name, node in NODES.items() for tier in TIERS
         if major_version(node) in READABLE and (tier != "Maglev" or major_version(node) >= FIRST_WITH_MAGLEV_LINES)]


def line_of(text):
    [number] = [index + 1 for index, line in enumerate(SOURCE_LINES) if text in line]
    return number


def command(t, mode, *flags, node="node", seconds=FOREVER):
    """Node 18 has no Maglev to turn off."""
    flags = [flag for flag in flags if flag != "--no-maglev" or major_version(node) > 18]
    return node, *flags, t.copy(WORKLOADS / "program.js"), mode, seconds


def start(t, mode, *flags, node="node"):
    return t.start(*command(t, mode, *flags, node=node))


def stacks_of(t, mode, *flags, node="node", seconds=0.5):
    """Of the main thread, as the compilers and the collector have others."""
    return t.folded(*RATE, "-g", "-d", seconds, "-t", start(t, mode, *flags, node=node).pid)


def samples(snapshot, **labels):
    return sum(row["samples"]["cpu-clock"] for row in snapshot.rows(dso="[node]", **labels))


def assert_split(snapshot, labels=lambda name: {"symbol": name}):
    counts = {name: samples(snapshot, **labels(name)) for name in SPLIT}
    whole = sum(counts.values())
    assert whole > 0.8 * samples(snapshot) > 0, snapshot
    assert snapshot.share(symbol="[generated code]") < 5
    for name, percent in SPLIT.items():
        assert 100 * counts[name] / whole == pytest.approx(percent, abs=margin(percent, whole))


def assert_calls_of_frameless(stacks):
    callees = {"repeat": {"frameless"}, "frameless": {"lookUp", "ping"}, "ping": {"pong"}, "pong": {"ping"}, "lookUp": set()}
    calls = [(caller, callee, weight) for frames, weight in stacks for caller, callee in zip(frames, frames[1:])
             if caller in callees and callee in callees]
    assert sum(weight for caller, callee, weight in calls if callee not in callees[caller]) <= 0.003 * stacks.weight()
    assert stacks.share("frameless", "lookUp") > 10 and stacks.share("frameless", "ping", "pong") > 10
    assert stacks.share("lookUp") + stacks.share("ping") > 90
    assert stacks.share("[incomplete]") + stacks.share("[unknown]") < 1


@pytest.mark.parametrize("name, tier", CASES)
def test_each_tier_of_each_version_has_its_functions_lines_and_callers(t, name, tier):
    """All is read from a saved profile, which so has it too."""
    t.output(*RATE, "-g", "-d", 0.4, "-o", "saved.pb.gz", "-t", start(t, "split", *TIERS[tier], node=NODES[name]).pid)
    snapshot = t.snapshot("-i", "saved.pb.gz")
    assert_split(snapshot)
    assert snapshot.row(symbol="sixty")["file"] == str(t.dir / "program.js")
    assert_split(t.snapshot("-i", "saved.pb.gz", "-s", "line"), lambda name: {"line": line_of(f"// in {name}")})
    stacks = t.folded("-i", "saved.pb.gz")
    for function in SPLIT:
        assert stacks.weight("(anonymous) program.js:1", "repeat", "split", function) >= 0.98 * stacks.weight(function) > 0
    assert stacks.weight_through("_start", "repeat") > 0.95 * stacks.weight()


@pytest.mark.parametrize("name", [name for name, node in NODES.items() if major_version(node) in READABLE])
def test_each_version_has_the_callers_of_code_without_a_frame(t, name):
    """Node 24 has no positions for Maglev's code, and so only functions that are not inlined."""
    flags = ("--no-turbofan", "--no-maglev-inlining") if major_version(NODES[name]) == 24 else ()
    assert_calls_of_frameless(stacks_of(t, "frameless", *flags, node=NODES[name]))


def test_an_unprivileged_user_has_the_names_of_a_running_program_without_stacks(t):
    t.drop_privileges()
    target = start(t, "split")
    assert_split(t.snapshot(*RATE, "-d", 0.5, "-p", target.pid))
    assert not Path(f"/tmp/perf-{target.pid}.map").exists()


def test_a_program_that_ptop_starts_is_named_to_its_end(t):
    assert_split(t.snapshot(*RATE, "-o", "/dev/stdout", "--", "sh", "-c", '"$@" >/dev/null', "sh", *command(t, "split", seconds=1.5)))


def test_a_program_in_its_own_namespaces_has_its_names_and_source(root):
    (root.dir / "inside").mkdir()
    script = f"mount -t tmpfs none inside && cp {root.copy(WORKLOADS / 'program.js')} inside && sleep 0.05 && node inside/program.js split {FOREVER}"
    outer = root.start(*root.own_pid_namespace(), "sh", "-c", script).pid
    while children := Path(f"/proc/{outer}/task/{outer}/children").read_text().split():
        outer = children[0]
    snapshot = root.snapshot(*RATE, "-d", 0.5, "--annotate", "sixty", "-p", outer)
    assert_split(snapshot)
    assert "// in sixty" in str(snapshot["annotation"])


def test_a_worker_thread_has_its_functions(t):
    stacks = t.folded("-e", "cpu-clock", "-F", 499, "-g", "-d", 0.8, "-p", start(t, "worker").pid)
    assert stacks.share("repeat", "split", "sixty") > 40
    assert stacks.share("[incomplete]") < 5


def test_anonymous_functions_are_told_apart_by_their_lines(t):
    """Only one that is assigned to a member is named for that."""
    snapshot = t.snapshot(*RATE, "-g", "-d", 0.5, "-t", start(t, "anonymous").pid)
    assert snapshot.row(symbol="Shop.assigned")["inclusive"] > 50
    longer, shorter = (samples(snapshot, symbol=f"(anonymous) program.js:{line_of(text)}") for text in ("the longer", "the shorter"))
    assert 100 * longer / (longer + shorter) == pytest.approx(75, abs=margin(75, longer + shorter))


@pytest.mark.parametrize("tier", ["interpreter", "Sparkplug"])
def test_code_without_a_frame_neither_loses_nor_gains_a_caller(t, tier):
    assert_calls_of_frameless(stacks_of(t, "frameless", *TIERS[tier]))


def test_builtins_and_native_code_are_between_the_functions_that_they_connect(t):
    """A stripped build has the frames, but no names for them."""
    stacks = stacks_of(t, "callbacks")
    for callback, called in ("compare", "Sort"), ("toJSON", "JsonStringif"):
        between = [(frames[frames.index("callbacks") + 1:frames.index(callback)], weight) for frames, weight in stacks
                   if callback in frames and "callbacks" in frames]
        through = sum(weight for frames, weight in between if re.search(rf"{called}|\[libnode", ";".join(frames)))
        assert through > 0.95 * stacks.weight(callback) > 0.2 * stacks.weight()
    assert not any(re.search("Trampoline|Handler$", frame) for frames, _ in stacks for frame in frames if frame.startswith("Builtins_"))
    assert stacks.weight_through("_start", "repeat") > 0.95 * stacks.weight()


def test_regular_expressions_and_webassembly_keep_their_callers(t):
    stacks = stacks_of(t, "foreign")
    matching, counting = stacks.share("foreign", "match"), stacks.share("foreign", "countDown", "(WebAssembly)")
    assert matching > 5 and counting > 5 and matching + counting > 90
    assert stacks.weight_through("_start", "repeat") > 0.95 * stacks.weight()


@pytest.mark.parametrize("flags", [(), ("--stress-compaction",)], ids=["as it is", "moving all"])
def test_names_stay_right_while_the_collector_frees_and_moves_code(t, flags):
    """Only outerN calls innerN. What has gone before it is read is unknown."""
    stacks = stacks_of(t, "churn", "--expose-gc", *flags, seconds=1.5)
    pairs = [(found, weight) for frames, weight in stacks if (found := re.search(r";outer(\d+);inner(\d+)", ";".join(frames)))]
    assert len({found[1] for found, _ in pairs}) > 5
    assert sum(weight for found, weight in pairs if found[1] != found[2]) <= 0.01 * sum(weight for _, weight in pairs)
    misplaced = r"churn;inner|repeat;(inner|outer)|inner\d+;(inner|outer)"
    assert sum(weight for frames, weight in stacks if re.search(misplaced, ";".join(frames))) <= 0.002 * stacks.weight()
    assert stacks.weight("_start") > 0.9 * stacks.weight()


def test_a_wait_is_in_the_function_that_waits(bpf):
    snapshot = bpf.snapshot("-e", "off-cpu", "-d", 0.6, "-t", start(bpf, "nap").pid)
    assert snapshot.share(symbol="nap", dso="[node]") > 80


def test_no_runtimes_gives_the_native_rows(t):
    snapshot = t.snapshot(*RATE, "--no-runtimes", "-d", 0.3, "-t", start(t, "split").pid)
    assert not snapshot.rows(dso="[node]") and snapshot.share(symbol="[generated code]") > 50


@pytest.mark.parametrize("symbol, value, reason", [("_ZN2v88internal7Version6major_E", 99, "has V8 99."),
                                                   ("v8dbg_TaggedSize", 4, "compressed pointers")])
def test_a_build_that_ptop_does_not_know_has_native_rows_and_a_notice(t, symbol, value, reason):
    """The program is a stand-in, with the symbols by which Node is recognised."""
    values = {"_ZN2v88internal7Version6major_E": 11, "_ZN2v88internal7Version6minor_E": 3, "v8dbg_TaggedSize": 8, symbol: value}
    (t.dir / "symbols.c").write_text("void node_module_register(void) {}\n" + "".join(f"int {name} = {number};\n" for name, number in values.items()))
    program = t.copy(t.build("split", str(t.dir / "symbols.c")), "node")
    snapshot = t.snapshot(*RATE, "-d", 0.5, "-p", t.start(program, FOREVER).pid)
    snapshot.assert_split(dso="node")
    assert any(reason in notice["text"] for notice in snapshot["notices"]), snapshot["notices"]
