"""Ratios and multiplexing. The PMU has seven counters, and an instruction takes exactly eight cycles.

The clock is deterministic, so a period near a simple fraction of the workload's turn samples the same few places.
"""
import re

import pytest

MAJOR, MINOR = 150e6, 50e6  # instructions
JSON = "ptop --format json"


def copies(count):
    return ",".join(f"armv8_pmuv3/event=0x11,name=c{number}/u" for number in range(count))


@pytest.fixture(scope="module")
def ran(boot):
    return boot(
        defaults=f"{JSON} -v -F 199 -- exact 6000 by-lot",
        lone=f"{JSON} -e instructions@f199 -C 0 -- exact 6000 by-lot",
        vendor=f"{JSON} -e inst_retired:u@153287,cpu/cpu_cycles/u@611149 --no-metrics -- exact",
        shared=f"{JSON} -c 611149 -e {copies(12)} -- exact",
        shared_by_task=f"sysctl -q -w kernel.perf_event_paranoid=2; as_user {JSON} -c 611149 -e {copies(12)} -- exact",
        shared_briefly=f"{JSON} -d 0.1 -c 611149 -e {copies(40)} -- exact",
        shared_ratio=f"{JSON} -v -c 2000003 -e cycles:u,instructions:u@250007,{copies(10)} -- exact",
        big_group=f"ptop -b -e '{{{copies(9)}}}' -- true",
        held_group=f"hog 4 ptop -b -e '{{{copies(4)}}}' -- true",
        held_ratio="hog 6 ptop -b -v -F 199 -- true",
        shut_out=f"hog 7 {JSON} -e cycles --no-metrics -- exact 100",
        missing="ptop -b -e r1ff,ref-cycles -- true",
        listed="ptop --list-events",
        units="test_event",
        tuned=f"{JSON} -v -e instructions,cycles:k -F 199 --no-metrics -- exact 6000 by-lot",
        by_rate=f"{JSON} -e instructions -F 199 --no-metrics -n 0 -d 1 -C 0 -- sh -c 'sleep 3; exact 15000 by-lot'",
        no_counter=f"hog 7 {JSON} -- exact 300",
        lowered="stream -e cycles -F 400 --no-metrics -C 0; sysctl -q -w kernel.perf_event_max_sample_rate=250; exact 6000 by-lot; finish",
        clamped=f"sysctl -q -w kernel.perf_event_max_sample_rate=250; {JSON} -e cycles -F 5000 -- exact 100",
        throttled=f"{JSON} -e cycles@100003,instructions@f97 -- exact 300",
    )


@pytest.mark.parametrize("step", ["defaults", "lone"])
def test_ipc_is_an_eighth(ran, step):
    snapshot = ran[step].snapshot
    assert snapshot.row(symbol="major")["metrics"]["ipc"] == pytest.approx(0.125, rel=0.15)
    assert snapshot["metrics"][0]["value"] == pytest.approx(0.125, rel=0.1) and snapshot["metrics"][0]["reliable"]
    assert all(event["coverage"] > 0.99 for event in snapshot["events"])


def test_the_events_of_ipc_are_one_group(ran):
    assert re.search(r"^ptop: instructions: .* group=cycles$", ran["defaults"].stderr, re.M)


def test_aliases_of_the_pmu_count_what_was_run(ran):
    snapshot = ran["vendor"].snapshot
    assert snapshot.row(symbol="major")["counts"] == pytest.approx({"inst_retired:u": MAJOR, "cpu/cpu_cycles/u": 8 * MAJOR}, rel=0.1)


@pytest.mark.parametrize("step", ["shared", "shared_by_task"])
def test_counts_are_scaled_to_within_ten_percent(ran, step):
    snapshot = ran[step].snapshot
    for event in snapshot["events"][:12]:
        assert event["coverage"] == pytest.approx(7 / 12, abs=0.1)
        assert snapshot.row(symbol="major")["counts"][event["name"]] == pytest.approx(8 * MAJOR, rel=0.1)
        assert event["total"] == pytest.approx(8 * (MAJOR + MINOR), rel=0.1)


def test_slices_as_short_as_a_turn_add_up_all_the_same(ran):
    totals = [event["total"] for event in ran["shared_briefly"].snapshot["events"][:40]]
    assert totals == pytest.approx([8 * (MAJOR + MINOR)] * 40, rel=0.15)


def test_a_ratio_holds_while_its_group_takes_turns(ran):
    snapshot = ran["shared_ratio"].snapshot
    cycles, instructions = snapshot["events"][:2]
    assert cycles["coverage"] < 0.8 and instructions["coverage"] == pytest.approx(cycles["coverage"], abs=0.01)
    assert snapshot.row(symbol="major")["metrics"]["ipc"] == pytest.approx(0.125, rel=0.15)


def test_a_group_is_checked_against_the_counters_that_are_free(ran):
    assert ran["big_group"].status == 1 and "only the first 7 of these 9" in ran["big_group"].stderr
    assert ran["held_group"].status == 1 and "only the first 3 of these 4" in ran["held_group"].stderr
    assert ran["held_ratio"].status == 0 and "group=" not in ran["held_ratio"].stderr


def test_an_event_that_gets_no_counter_says_so(ran):
    snapshot = ran["shut_out"].snapshot
    assert snapshot["events"][0]["coverage"] == 0 and "cycles" in snapshot.notice("not-counted")


def test_an_event_that_the_pmu_lacks_is_refused(ran):
    assert ran["missing"].status == 1 and "cannot count 'ref-cycles'" in ran["missing"].stderr


def test_the_list_has_generic_pmu_and_vendor_names(ran):
    kinds = dict(line.split()[:2] for line in ran["listed"].stdout.splitlines() if line)
    assert [kinds.get(name) for name in ("cycles", "armv8_pmuv3/inst_retired/", "L1D_CACHE_REFILL", "ipc", "ref-cycles")] == \
        ["hardware", "PMU", "vendor", "metric", None]


def test_arm_names_are_encoded(ran):
    assert ran["units"].status == 0 and "OK ] libpfm_names_of_intel_amd_and_arm" in ran["units"].stdout, ran["units"].stderr


def test_a_frequency_is_a_fixed_period_and_rows_have_their_true_counts(ran):
    assert "sample_freq" not in ran["tuned"].stderr and "periods=tuned" in ran["tuned"].stderr
    counts = ran["tuned"].snapshot.row(symbol="major")["counts"]
    assert counts["instructions"] == pytest.approx(6000 / 2 * 150e3, rel=0.1)


def test_after_idleness_the_period_follows_the_work(ran):
    busy = [snapshot["events"][0] for snapshot in ran["by_rate"].snapshots if snapshot["events"][0]["total"] > 100e6]
    assert len(busy) >= 2 and max(event["samples"] for event in busy) < 4.5 * 199 and 199 / 2 < busy[-1]["samples"] < 199 * 1.6


def test_the_defaults_give_way_to_the_clock_if_no_counter_is_free(ran):
    snapshot = ran["no_counter"].snapshot
    assert snapshot.event_names()[0] == "cpu-clock" and "hold all" in snapshot.notice("no-pmu") and snapshot.rows(symbol="major")


def test_a_cap_that_falls_during_the_run_lowers_the_rate(ran):
    snapshots = ran["lowered"].snapshots
    assert any(snapshot["throttled"] for snapshot in snapshots) and "200 Hz, not 400" in snapshots[-1].notice("rate-clamped")


def test_a_rate_above_the_cap_is_lowered(ran):
    assert "200 Hz, not 5000" in ran["clamped"].snapshot.notice("rate-clamped")


def test_throttling_makes_a_ratio_unreliable(ran):
    snapshot = ran["throttled"].snapshot
    assert snapshot["throttled"] and "throttled cycles" in snapshot.notice("unreliable")
    assert not snapshot["metrics"][0]["reliable"]
