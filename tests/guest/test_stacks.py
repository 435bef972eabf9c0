"""Stacks and waits on arm64, and of the whole machine."""
import pytest

from harness import Folded

FOLDED = "ptop --format folded -e cpu-clock -F 499 -g --no-metrics --"
CHAINS = {
    "split": ("main", "split", "often", "fill"),
    "tiny": ("main", "tiny"),
    "vdso": ("main", "vdso"),
    "on_own_stack": ("main", "on_own_stack", "signalled", "interrupted", "__kernel_rt_sigreturn", "handler", "burn"),
    "realigned": ("main", "realigned", "burn"),
    "generated": ("main", "generated", "[generated code]", "burn"),
    "threaded": ("in_thread", "burn"),
}


@pytest.fixture(scope="module")
def ran(boot):
    return boot(
        **{mode: f"{FOLDED} callers {mode} 0.4" for mode in CHAINS},
        cycles="ptop --format json -e cycles@2000003 -g -- callers realigned 0.3",
        machine="waiter timed 30 >/dev/null & sleep 0.2; ptop --format json -g -s wait,symbol,comm -d 2 -n 2",
        waits="ptop --format json -s wait,symbol,comm -- waiter timed 2",
    )


@pytest.mark.parametrize("mode", CHAINS)
def test_every_kind_of_frame_unwinds(ran, mode):
    stacks = Folded(ran[mode].stdout.strip())
    assert stacks.share(*CHAINS[mode]) > 70
    assert stacks.share("[incomplete]") < 3


def test_no_leaf_or_stub_skips_a_caller(ran):
    stacks = Folded(ran["tiny"].stdout.strip())
    assert all("brief" in frames for frames, _ in stacks if "tiny" in frames and any("strlen" in frame for frame in frames))
    assert stacks.weight("brief") == stacks.weight("tiny", "brief") > 0


def test_a_hardware_event_has_stacks(ran):
    assert ran["cycles"].snapshot.row(symbol="realigned")["inclusive"] > 85


@pytest.mark.parametrize("step", ["machine", "waits"])
def test_waits_have_their_kinds(ran, step):
    snapshot = ran[step].snapshots[-1]
    for name, kind in ("locker", "lock"), ("sleeper", "sleep"), ("reader", "io"):
        assert sum(row["counts"]["off-cpu"] for row in snapshot.rows(comm=name, wait=kind)) == pytest.approx(2e9, rel=0.15)
