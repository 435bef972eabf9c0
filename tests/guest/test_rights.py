"""What each level of kernel.perf_event_paranoid and kernel.kptr_restrict leaves a user, and root."""
import pytest

# Root's exact runs beside the user's dd, which spends its time in the kernel.
PROFILE = "ptop --format json -e cycles --no-metrics -s symbol,comm -a -- dd if=/dev/zero of=/dev/null bs=64k count=1500"
LEVELS = [-1, 0, 1, 2, 3]


def at(paranoid, kptr_restrict, command):
    return f"sysctl -q -w kernel.perf_event_paranoid={paranoid} kernel.kptr_restrict={kptr_restrict}; {command}"


@pytest.fixture(scope="module")
def ran(boot):
    beside_root = f"exact 99999 & as_user {PROFILE}; status=$?; kill $!; exit $status"
    return boot(
        **{f"paranoid_{level + 1}": at(level, 0, beside_root) for level in LEVELS},
        **{f"user_{level}": at(1, level, f"as_user {PROFILE}") for level in (0, 1, 2)},
        **{f"root_{level}": at(3, level, PROFILE) for level in (0, 1, 2)},
    )


@pytest.mark.parametrize("level", LEVELS[:-1])
def test_a_paranoid_level(ran, level):
    snapshot = ran[f"paranoid_{level + 1}"].snapshot
    assert bool(snapshot.rows(comm="exact")) == (level <= 0) == (not snapshot.notice("own-processes"))
    assert (snapshot.share(comm="dd", dso="[kernel]") > 10) == (level <= 1) == (not snapshot.notice("user-only"))


def test_the_highest_level_names_itself_and_the_remedy(ran):
    step = ran["paranoid_4"]
    assert step.status == 1 and "perf_event_paranoid is 3" in step.stderr and "sudo" in step.stderr


@pytest.mark.parametrize("step, has_names", [("user_0", True), ("user_1", False), ("user_2", False),
                                             ("root_0", True), ("root_1", True), ("root_2", False)])
def test_kernel_names_or_the_reason_for_none(ran, step, has_names):
    snapshot = ran[step].snapshot
    hottest = snapshot.rows(dso="[kernel]")[0]
    assert hottest["percent"] > 10 and hottest["symbol"].startswith("[") != has_names
    assert ("kptr_restrict" in snapshot.notice("no-symbols")) != has_names
