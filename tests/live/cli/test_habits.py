"""What users of perf, top and strace type does what they meant, or they are told what to type."""
import gzip
import re
import shlex

import pytest
from harness import CLOCK, FOREVER

pytestmark = pytest.mark.parallel

BRIEFLY = (*CLOCK, "-d", "200ms")


def start_as(t, name):
    return t.start(t.copy(t.build("phases"), name) if not (t.dir / name).exists() else t.dir / name, FOREVER).pid


def sampled(t, *arguments):
    return {row["pid"] for row in t.snapshot(*BRIEFLY, "-s", "process", *arguments)["rows"]}


def advice(bench, *arguments):
    """The arguments of the command line that ptop says to type."""
    done = bench.run(*arguments)
    assert done.returncode == 2 and "Type:\n" in done.stderr, done.stderr
    program, *rest = shlex.split(done.stderr.split("Type:\n")[1].splitlines()[0].strip().removeprefix("sudo "))
    assert program == str(bench.ptop)
    return [word for word in rest if word != "--no-runtimes"]


def test_a_name_chooses_every_process_that_has_exactly_that_name(t):
    one, two, longer = start_as(t, "orders api"), start_as(t, "orders api"), start_as(t, "orders api2")
    assert sampled(t, "-p", "orders api") == {one, two}
    assert sampled(t, "-p", f"orders api,{longer}") == {one, two, longer}
    assert "'gone-away'" in t.snapshot(*BRIEFLY, "-p", "gone-away,orders api2").notice("target-missing")


def test_long_names_differ_beyond_what_the_kernel_keeps(t):
    reader, _ = start_as(t, "inventory-service-reader"), start_as(t, "inventory-service-writer")
    script = t.dir / "inventory-service-script"
    script.write_text("#!/bin/sh\necho ready\nwhile :; do :; done\n")
    script.chmod(0o755)
    shell = t.start(script).pid
    assert sampled(t, "-p", "inventory-service-reader") == {reader}
    assert sampled(t, "-p", script.name) == {shell}
    t.refuses(1, "Did you mean 'inventory-service-reader'", "-b", "-p", "inventory-service-raeder")


def test_ptop_does_not_find_itself(t):
    t.ptop = t.copy(t.ptop, "only-one-ptop")
    t.refuses(1, "no process named 'only-one-ptop'", "-b", "-p", "only-one-ptop")


def test_ids_may_be_separate_words_and_a_command_may_follow(t):
    one, two = start_as(t, "first-of-two"), start_as(t, "second-of-two")
    assert sampled(t, "-p", one, two, "-E", 0) == {one, two}
    assert sampled(t, "-t", one, two) == {one, two}
    assert sampled(t, "-p", "first-of-two", two) == {one, two}
    assert sampled(t, "-p", one, two, "sleep", 0.2) == {one, two}
    assert sampled(t, "-p", one, "--", "sleep", 0.2) == {one}
    t.refuses(127, "command not found", "-b", "-p", one, "--", two)


@pytest.mark.parametrize("arguments", ["-b -p", "-bp", "--pid", "-t", "-p -b", "-p -- true", "-p ''", "-b -p sleep 5"])
def test_an_empty_pidof(bench, arguments):
    bench.refuses(2, "found no process", *shlex.split(arguments))


def test_units_on_the_command_line_and_in_the_configuration(t):
    config = t.dir / ".config" / "ptop" / "config"
    config.parent.mkdir(parents=True)
    config.write_text("freq = 1.5 kHz\ndelay = 200 MS\nwindow = 1m30s\nmemory = 1.5G\n")
    told = t.run("-b", "-v", "-e", "cpu-clock,page-faults@2k,minor-faults@99Hz", "--", "true").stderr
    assert all(part in told for part in ("sample_freq=1500", "sample_period=2000", "sample_freq=99")), told
    assert "sample_period=2000000" in t.run("-b", "-v", "-e", "cpu-clock", "-c", "2M", "--", "true").stderr


@pytest.mark.parametrize("cause, arguments", [
    ("write M for millions", "-c 1m"), ("write M for millions", "-n 5m"), ("write M for millions", "-e cpu-clock@1m"),
    ("That is a time", "-F 10ms"), ("-c takes", "-c 9223372037G"), ("-d takes", "-d 1000d"), ("as in 500ms", "-d 500 ms"),
    ("--no-inherit", "-f true"), ("-s thread", "-H"), ("-d 30s", "--duration=5"), ("-s syscall", "-e trace=open"),
])
def test_a_mistake_has_its_cause(bench, cause, arguments):
    bench.refuses(2, cause, "-b", *arguments.split())


@pytest.mark.parametrize("typed, meant", [
    ("4194300 4194301", "-p 4194300 4194301"),
    ("-s dso perf.data -b", "-s dso -i perf.data -b"),
    ("-g dwarf,8192 -- true", "--call-graph dwarf,8192 -- true"),
    ("-bg fp true", "-bg --call-graph fp true"),
    ("top -p 7", "-p 7"),
    ("stat sh -c \"echo 'a b'\"", "-b sh -c \"echo 'a b'\""),
    ("record -g -- true", "--format pprof -o profile.pb.gz -g -- true"),
    ("record -o x true", "--format pprof -o x true"),
    ("stat -d -r 5 -e cs ls -d", "-b -e cs ls -d"),
    ("report", "-i perf.data"),
    ("report -i x --stdio", "-i x --stdio"),
    ("annotate main", "-i perf.data --annotate main"),
    ("diff old new", "-i new --order delta --baseline old"),
    ("list cache", "--list-events cache"),
    ("trace -p 7", "-s syscall -p 7"),
])
def test_a_first_word_that_is_no_command(bench, typed, meant):
    assert advice(bench, *shlex.split(typed)) == shlex.split(meant)


def test_a_profile_is_known_by_its_contents(bench):
    for name, contents in ("stacks", b"main;parse 75\n"), ("packed", gzip.compress(b"main 1\n")):
        (bench.dir / name).write_bytes(contents)
        assert advice(bench, f"./{name}") == ["-i", f"./{name}"]


def test_a_command_still_runs(t):
    script = t.dir / "script"
    script.write_text("exit 9\n")
    script.chmod(0o755)
    assert t.run("-b", "./script").returncode == 9
    assert "regular file" in t.output("-b", "--", "stat", "script")
    t.refuses(127, "command not found", "-b", "--", "report")


@pytest.mark.parametrize("is_privileged", [True, False])
def test_only_events_that_open_are_suggested(t, is_privileged):
    if not is_privileged:
        t.drop_privileges()
    for typo in "cycels", "context-switchs", "syscals", "page-fualts", "nothing-like-it":
        done = t.run("-b", "-e", typo, "--", "true")
        [event] = re.findall(r"(?:Did you mean '|Try )([\w:-]+)", done.stderr)
        t.output("-b", "-e", event, "--", "true")
