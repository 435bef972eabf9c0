"""The methods, lines and stacks of real JVMs, which get no flag that helps a profiler."""
import math
import re
import shutil
from pathlib import Path

import pytest

from harness import CLOCK, FOREVER, Folded
from jdks import JDKS, SOURCES, build_cart, line_of, major_version
from needs import needs

pytestmark = pytest.mark.needs("x86-64")

CART = "com.shop.Cart."
RATE = ("-e", "cpu-clock", "-F", 1999)
NOT_INLINED = "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,com.shop.Cart*::*"


def cart(t, mode, *flags, jdk="java", seconds=FOREVER, argument=""):
    return JDKS[jdk], "-XX:+DisableAttachMechanism", "-XX:-UsePerfData", *flags, "-cp", build_cart(t.programs), "com.shop.Cart", mode, seconds, argument


def named(*methods):
    return [method if method is ... else CART + method for method in methods]


def margin(samples):
    """Five standard errors of a share of one half, in percent."""
    assert samples > 100
    return 250 / math.sqrt(samples)


def assert_split(weights, samples):
    assert [100 * weight / sum(weights) for weight in weights] == pytest.approx([60, 30, 10], abs=margin(samples))


def assert_rows_are_split(snapshot):
    rows = [snapshot.row(symbol=name, dso="[java]", file="com/shop/Cart.java") for name in named("sixty", "thirty", "ten")]
    assert_split([row["percent"] for row in rows], sum(row["samples"]["cpu-clock"] for row in rows))


def in_cart(stacks):
    """Those stacks that have a method of the workload."""
    kept = Folded("")
    kept.extend((frames, weight) for frames, weight in stacks if any(frame.startswith(CART) for frame in frames))
    return kept


def samples_of(stacks):
    return stacks.weight() * RATE[-1] / 1e9


@pytest.mark.parametrize("jdk", JDKS)
def test_inlined_methods_have_their_shares_and_whole_stacks(t, jdk):
    target = t.start(*cart(t, "split", jdk=jdk))
    stacks = in_cart(t.folded(*RATE, "-g", "-d", 0.6, "-p", target.pid))
    weights = [stacks.weight(*named("main", "serve", "split", name)) for name in ("sixty", "thirty", "ten")]
    assert_split(weights, samples_of(stacks))
    assert sum(weights) > 0.9 * stacks.weight() and stacks.share("[incomplete]") < 3
    assert not Path(f"/tmp/perf-{target.pid}.map").exists()


# Each compiler's prologues and epilogues, the interpreter's, and the adapters between the two.
TIERS = {"C2": (*NOT_INLINED, "-XX:-TieredCompilation"), "C1": (*NOT_INLINED, "-XX:TieredStopAtLevel=1"), "interpreter": ("-Xint",),
         "mixed": (*NOT_INLINED, "-XX:CompileCommand=exclude,com.shop.Cart::first", "-XX:CompileCommand=exclude,com.shop.Cart::third")}
CALLERS = {"serve": "main", "calls": "serve", "first": "calls", "second": "first", "third": "second"}


@pytest.mark.parametrize("jdk, tier", [("java", tier) for tier in TIERS] + [(jdk, "mixed") for jdk in JDKS if jdk != "java"])
def test_no_caller_is_skipped_in_code_that_only_calls(t, jdk, tier):
    target = t.start(*cart(t, "calls", *TIERS[tier], jdk=jdk))
    stacks = in_cart(t.folded(*RATE, "-g", "-d", 0.6, "-p", target.pid))
    for frames, _ in stacks:
        own = [frame.removeprefix(CART) for frame in frames if frame.startswith(CART)]
        assert "[incomplete]" in frames or own[0] == "main", frames
        for caller, callee in zip(own, own[1:]):
            assert caller == CALLERS.get(callee, "first" if callee.startswith("lambda$static") else None), frames
    assert stacks.share(CART + "third") > 5 and stacks.share("[incomplete]") < 5 and samples_of(stacks) > 100


@pytest.mark.parametrize("flags", [(), ("-Xint",)], ids=["compiled", "interpreted"])
def test_rows_lines_and_source_without_stacks(t, flags):
    target = t.start(*cart(t, "split", *flags))
    t.output(*CLOCK, "-d", 0.5, "-o", "saved.pb.gz", "--format", "pprof", "-p", target.pid)
    target.kill()
    assert_rows_are_split(t.snapshot("-i", "saved.pb.gz"))
    lines = t.snapshot("-i", "saved.pb.gz", "-s", "line")
    rows = [lines.row(dso="[java]", line=line_of(f"void {name}()")) for name in ("sixty", "thirty", "ten")]
    assert_split([row["percent"] for row in rows], sum(row["samples"]["cpu-clock"] for row in rows))


def test_annotation_has_the_source(t):
    target = t.start(*cart(t, "split"))
    text = t.output(*CLOCK, "-b", "-d", 0.4, "--annotate", CART + "sixty", "--source-dir", SOURCES, "-p", target.pid)
    assert re.search(r"(100|9\d)\.\d.*static void sixty\(\)", text), text


def test_a_jvm_that_ptop_starts_for_any_user(any_way):
    assert_rows_are_split(any_way.snapshot(*CLOCK, "--", *cart(any_way, "split", seconds=0.7)))


def test_a_jvm_in_namespaces_of_its_own(root):
    target = root.start(*root.own_pid_namespace(), *cart(root, "split"))
    [pid] = Path(f"/proc/{target.pid}/task/{target.pid}/children").read_text().split()
    assert_rows_are_split(root.snapshot(*CLOCK, "-d", 0.5, "-p", pid))


def test_frame_pointer_stacks_have_the_sampled_method(t):
    target = t.start(*cart(t, "split"))
    assert_rows_are_split(t.snapshot(*RATE, "--call-graph", "fp", "-d", 0.6, "-p", target.pid))


@pytest.mark.parametrize("flags", [(), ("-Xint",)], ids=["compiled", "interpreted"])
def test_stacks_go_through_c_both_ways(t, flags):
    target = t.start(*cart(t, "jni", *flags, argument=t.build("cart_jni", "-shared", "-fPIC")))
    stacks = t.folded(*RATE, "-g", "-d", 0.5, "-p", target.pid)
    into_c = *named("main", "serve", "jni", "inC"), "Java_com_shop_Cart_inC"
    assert stacks.weight(*into_c, "work_in_c") > 0.95 * stacks.weight("work_in_c") > 0
    assert stacks.weight(*into_c, ..., ..., ..., *named("fromC", "ten")) + stacks.weight(*into_c, ..., ..., ..., ..., *named("fromC", "ten")) \
        > 0.95 * stacks.weight(CART + "ten") > 0


def test_a_deoptimized_frame_keeps_its_inlined_methods(t):
    flags = "-Xbatch", "-XX:TieredStopAtLevel=1", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,com.shop.Cart::stay"
    target = t.start(*cart(t, "deoptimized", *flags))
    stacks = in_cart(t.folded(*RATE, "-g", "-d", 0.4, "-p", target.pid))
    assert stacks.share(*named("main", "serve", "deoptimized", "doomed", "inner", "stay")) > 95


def test_no_method_has_the_name_of_an_unloaded_one(t):
    target = t.start(*cart(t, "unloading"))
    stacks = t.folded(*RATE, "-g", "-d", 1.5, "-p", target.pid)
    apple, lemon = "com.shop.Cart$Apple.run", "com.shop.Cart$Lemon.run"
    assert stacks.weight(*named("apples", "runOnce"), apple) > 0 and stacks.weight(*named("lemons", "runOnce"), lemon) > 0
    assert stacks.weight(*named("apples", "runOnce"), lemon) == 0 and stacks.weight(*named("lemons", "runOnce"), apple) == 0


def test_a_wait_is_in_the_innermost_method(root):
    needs("kernel samples")
    target = root.start(*cart(root, "waits"))
    stacks = root.folded("-e", "off-cpu", "-g", "-d", 0.5, "-p", target.pid)
    assert stacks.weight(*named("hold", "nap"), "java.util.concurrent.locks.LockSupport.parkNanos") > 0.3e9
    assert stacks.weight("java.lang.Thread.run", ..., CART + "queue") > 0.3e9
    assert root.snapshot("-e", "off-cpu", "-d", 0.3, "-p", target.pid).share(symbol=CART + "queue", dso="[java]") > 0


def test_a_virtual_thread_has_its_carrier_only_while_all_its_frames_are_on_the_stack(t):
    needs("Java 21")
    target = t.start(*cart(t, "virtual", jdk=max(JDKS, key=major_version)))
    stacks = in_cart(t.folded(*RATE, "-g", "-d", 0.6, "-p", target.pid))
    for frames, _ in stacks:
        if CART + "split" in frames and "[incomplete]" not in frames:
            assert CART + "task" in frames and "java.util.concurrent.ForkJoinWorkerThread.run" in frames, frames
    assert stacks.weight(*named("task", "fresh")) > 0.95 * stacks.weight(CART + "fresh") > 0
    assert stacks.weight(*named("resumed", "split")) > 0


def test_a_jvm_that_does_not_describe_itself_keeps_native_rows(t):
    needs("java")
    home = Path(shutil.which("java")).resolve().parents[1]
    copy = t.dir / "jdk"
    t.sh("cp", "-rs", home, copy)
    for name in "bin/java", "lib/libjli.so", "lib/server/libjvm.so":
        (copy / name).unlink()
        (copy / name).write_bytes((home / name).read_bytes().replace(b"\0_orig_pc_offset\0", b"\0_orig_pc_absent\0"))
        (copy / name).chmod(0o755)
    target = t.start(copy / "bin/java", "-Xshare:off", *cart(t, "split")[1:])
    snapshot = t.snapshot(*CLOCK, "-d", 0.5, "-p", target.pid)
    assert not snapshot.rows(dso="[java]") and snapshot.share(symbol="[generated code]") > 30
    assert "does not describe its nmethod::_orig_pc_offset" in snapshot.notice("runtime")
