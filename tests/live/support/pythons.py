"""Finds Python interpreters: the system's, and those in the folders python-VERSION of PTOP_RUNTIMES."""
import subprocess
from functools import cache
from pathlib import Path

from installed import installed

SYSTEM = "/usr/bin/python3"
INSTALLED = installed("python-*/bin/python3")

FREE_THREADED = next((path for name, path in INSTALLED.items() if name.endswith("t")), None)
PYTHONS = {"system": SYSTEM, **{name: path for name, path in INSTALLED.items() if not name.endswith("t")}}


@cache
def evaluate(python, expression):
    return subprocess.check_output([python, "-c", f"import sys, sysconfig; print({expression})"], text=True).strip()


def minor_version(python):
    return int(evaluate(python, "sys.version_info[1]"))


def newest():
    return max(PYTHONS.values(), key=minor_version)


def library_flags(is_static):
    """What links the system's Python into a program, or None if that library is not installed."""
    config = eval(evaluate(SYSTEM, "sysconfig.get_config_vars('LIBPL', 'LDVERSION', 'LIBS', 'SYSLIBS', 'MODLIBS')"))
    library = Path(config[0]) / f"libpython{config[1]}.{'a' if is_static else 'so'}"
    others = ["-no-pie", "-Wl,-E", *(flag for flags in config[2:] for flag in flags.split() if flag.startswith("-l"))]
    return [str(library), *others * is_static] if library.exists() else None
