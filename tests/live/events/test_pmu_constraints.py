"""What real PMUs demand before an event opens, and what they deliver that software events do not."""
import pytest
from simulated_pmu import TYPES, SimulatedPmu

pytestmark = pytest.mark.parallel

MEM_LOADS, MEM_LOADS_AUX = 0x1cd, 0x8203


@pytest.mark.parametrize("model", ["Sapphire Rapids", "Alder Lake"])
def test_loads_with_addresses_get_the_leader_that_they_need(t, model):
    pmu = SimulatedPmu(t, model)
    pmu.rule("accesses")
    snapshot = t.snapshot("-e", "mem-loads:P", "-s", "data", "--", "taskset", "-c", pmu.cpus[0], *pmu.pipeline(0.1, "chase"))
    [row] = snapshot["rows"]
    assert (row["data"], row["latency"], row["levels"]) == ("table", 200, {"RAM": 100})
    assert [call["leader"] for call in pmu.opened() if call["code"] == MEM_LOADS][-1] == MEM_LOADS_AUX
    assert not snapshot.notice("count-only")


def test_amd_has_ibs_in_place_of_loads_and_not_all_of_its_samples_have_an_address(t):
    pmu = SimulatedPmu(t, "Zen 4")
    pmu.add_pmu("ibs_op", {"type": TYPES["ibs_op"]})
    for name, value in ("no-exclude", 1), ("counters", 1 << 50), ("rate", 1):
        pmu.rule(name, TYPES["ibs_op"], value=value)
    pmu.rule("accesses", kind=0)
    pmu.write("module/kvm_amd/parameters/enable_mediated_pmu", "Y")
    t.refuses(1, "Use -e ibs_op//", "-b", "-e", "mem-loads:P", "--", "true")
    snapshot = t.snapshot("-e", "ibs_op//", "-c", 100_000, "-s", "data", "--", *pmu.pipeline(0.1, "chase", "add"))
    assert [snapshot.share(data=name) for name in ("table", "[no address]")] == pytest.approx([50, 50], abs=15)


@pytest.mark.parametrize("events, rows", [("cycles:u", {"[skid]", "chase"}), ("cycles", {"add", "chase"})])
def test_a_sample_of_user_code_that_skids_into_the_kernel_has_a_row_of_its_own(root, events, rows):
    pmu = SimulatedPmu(root, "Haswell")
    pmu.rule("skid", kind=4)
    snapshot = root.snapshot("-e", events, "--no-metrics", "-F", 8000, "--", *pmu.pipeline(0.1, "chase", "add"))
    assert {row["symbol"] for row in snapshot["rows"]} == rows


def test_a_group_is_tried_on_each_type_of_core_without_privilege(t):
    """The small cores have six counters, and the watchdog leaves cycles none of its own. ptop starts on a large core."""
    pmu = SimulatedPmu(t, "Alder Lake")
    t.drop_privileges()
    group = "{cycles," + ",".join(f"r{code}" for code in range(1, 7)) + "}"
    for _ in range(3):
        t.refuses(1, "only the first 6 of these 7", "-b", "-e", group, "--", "true")


@pytest.mark.parametrize("setting, event, excludes", [("N", "cycles", False), ("Y", "cycles", True), ("Y", "cycles:G", False)])
def test_guests_are_left_out_only_where_they_need_the_pmu(t, setting, event, excludes):
    pmu = SimulatedPmu(t, "Haswell")
    pmu.write("module/kvm_intel/parameters/enable_mediated_pmu", setting)
    snapshot = t.snapshot("-e", event, "--", "true")
    assert {call["exclude_guest"] for call in pmu.opened()} == {excludes}
    assert bool(snapshot.notice("no-guests")) == excludes


def test_zen_3_samples_branches_with_the_one_event_that_can(t):
    pmu = SimulatedPmu(t, "Zen 3")
    snapshot = t.snapshot("-j", "any", "-F", 8000, "--", *pmu.pipeline(0.1, "guess"))
    assert snapshot.event_names()[0] == "cycles" and "cpu/branch-brs/" in snapshot.event_names()
    [row] = snapshot["rows"]
    assert row["from"].startswith("guess+") and row["counts"]["branch-records"] > 100
