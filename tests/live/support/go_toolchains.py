"""Finds Go toolchains, and builds the workload "switches" with them."""
import hashlib
import os
import subprocess
import tempfile

from harness import WORKLOADS, locked
from installed import installed
from needs import needs

# The system's, and those in the folders go-VERSION of PTOP_RUNTIMES.
TOOLCHAINS = {"go": "go", **installed("go-*/bin/go")}


def run_go(toolchain, *arguments, **variables):
    if toolchain == "go":
        needs("go")
    env = {**os.environ, "GOCACHE": f"{tempfile.gettempdir()}/ptop-go-cache-{os.geteuid()}", "GOPROXY": "off", "GOTOOLCHAIN": "local",
           "GOFLAGS": "", "GOROOT": "", "CC": "cc", "CGO_ENABLED": "0", **variables}
    done = subprocess.run([TOOLCHAINS[toolchain], *map(str, arguments)], env=env, capture_output=True, text=True, cwd=WORKLOADS)
    assert done.returncode == 0, done.stderr
    return done.stdout


def minor_version(toolchain):
    return int(run_go(toolchain, "version").split()[2].split(".")[1])


def build_switches(toolchain, folder, *flags, cgo=False, callbacks=False, **variables):
    """The program is shared between tests: change only a copy."""
    cgo |= callbacks
    program = folder / hashlib.sha1(repr((toolchain, flags, cgo, callbacks, variables)).encode()).hexdigest()[:8] / "switches"
    if cgo:
        needs("cc")
    with locked(program.parent):
        if not program.exists():
            run_go(toolchain, "build", *flags, "-o", program, "switches.go", *["switches_cgo.go"] * cgo, *["switches_callback.go"] * callbacks,
                   CGO_ENABLED=str(int(cgo)), **variables)
    return program
