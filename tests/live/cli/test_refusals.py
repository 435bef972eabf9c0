"""A refusal names its cause and its remedy."""
import os

import pytest
from harness import CLOCK, FOREVER
from needs import needs


@pytest.mark.parametrize("status, cause, arguments", [
    (2, "--no-such-option", "--no-such-option"),
    (2, "Write 1-3", "-C 3-1"),
    (1, "The online CPUs are", "-C 4000"),
    (1, "no CPU 99999", "-C 99999"),
    (2, "'12x'", "-t 1,12x"),
    (1, "no process 4194305", "-p 4194305"),
    (1, "no thread 4194305", "-t 4194305"),
    (1, "no user 'no-such-user'", "-u no-such-user"),
    (1, "cgroup 'no-such-group'", "-G no-such-group"),
    (1, "cgroup '../../../../../tmp'", "-G ../../../../../tmp"),
    (2, "-p and -u", "-p 1 -u 0"),
    (2, "Did you mean 'cpu-clock'", "-e cpu-clokc"),
    (2, "-F and -c", "-F 99 -c 99"),
    (2, "-F takes", "-F 0"),
    (2, "-d takes", "-d nan"),
    (2, "-d takes", "-d 0,5"),
    (2, "-m takes", "-m 2G"),
    (2, "-n takes", "-n -1"),
    (2, "at least 1M", "--memory 1K"),
    (2, "symbol, dso, thread", "-s colour"),
    (2, "text, json", "--format xml"),
    (2, "regular expression", "--filter ("),
])
def test_a_wrong_command_line(bench, status, cause, arguments):
    bench.refuses(status, cause, "-b", *arguments.split())


def test_help_and_version(bench):
    assert "--no-inherit" in bench.output("--help")
    assert bench.output("--version").startswith("ptop ")


def test_a_thread_given_as_a_process(t):
    pid = t.start(t.build("tasks"), "pair", FOREVER).pid
    tid = next(name for name in os.listdir(f"/proc/{pid}/task") if int(name) != pid)
    t.refuses(1, f"-t {tid}", "-b", "-p", tid)


def test_a_seccomp_filter(bench):
    done = bench.run("-b", under=[bench.build("deny")])
    assert done.returncode == 1 and "seccomp" in done.stderr and "--cap-add PERFMON" in done.stderr


def test_an_unprivileged_user_is_told_what_is_left_out(t):
    t.drop_privileges()
    snapshot = t.snapshot("-d", 0.1)
    assert "sysctl" in snapshot.notice("own-processes") and "sysctl" in snapshot.notice("user-only")
    assert "context-switches" not in [event["name"] for event in snapshot["events"]]
    assert t.snapshot(*CLOCK, "--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=60").notice("unsampled")


def test_an_unprivileged_user_is_refused_what_is_not_theirs(t):
    t.drop_privileges()
    t.refuses(1, "another user's", "-b", "-p", 1)
    t.refuses(1, "sudo", "-b", "-u", "root")
    t.refuses(1, "perf_event_paranoid=1", "-b", "-e", "context-switches")


def test_root_without_capabilities_is_not_sent_to_sudo(root):
    needs("perf_event_paranoid=2")
    snapshot = root.snapshot("-d", 0.1, under=("setpriv", "--bounding-set=-all", "--inh-caps=-all"))
    assert "CAP_PERFMON" in snapshot.notice("own-processes") and "CAP_PERFMON" in snapshot.notice("user-only")


def test_too_few_descriptors_for_the_threads(t):
    t.drop_privileges()
    target = t.start(t.build("tasks"), "crowd", 500)
    limit = ("prlimit", "--nofile=500:500")
    t.refuses(1, "ulimit -n", "-b", "-p", target.pid, under=limit)
    assert t.snapshot(*CLOCK, "-d", 0.1, under=limit).notice("not-attached")


def test_rings_shrink_to_the_locked_memory_that_is_allowed(t):
    t.drop_privileges()
    t.snapshot(*CLOCK, "-m", "64M", "--", t.build("split"), 0.4, under=("prlimit", "--memlock=0")).assert_split()


def test_verbose_names_each_fallback(t):
    t.pretend_old_kernel()
    told = t.run("-b", "-v", *CLOCK, "--", "true").stderr
    assert all(part in told for part in ("Linux 5.7", "Linux 5.12", "Linux 6.0", "cpu-clock: type=1", "sample_freq=3989"))


@pytest.mark.parametrize("cause, namespace", [("mount -t proc", ("--pid",)), ("time namespace", ("--time", "--monotonic=99"))])
def test_a_namespace_in_which_figures_would_be_wrong(root, cause, namespace):
    unshare = ("unshare", "--fork", *namespace)
    needs("pid namespaces" if "--pid" in namespace else "time namespaces")
    root.refuses(1, cause, "-b", under=unshare)
