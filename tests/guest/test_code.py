"""Annotation on arm64: of a program, the kernel and a module."""
import pytest

ANNOTATE = "ptop --format json -e cycles --no-metrics --annotate"


@pytest.fixture(scope="module")
def ran(boot):
    return boot(
        program="ptop --format json -e cycles@611149,instructions@153287 --annotate major -- exact 300",
        stubs=f"{ANNOTATE} caller -- stubs 0.2",
        module=f"for name in af_alg algif_hash sha512_generic; do insmod /lib/modules/$name.ko; done; "
               f"{ANNOTATE} sha512_transform -- hasher",
        kernel=f"{ANNOTATE} __arch_clear_user -- dd if=/dev/zero of=/dev/null bs=64k count=1500",
        as_user=f"sysctl -q -w kernel.perf_event_paranoid=1; as_user {ANNOTATE} __arch_clear_user -- "
                "dd if=/dev/zero of=/dev/null bs=64k count=500",
    )


def texts(step):
    return [instruction["text"] for instruction in step.snapshot["annotation"]["instructions"]]


def test_a_line_has_its_instructions_and_its_ratio(ran):
    [hot] = [line for line in ran["program"].snapshot["annotation"]["lines"] if line["percent"] > 90]
    assert hot["file"].endswith("exact.c") and hot["metrics"]["ipc"] == pytest.approx(0.125, rel=0.2)
    assert any(text.startswith("b.ne") for text in texts(ran["program"]))


def test_stubs_are_named(ran):
    assert all(any(f"<{name}@plt>" in text for text in texts(ran["stubs"])) for name in ("strlen", "own_ifunc", "getpagesize"))


@pytest.mark.parametrize("step, dso, mnemonic", [("kernel", "[kernel]", "sttr"), ("module", "[sha512_generic]", "eor")])
def test_code_comes_from_kcore(ran, step, dso, mnemonic):
    annotation = ran[step].snapshot["annotation"]
    assert annotation["dso"] == dso and any(text.startswith(mnemonic) for text in texts(ran[step]))
    assert sum(instruction["percent"] for instruction in annotation["instructions"]) == pytest.approx(100, abs=0.1)


def test_a_user_is_told_what_kernel_code_needs(ran):
    assert not texts(ran["as_user"]) and "/proc/kcore" in ran["as_user"].snapshot.notice("annotation")
