"""Finds the builds of Node to test."""
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

RUNTIMES = os.environ.get("PTOP_RUNTIMES")
OTHERS = sorted(Path(RUNTIMES).glob("node-*/bin/node")) if RUNTIMES else []
READABLE = 18, 20, 22, 24, 25, 26

# The one on PATH, and those in the folders node-VERSION of PTOP_RUNTIMES.
NODES = {"node": "node", **{path.parents[1].name: str(path) for path in OTHERS}}


@cache
def major_version(node):
    """0 if there is no such program."""
    return int(subprocess.check_output([node, "--version"], text=True)[1:].split(".")[0]) if shutil.which(node) else 0
