"""Targets' files are opened in one helper process and parsed in others, whose death costs little."""
import json
import os
import signal
from pathlib import Path

import pytest
from harness import CLOCK, FOREVER, Snapshot, wait_for
from needs import needs

pytestmark = pytest.mark.parallel


def status_of(pid):
    """Empty for a process that has ended."""
    try:
        fields = dict(line.split(":\t", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    except OSError:
        return {}
    return {} if fields["State"][0] in "ZX" else fields


def helpers_of(ptop, name):
    everyone = {int(pid): status_of(pid) for pid in os.listdir("/proc") if pid.isdigit()}
    children = {pid for pid, fields in everyone.items() if fields.get("PPid") == str(ptop.pid)}
    return [pid for pid, fields in everyone.items()
            if fields.get("Name") == f"ptop-{name}" and (pid in children or int(fields["PPid"]) in children)]


def files_of(pid):
    return [os.path.realpath(link) for link in Path(f"/proc/{pid}/fd").iterdir()]


def next_snapshot(ptop, such_that):
    for _ in range(100):
        snapshot = Snapshot(json.loads(ptop.stdout.readline()))
        if such_that(snapshot):
            return snapshot
    raise AssertionError(snapshot)


@pytest.fixture
def two_programs(t):
    """ptop on a shell that runs `split`, and a second program once the file "go" exists."""
    script = f"until [ -e go ]; do {t.build('split')} 0.2; done; exec {t.build('split', '-Dsixty=second')} {FOREVER}"
    ptop = t.spawn_ptop(*CLOCK, "-g", "--format", "json", "-n", 0, "-d", 0.2, "--annotate", "sixty", "--", "sh", "-c", f"exec >/dev/null; {script}")
    next_snapshot(ptop, lambda snapshot: snapshot.rows(symbol="sixty") and snapshot["annotation"])
    return ptop


@pytest.mark.built_with("libseccomp")
def test_parsers_have_no_rights_and_ptop_holds_no_file(root, two_programs):
    parsers = [fields for fields in map(status_of, helpers_of(two_programs, "parser")) if fields.get("Seccomp") == "2"]
    assert parsers
    for fields in parsers:
        assert "0" not in (fields["Uid"] + " " + fields["Gid"] + " " + fields["Groups"]).split() and fields["NoNewPrivs"] == "1"
        assert [int(fields[name], 16) for name in ("CapEff", "CapPrm", "CapBnd")] == [0, 0, 0]
    [opener] = helpers_of(two_programs, "opener")
    assert any("libc.so" in path for path in files_of(opener))
    assert not any("libc.so" in path or "split" in path or "memfd" in path for path in files_of(two_programs.pid))


@pytest.mark.parametrize("name, number", [("parser", signal.SIGKILL), ("parser", signal.SIGSTOP), ("opener", signal.SIGKILL),
                                          ("spawner", signal.SIGKILL)])
def test_a_helper_that_is_killed_or_stopped_is_replaced(t, two_programs, name, number):
    victims = helpers_of(two_programs, name) + (helpers_of(two_programs, "parser") if name == "spawner" else [])
    assert victims
    for pid in victims:
        try:
            os.kill(pid, number)
        except ProcessLookupError:  # a parser of lines ends when it has been idle
            pass
    (t.dir / "go").touch()
    next_snapshot(two_programs, lambda snapshot: snapshot.rows(symbol="second") and snapshot["stacks"]["complete"] > 90)


def test_helpers_end_with_ptop(t, two_programs):
    helpers = [pid for name in ("spawner", "opener", "parser") for pid in helpers_of(two_programs, name)]
    assert len(helpers) >= 3
    (t.dir / "go").touch()
    next_snapshot(two_programs, lambda snapshot: snapshot.rows(symbol="second"))
    two_programs.kill()
    wait_for(lambda: not any(map(status_of, helpers)), "a helper lives on")


def test_a_file_that_crashes_its_parser_loses_only_its_own_names(t):
    needs("ptop without a sanitizer")
    pids = [t.start(t.build("split", f"-Dsixty={name}"), FOREVER).pid for name in ("FAULT_MARKER", "healthy")]
    t.env["LD_PRELOAD"] = str(t.build("parser_faults", "-shared", "-fPIC"))
    snapshot = t.snapshot(*CLOCK, "-d", 0.4, "-p", ",".join(map(str, pids)))
    assert snapshot.rows(symbol="healthy") and not snapshot.rows(symbol="FAULT_MARKER")
    assert "split could not be read, as its parser crashed" in snapshot.notice("no-symbols")


@pytest.mark.built_with("libseccomp")
def test_a_sandbox_that_cannot_be_set_up_is_told_of(t):
    needs("ptop without a sanitizer")
    job = (*CLOCK, "--", t.build("split"), 0.1)
    assert "no-sandbox" not in [notice["code"] for notice in t.snapshot(*job)["notices"]]
    t.env["LD_PRELOAD"] = str(t.build("parser_faults", "-shared", "-fPIC", "-DNO_SECCOMP"))
    snapshot = t.snapshot(*job)
    assert snapshot.rows(symbol="sixty") and "no seccomp filter" in snapshot.notice("no-sandbox")


@pytest.mark.parallel
def test_stacks_wait_for_a_file_that_takes_seconds_to_read(t):
    needs("ptop without a sanitizer")
    program, shim = t.build("split"), t.build("slow_disk", "-shared", "-fPIC", "-ldl")
    (t.dir / "go").write_text("0")
    t.start("sh", "-c", "echo ready; sleep 3; printf 1 1<>go")
    t.env["LD_PRELOAD"] = str(shim)
    snapshot = t.snapshot("-g", *CLOCK, "--", program, 0.3)
    assert snapshot["stacks"]["dropped"] == 0 and snapshot.row(symbol="main")["inclusive"] > 85
