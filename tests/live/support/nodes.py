"""Finds the builds of Node to test."""
import shutil
import subprocess
from functools import cache

from installed import installed

READABLE = 18, 20, 22, 24, 25, 26

# The one on PATH, and those in the folders node-VERSION of PTOP_RUNTIMES.
NODES = {"node": "node", **installed("node-*/bin/node")}


@cache
def major_version(node):
    """0 if there is no such program."""
    return int(subprocess.check_output([node, "--version"], text=True)[1:].split(".")[0]) if shutil.which(node) else 0
