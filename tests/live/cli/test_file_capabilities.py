"""An ordinary user's ptop with file capabilities, as docs/install.md sets it up."""
import os

import pytest

from harness import AS_NOBODY, CLOCK, FOREVER, NOBODY
from needs import needs

ZEROES = ("dd", "if=/dev/zero", "of=/dev/null", "bs=64k", "count=20000", "status=none")


@pytest.fixture
def grant(root):
    """Gives capabilities to a copy of ptop, which from then on is run by nobody."""
    def capabilities(names):
        needs("setcap", "file capabilities")
        root.drop_privileges()
        root.user = (*AS_NOBODY, "env")  # setpriv has root's capabilities until its exec
        root.ptop = root.copy(root.programs / "ptop")
        os.chown(root.ptop, 0, NOBODY)
        root.ptop.chmod(0o750)
        root.sh("setcap", f"{names}=ep", root.ptop)
    return capabilities


def test_perfmon_measures_the_kernel_and_syslog_names_it(root, grant):
    needs("kernel addresses")
    for names, is_named in ("cap_perfmon", False), ("cap_perfmon,cap_syslog", True):
        grant(names)
        rows = root.snapshot(*CLOCK, "--", *ZEROES).rows(dso="[kernel]")
        assert (rows[0]["symbol"] != "[unknown]") == is_named


def test_ptrace_names_another_users_program_in_a_closed_folder(root, grant):
    (root.dir / "closed").mkdir(mode=0o700)
    program = root.copy(root.build("split"), "closed/split")
    os.chown(program.parent, NOBODY - 1, NOBODY - 1)
    target = root.start("setpriv", f"--reuid={NOBODY - 1}", program, FOREVER)
    grant("cap_perfmon,cap_sys_ptrace")
    root.snapshot(*CLOCK, "-d", 0.5, "-p", target.pid).assert_split()


def test_neither_the_command_nor_the_output_gets_the_capabilities(root, grant):
    (root.dir / "closed").mkdir(mode=0o755)
    grant("cap_perfmon,cap_syslog,cap_sys_ptrace")
    assert "CapPrm:\t0000000000000000" in root.output("-b", "--", "grep", "CapPrm", "/proc/self/status")
    root.refuses(1, "Permission denied", "-o", "closed/out", "--", "true")


def test_libraries_are_not_steered_by_the_environment(root, grant):
    command = "-b", "--", "sh", "-c", "echo seen: $TERMINFO_DIRS $LIBPFM_PROC_CPUINFO $OTHER"
    root.env.update(TERMINFO_DIRS="one", LIBPFM_PROC_CPUINFO="two", OTHER="three")
    assert "seen: one two three\n" in root.output(*command)
    grant("cap_perfmon")
    assert "seen: three\n" in root.output(*command)
