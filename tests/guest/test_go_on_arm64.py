"""Names and stacks of stripped Go programs on arm64, with each toolchain that is installed."""
import shutil

import pytest

from go_toolchains import TOOLCHAINS, build_switches, minor_version
from harness import Folded

FOLDED = "ptop --format folded -e cpu-clock -F 499 -g --no-metrics --"
MODES = "split", "tiny", "vdso", "system", "grows", "signals", "faults", "yields", "cgo", "callback"
OUTER = "runtime.goexit", "runtime.main", "main.main", "main.outer"


@pytest.fixture(scope="module", params=TOOLCHAINS)
def ran(request, boot, payload, tmp_path_factory):
    folder, go = tmp_path_factory.mktemp("go"), request.param
    for name, flags, cgo in ("go_plain", ["-buildmode=pie"], False), ("go_cgo", [], True):
        shutil.copy(build_switches(go, folder, "-ldflags=-s -w", *flags, callbacks=cgo, GOARCH="arm64", CC="aarch64-linux-gnu-gcc"), payload / name)
    steps = boot(**{mode: f"{FOLDED} {'go_cgo' if mode in ('cgo', 'callback') else 'go_plain'} {mode} 0.4" for mode in MODES},
                 inline="ptop --format json -e cpu-clock -F 499 -s inline -- go_plain split 0.3")
    for name in "go_plain", "go_cgo":
        (payload / name).unlink()
    return {"version": minor_version(go), "inline": steps["inline"].snapshot, **{mode: Folded(steps[mode].stdout.strip()) for mode in MODES}}


def callers(stacks, function):
    return {caller for frames, _ in stacks for caller, callee in zip(frames, frames[1:]) if callee == function} - {"[incomplete]"}


def test_go_has_names_and_inlined_functions(ran):
    assert ran["split"].share(*OUTER, "main.split", "main.sixty") == pytest.approx(58, abs=14)
    assert ran["inline"].share(inline="main.square") > 15


def test_no_go_prologue_or_leaf_skips_a_caller(ran):
    assert ran["tiny"].share(*OUTER, "main.tiny") > 80
    assert callers(ran["tiny"], "main.brief") == {"main.tiny"} and callers(ran["tiny"], "main.leaf") <= {"main.brief"}


def test_go_code_has_the_function_that_faulted_below_it(ran):
    assert ran["faults"].share(*OUTER, "main.faults", "runtime.sigpanic") > 40


def test_a_go_callback_has_the_callers_of_its_c_callers(ran):
    assert ran["callback"].share(*OUTER, "main.callback", "main._Cfunc_c_caller", "runtime.cgocall") > 70


def test_no_switch_of_go_stacks_gives_a_false_caller(ran):
    assert ran["system"].share("runtime.systemstack", "runtime.callers.func1") > 50
    assert {name for name in callers(ran["system"], "runtime.callers") if not name.startswith("runtime.")} <= {"main.system"}
    assert all(name.startswith("runtime.") for name in callers(ran["system"], "runtime.systemstack"))
    assert ran["cgo"].share("runtime.asmcgocall", ..., ...) > 70
    assert all(name.startswith("runtime.") for name in callers(ran["cgo"], "runtime.asmcgocall"))
    assert ran["grows"].weight("runtime.morestack") and callers(ran["grows"], "main.wide") == {"main.deepen"}
    assert callers(ran["signals"], "main.raise") == {"main.signals"}
    assert "runtime.nanotime1" in callers(ran["vdso"], "__kernel_clock_gettime")
    assert callers(ran["vdso"], "time.Now") <= {"main.vdso", "main.outer"}


@pytest.mark.parametrize("mode, inner", [("signals", "runtime.sigtramp"), ("vdso", "__kernel_clock_gettime")])
def test_go_stacks_go_on_beyond_a_handler_or_the_vdso_from_1_21(ran, mode, inner):
    whole = sum(weight for frames, weight in ran[mode] if inner in frames and frames[1:6] == [*OUTER, f"main.{mode}"])
    assert (whole > 0.5 * ran[mode].weight(inner)) == (ran["version"] >= 21) and ran[mode].weight(inner)


def test_the_go_scheduler_has_no_caller(ran):
    assert ran["yields"].share("go_plain", "runtime.mcall", "runtime.gosched_m") > 30
