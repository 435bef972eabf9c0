"""make check-hardware must pass what is right, and fail what is wrong."""
import subprocess
import sys

import pytest
from harness import SOURCE
from simulated_pmu import SimulatedPmu

sys.path.append(str(SOURCE / "tests/hardware"))
import check  # noqa: E402

pytestmark = [pytest.mark.parallel, pytest.mark.built_with("Jansson")]


def verdicts(results):
    return {is_right for is_right, _, _ in results}


def test_it_skips_with_the_reason_where_no_counter_opens(t):
    pmu = SimulatedPmu(t, "Haswell")
    pmu.rule("counters", value=0)
    wrapper = t.dir / "ptop"
    wrapper.write_text(f"#!/bin/sh\nexec env {' '.join(pmu.env)} {t.ptop} \"$@\"\n")
    wrapper.chmod(0o755)
    report = subprocess.run([sys.executable, check.__file__, wrapper], env=t.env, capture_output=True, text=True, check=True).stdout
    assert "skip  everything:" in report and "(PMU)" in report and "ok " not in report


def test_top_down_passes_only_with_each_function_in_its_place(t):
    pmu = SimulatedPmu(t, "Sapphire Rapids")
    pmu.add_counters()
    snapshot = t.snapshot("--topdown=2", "-F", 8000, "--", *pmu.pipeline(0.6, *check.FUNCTIONS))
    results = list(check.judge_topdown(snapshot))
    assert (len(results), verdicts(results), next(check.judge_ratios(snapshot))[0]) == (6, {True}, True)
    for row in snapshot["rows"]:
        row["symbol"] = {"chase": "guess", "guess": "add", "add": "chase"}.get(row["symbol"])
    assert verdicts(check.judge_topdown(snapshot)) == {False} and next(check.judge_ratios(snapshot))[0] is False


@pytest.mark.parametrize("counted, is_right", [("1010,,instructions:u,5,100.00,,", True), ("1100,,instructions:u,5,100.00,,", False),
                                               ("<not counted>,,instructions:u,0,0.00,,", False),
                                               ("2000,,cpu_core/instructions/u,5,40.00,,\n330,,cpu_atom/instructions/u,5,60.00,,", True)])
def test_totals_must_agree_with_perf_stat(counted, is_right):
    snapshot = {"events": [{"name": "instructions:u", "total": 1000}], "rows": [{"counts": {"instructions:u": 495}}] * 2}
    assert verdicts(check.judge_totals(snapshot, counted)) == {is_right}
