"""What holds whichever optional libraries ptop was built with, read from the formats that need none."""
import csv
import re

import pytest

from harness import CLOCK, FAULTS, FOREVER
from needs import is_built_with


def assert_split(shares):
    parts = [shares[name] for name in ("sixty", "thirty", "ten")]
    assert [100 * part / sum(parts) for part in parts] == pytest.approx([60, 30, 10], abs=8)


@pytest.mark.parallel
def test_text_gives_each_function_its_share(any_way):
    text = any_way.output("-b", *CLOCK, "--", any_way.build("split"), 0.3)
    assert_split({name: float(share) for share, name in re.findall(r"^ *([\d.]+)% .* split +(\w+)$", text, re.M)})


def test_csv_gives_the_shares_of_a_running_process(t):
    process = t.start(t.build("split"), FOREVER)
    rows = csv.DictReader(t.output("--format", "csv", *CLOCK, "-d", 0.5, "-p", process.pid).splitlines())
    assert_split({row["symbol"]: float(row["percent"]) for row in rows})


def test_folded_stacks_count_the_faults_of_a_function(t):
    folded = t.folded("-e", "page-faults", "--", t.build("faults"))
    assert folded.weight("toucher") == pytest.approx(FAULTS, rel=0.05)


@pytest.mark.parametrize("name, library", [("json", "Jansson"), ("pprof", "protobuf-c")])
def test_a_format_is_written_or_its_library_is_named(t, name, library):
    done = t.run(f"--format={name}", "-o", "out", "--", "true")
    if is_built_with(library):
        assert (done.returncode, (t.dir / "out").stat().st_size > 0) == (0, True), done.stderr
    else:
        assert (done.returncode, library in done.stderr, (t.dir / "out").exists()) == (1, True, False), done.stderr


def test_a_function_is_annotated_or_the_reason_is_given(t):
    text = t.output(*CLOCK, "--annotate=sixty", "--", t.build("split"), 0.1)
    assert re.search("split.c" if is_built_with("a disassembler") else "Build it with (Zydis|Capstone)|x86 and arm64 alone", text)
