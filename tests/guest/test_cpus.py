"""Chosen CPUs, and CPUs that go and come."""
import pytest

WORK = "exact 150"


def cpus_with_work(step):
    return {row["cpu"] for snapshot in step.snapshots for row in snapshot.rows(symbol="major") if row["samples"]["cycles"] > 10}


@pytest.fixture(scope="module")
def eight(boot):
    return boot(8, chosen=f"ptop --format json -e cycles -C 0-3 -s symbol,cpu -- sh -c 'for cpu in 1 3 4 7; do taskset -c $cpu {WORK}; done'")


def test_only_the_chosen_cpus_are_sampled(eight):
    snapshot = eight["chosen"].snapshot
    assert cpus_with_work(eight["chosen"]) == {1, 3} and {row["cpu"] for row in snapshot["rows"]} <= {0, 1, 2, 3}
    assert "on CPUs 0-3" in snapshot["target"] and snapshot.event_names() == ["cycles", "instructions", "cpu-clock"]


@pytest.fixture(scope="module")
def plugged(boot):
    watch = "stream -e cycles --no-metrics -s symbol,cpu"
    came = "until_line cpus-changed"
    return boot(
        4, "maxcpus=2",
        own=f"sysctl -q -w kernel.perf_event_paranoid=2; mkfifo -m 666 /tmp/go; STREAM_AS='su user -c'; "
            f"{watch} -- \"sh -c '(read go </tmp/go; taskset -c 2 {WORK}); true'\"; set_cpu 2 1; {came}; "
            "echo >/tmp/go; wait; cat /tmp/stream",
        later=f"{watch}; set_cpu 3 1; {came}; taskset -c 3 {WORK}; finish",
        back=f"{watch} -C 2-3; set_cpu 3 0; until_line Offline; set_cpu 3 1; until_line 'came online'; taskset -c 3 {WORK}; finish",
        unseen=f"{watch}; kill -STOP $(cat /tmp/pid); set_cpu 2 0; set_cpu 2 1; kill -CONT $(cat /tmp/pid); "
               f"{came}; taskset -c 2 {WORK}; finish",
        slower=f"{watch} -F 199; set_cpu 1 0; sysctl -q -w kernel.perf_event_max_sample_rate=150; set_cpu 1 1; {came}; "
               f"taskset -c 1 {WORK}; finish",
    )


def test_a_cpu_that_appears_later_is_sampled(plugged):
    snapshots = plugged["later"].snapshots
    assert cpus_with_work(plugged["later"]) == {3}
    assert (snapshots[0]["target"], snapshots[-1]["target"]) == ("all 3 CPUs", "all 4 CPUs")


def test_also_for_a_child_that_an_unprivileged_command_already_had(plugged):
    assert cpus_with_work(plugged["own"]) == {2}


def test_a_cpu_that_comes_back_is_sampled_again(plugged):
    assert cpus_with_work(plugged["back"]) == {3}
    assert any("CPU 3" in snapshot.notice("cpus-changed") for snapshot in plugged["back"].snapshots)


def test_also_if_it_was_never_seen_offline(plugged):
    assert cpus_with_work(plugged["unseen"]) == {2}


def test_also_if_the_kernel_has_lowered_its_cap_meanwhile(plugged):
    assert cpus_with_work(plugged["slower"]) == {1}
    assert "120 Hz, not 199" in plugged["slower"].snapshots[-1].notice("rate-clamped")
