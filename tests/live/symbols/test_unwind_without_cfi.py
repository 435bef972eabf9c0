"""Stacks through code that has no unwinding rules."""
import pytest

from harness import CLOCK
from needs import needs

pytestmark = [pytest.mark.parallel, pytest.mark.built_with("a disassembler", "Jansson", "protobuf-c")]
FRAME_POINTERS = "-fno-omit-frame-pointer"


def profile(t, program, shape):
    """Its stacks, and the share of them that count as whole."""
    t.output(*CLOCK, "-g", "-o", "run.pb.gz", "--", program, shape)
    return t.folded("-K", "-i", "run.pb.gz"), t.snapshot("-K", "-i", "run.pb.gz")["stacks"]["complete"]


@pytest.mark.parametrize("shape", ["pushes", "aligns", "stores", "calls", "jumps", "endless"])
def test_assembly_keeps_its_caller(t, shape):
    stacks, whole = profile(t, t.build("assembly", FRAME_POINTERS), shape)
    assert stacks.share("main", "outer", shape) > 95 and whole > 95


@pytest.mark.parametrize("shape", ["pushes", "aligns", "calls"])
def test_also_without_its_symbol(t, shape):
    program = t.copy(t.build("assembly", FRAME_POINTERS))
    t.sh("strip", "-N", shape, program)
    stacks, whole = profile(t, program, shape)
    assert stacks.share("main", "outer", ...) > 95 and whole > 95 and not stacks.weight(shape)
    assert stacks.share("outer", "leaf") == 0


@pytest.mark.parametrize("shape", ["hides", "misleads"])
def test_a_stack_that_may_lack_a_caller_is_marked(t, shape):
    stacks, whole = profile(t, t.build("assembly", FRAME_POINTERS), shape)
    assert whole < 5 and stacks.share(shape) > 95 and not stacks.weight("leaf")


@pytest.mark.parametrize("shape", ["context", "switches"])
def test_a_fiber_is_whole_at_its_entry(t, shape):
    stacks, whole = profile(t, t.build("assembly"), shape)
    assert whole > 95 and stacks.share("fiber", "leaf") > 95 and stacks.share("main") < 5


@pytest.mark.parametrize("linking", ["-static", "-pie"])
@pytest.mark.parametrize("shape, chain", [("measures", ("main", "outer", "measures", "strlen")),
                                          ("threads", ("outer", "measures", "strlen")), ("signals", ("main", "outer"))])
def test_musl_has_callers(t, linking, shape, chain):
    needs("musl-gcc")
    stacks, whole = profile(t, t.build("assembly", linking, compiler="musl-gcc"), shape)
    assert stacks.share(*chain) > 90 and whole > 90
    assert stacks.share("memset") < 10, "it has no size, and the code that starts a thread follows it"


@pytest.mark.parametrize("flags", [(), ("-O0",), ("-fno-omit-frame-pointer",), ("-static",)])
def test_compiled_code_without_rules_has_the_stacks_of_that_with_them(t, flags):
    stacks = []
    for more in (), ("-fno-asynchronous-unwind-tables", "-g0"):
        t.output(*CLOCK, "-g", "-o", "run.pb.gz", "--", t.build("assembly", *flags, *more), "calls")
        stacks.append(max(t.folded("-i", "run.pb.gz"), key=lambda line: line[1])[0])
    assert stacks[0] == stacks[1] and stacks[0][1] == "_start"
