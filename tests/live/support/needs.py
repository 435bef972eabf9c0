"""The only way for a test to skip: needs("clang"), or the mark pytest.mark.needs("clang").

Each name has a probe in PROBES, which uses neither ptop nor a workload, so that a fault in them cannot look like a missing
feature. Any other skip is a failure. If PTOP_ALLOWED_SKIPS names a file, a skip for a name that the file does not list is
a failure too.
"""
import contextlib
import os
import platform
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import pytest

import nodes
import pythons

HERE = Path(__file__).resolve().parent
PTOP = Path(os.environ.get("PTOP", HERE.parents[2] / "ptop"))
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
CAP_SYS_ADMIN, CAP_BPF = 21, 39

TOOLS = """bash c++ cc chromium chroot chrt clang dwp dwz go ip java javac jcmd llvm-dwp mkfs.btrfs musl-gcc node objcopy objdump openssl perf perl
           prlimit setcap setpriv strace tmux unshare xz zsh""".split()

# A compiler and a flag that it may lack the linker, library or back end for. Any other flag must work.
COMPILER_FLAGS = ["cc -flto", "cc -fcf-protection", "cc -fuse-ld=gold", "cc -fuse-ld=lld", "cc -gz", "cc -static", "cc -static-pie",
                  "cc -Wl,--compress-debug-sections=zstd", "cc -Wl,-z,ibtplt", "clang -fuse-ld=lld"]

# Options of perf record that depend on how perf was built, or on the kernel.
PERF_OPTIONS = ["--call-graph dwarf", "--threads", "-z", "-e {cpu-clock,task-clock}:S"]

# What configure defines for each optional library.
LIBRARIES = {"Jansson": "HAVE_JANSSON", "protobuf-c": "HAVE_PPROF", "libiberty": "HAVE_LIBIBERTY", "liblzma": "HAVE_LZMA",
             "libzstd": "HAVE_ZSTD", "libseccomp": "HAVE_LIBSECCOMP", "libbpf": "HAVE_LIBBPF", "libarchive": "HAVE_LIBARCHIVE",
             "libcurl": "HAVE_LIBCURL", "libipt": "HAVE_LIBIPT", "OpenCSD": "HAVE_OPENCSD",
             "a disassembler": "HAVE_(ZYDIS|CAPSTONE)"}


def read(path):
    """Returns "" for a file that is missing or closed to this user."""
    with contextlib.suppress(OSError):
        return Path(path).read_text().strip()
    return ""


@cache
def succeeds(script):
    """Runs a shell script in an empty folder."""
    with tempfile.TemporaryDirectory(prefix="ptop-probe-") as folder:
        return not subprocess.run(["sh", "-c", script], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True).returncode


def builds_empty_program(compiler_and_flags):
    return succeeds(f"echo 'int main(void) {{ return 0; }}' >empty.c && {compiler_and_flags} -g empty.c")


@cache
def kernel_allows(name, under=""):
    """Runs a probe of probe.c."""
    needs("cc", *under.split()[:1])
    with tempfile.TemporaryDirectory(prefix="ptop-probe-") as folder:
        subprocess.run(["cc", "-D_GNU_SOURCE", HERE / "probe.c", "-o", "probe"], cwd=folder, check=True)
        status = subprocess.run([*under.split(), "./probe", name], cwd=folder).returncode
    assert status in (0, 1, 127), f"the probe {name} has ended with {status}"  # 127 is a refusal of setpriv
    return status == 0


def is_built_with(library):
    """Asks the build, as a ptop that has lost a feature must fail. One that is not in its build folder needs them all."""
    config = PTOP.resolve().with_name("config.h")
    return not config.exists() or bool(re.search(f"^#define {LIBRARIES[library]} ", config.read_text(), re.M))


def has_capability(*numbers):
    effective = int(re.search(r"CapEff:\s*(\w+)", read("/proc/self/status"))[1], 16)
    return any(effective >> number & 1 for number in numbers)


def has_file_capabilities():
    return (not os.statvfs(tempfile.gettempdir()).f_flag & os.ST_NOSUID and "NoNewPrivs:\t1" not in read("/proc/self/status")
            and succeeds("cp /bin/true . && setcap cap_perfmon,cap_syslog,cap_sys_ptrace=ep true && ./true"))


def has_tracepoint(name):
    return os.path.exists(f"/sys/kernel/tracing/events/{name}") or succeeds(
        f"mkdir tracefs && unshare -m sh -c 'mount -t tracefs none tracefs && test -d tracefs/events/{name}'")


def is_outside_chroot():
    """In a chroot, the kernel gives the paths of another mount namespace as they are from outside the chroot."""
    with subprocess.Popen(["unshare", "-m", "sh", "-c", "echo; read line"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        return os.readlink(f"/proc/{child.pid}/root") == "/"


def is_first_cpu_idle():
    """Whether tasks leave it alone for most of the time. Interrupts do not count."""
    def busy_seconds():
        ticks = re.search(rf"^cpu{min(os.sched_getaffinity(0))} (\d+) (\d+) (\d+)", read("/proc/stat"), re.M).groups()
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    before = busy_seconds()
    time.sleep(0.3)
    return busy_seconds() - before < 0.1


def cgroup_root():
    """The mount point of the hierarchy that perf events use, or ""."""
    mounts = [line.split() for line in read("/proc/self/mounts").splitlines()]
    return next(iter([mount[1] for mount in mounts if mount[2] == "cgroup" and "perf_event" in mount[3]]
                     + [mount[1] for mount in mounts if mount[2] == "cgroup2"]), "")


def cpu_cgroup_root():
    """The mount point of the hierarchy in which a new cgroup can have a CPU quota, or ""."""
    for _, folder, kind, options, *_ in (line.split() for line in read("/proc/self/mounts").splitlines()):
        if (kind == "cgroup" and "cpu" in options.split(",") and os.path.exists(f"{folder}/cpu.cfs_quota_us")) or \
                (kind == "cgroup2" and "cpu" in read(f"{folder}/cgroup.subtree_control").split()):
            return folder
    return ""


def kernel_build_id():
    """In hexadecimal, or ""."""
    notes = Path("/sys/kernel/notes")
    found = notes.exists() and re.search(rb"\x14\0\0\0\x03\0\0\0GNU\0(.{20})", notes.read_bytes(), re.S)
    return found[1].hex() if found else ""


PROBES = {
    # Tools and libraries
    **{tool: partial(shutil.which, tool) for tool in TOOLS},
    **{command: partial(builds_empty_program, command) for command in COMPILER_FLAGS},
    "a 32-bit libc": lambda: builds_empty_program("cc -m32"),
    "bash-completion": BASH_COMPLETION.exists,
    "Java 17": lambda: succeeds("java -XX:+UnlockDiagnosticVMOptions -XX:-DumpPerfMapAtExit --version"),
    "Java 21": lambda: succeeds("""for java in java "$PTOP_RUNTIMES"/java-*/bin/java; do "$java" -version 2>&1; done |
                                   grep -E 'version "(2[1-9]|[3-9][0-9])'"""),
    "a Node that ptop reads": lambda: nodes.major_version("node") in nodes.READABLE,
    "libdebuginfod": lambda: succeeds("/sbin/ldconfig -p | grep -F libdebuginfod.so.1"),
    "perf record": lambda: succeeds("perf record -N --no-bpf-event -o data -e cpu-clock true"),
    **{f"perf record {option}": partial(succeeds, f"perf record -N --no-bpf-event -o data -e cpu-clock {option} true") for option in PERF_OPTIONS},
    "Python 3.9 to 3.14": lambda: os.path.exists(pythons.SYSTEM) and 9 <= pythons.minor_version(pythons.SYSTEM) <= 14,
    "Python 3.12": lambda: pythons.minor_version(pythons.newest()) >= 12,
    "a free-threaded Python": lambda: pythons.FREE_THREADED,
    "libpython": lambda: pythons.library_flags(False) and pythons.library_flags(True),
    "the guest of make check-guest": lambda: "GUEST_DIR" in os.environ,

    # How ptop was built
    **{f"ptop with {library}": partial(is_built_with, library) for library in LIBRARIES},
    "ptop without a sanitizer": lambda: not re.search(rb"san\.so|__sanitizer", PTOP.read_bytes()),

    # Privileges
    "root": lambda: os.geteuid() == 0,
    "perf events": lambda: os.path.exists("/proc/self") and os.path.exists("/sys/devices/system/cpu") and kernel_allows("user-events"),
    "kernel samples": lambda: kernel_allows("kernel-events"),
    "kernel addresses": lambda: succeeds("grep -m 1 ' T ' /proc/kallsyms | grep -v '^0* '"),
    "perf_event_paranoid=2": lambda: read("/proc/sys/kernel/perf_event_paranoid") == "2",
    "CAP_BPF": lambda: has_capability(CAP_BPF, CAP_SYS_ADMIN),
    "CAP_PERFMON": lambda: kernel_allows("cpu-events", under="setpriv --bounding-set=-bpf,-sys_admin"),
    "file capabilities": has_file_capabilities,
    "ptrace": lambda: kernel_allows("ptrace"),
    "writable cgroups": lambda: os.access(cgroup_root(), os.W_OK),
    "a CPU quota": lambda: os.access(cpu_cgroup_root(), os.W_OK),
    "no chroot": is_outside_chroot,

    # The kernel
    "32-bit programs": lambda: succeeds("""echo 'void _start(void) { __asm__("int $0x80" :: "a"(1), "b"(0)); }' >exit.c &&
                                           cc -m32 -fno-pie -nostdlib -static exit.c && ./a.out"""),
    "a kernel build id": kernel_build_id,
    "BPF symbols": lambda: all(read(f"/proc/sys/net/core/bpf_jit_{name}") not in ("", "0") for name in ("enable", "kallsyms")),
    "BTF": lambda: os.path.exists("/sys/kernel/btf/vmlinux"),
    "btrfs": lambda: succeeds("mkdir at && truncate -s 128M disk && mkfs.btrfs -q disk && unshare -m mount -o loop disk at"),
    "clone3 with set_tid": lambda: kernel_allows("set-tid"),
    "executable memory": lambda: kernel_allows("executable-memory"),
    "FUSE": lambda: kernel_allows("fuse", under="unshare -m"),
    "mount namespaces": lambda: succeeds("unshare -m true"),
    "pid namespaces": lambda: succeeds("unshare --fork --pid --mount-proc true"),
    "time namespaces": lambda: succeeds("unshare --fork --time --monotonic=99 true"),
    "RPS": lambda: min(os.sched_getaffinity(0)) < 32 and succeeds(
        "unshare -nm sh -c 'mount -t sysfs none /sys && ip link set lo up && echo 0 >/sys/class/net/lo/queues/rx-0/rps_cpus'"),
    "seccomp": lambda: kernel_allows("seccomp"),
    "scheduler tracepoints": lambda: has_tracepoint("sched/sched_switch"),
    "system call tracepoints": lambda: has_tracepoint("syscalls/sys_enter_write"),

    # Hardware
    "a 64-bit machine": lambda: struct.calcsize("P") == 8,
    "x86-64": lambda: platform.machine() == "x86_64",
    "x86-64 or arm64": lambda: platform.machine() in ("x86_64", "aarch64"),
    "two CPUs": lambda: len(os.sched_getaffinity(0)) >= 2,
    "CPUs 0 and 1": lambda: {0, 1} <= os.sched_getaffinity(0),
    "an idle CPU": is_first_cpu_idle,
    "hardware counters": lambda: kernel_allows("pmu"),
    "the msr PMU": lambda: os.path.exists("/sys/bus/event_source/devices/msr/events/tsc"),
}


def allowed_skips(path):
    """The names in a file of "NAME: REASON" lines."""
    return re.findall(r"^([^#\n].*?): +\S", Path(path).read_text(), re.M)


def needs(*names):
    """Skips the test at the first name whose probe fails. A name that has no probe is an error."""
    __tracebackhide__ = True
    for name, probe in [(name, PROBES[name]) for name in names]:
        if probe():
            continue
        if (path := os.environ.get("PTOP_ALLOWED_SKIPS")) and name not in allowed_skips(path):
            pytest.fail(f"needs {name}, and {path} does not allow that skip")
        skip = pytest.skip.Exception(f"needs {name}")
        skip.is_from_needs = True
        raise skip


def needs_compiler(compiler, *flags):
    __tracebackhide__ = True
    needs(compiler, *(f"{compiler} {flag}" for flag in flags if f"{compiler} {flag}" in COMPILER_FLAGS))


def needs_library(library):
    __tracebackhide__ = True
    needs(f"ptop with {library}")


# The rest makes this module a pytest plugin. Each conftest.py calls install().

def install(config):
    config.pluginmanager.register(sys.modules[__name__])
    config.addinivalue_line("markers", "needs(*names): skip if one of these names of needs.py is missing")
    config.addinivalue_line("markers", "built_with(*libraries): skip if ptop was configured without one of them")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        needs(*marker.args)
    for marker in item.iter_markers("built_with"):
        for library in marker.args:
            needs_library(library)


def turn_into_failure(report):
    reason = vars(report).pop("wasxfail", report.longrepr)
    report.outcome, report.longrepr = "failed", f"only needs() may skip a test, and none may be expected to fail: {reason}"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(call):
    report = (yield).get_result()
    if hasattr(report, "wasxfail") or (report.skipped and not (call.excinfo and hasattr(call.excinfo.value, "is_from_needs"))):
        turn_into_failure(report)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    report = (yield).get_result()
    if report.skipped:
        turn_into_failure(report)
