"""Finds the further versions of runtimes, each of which has a folder in PTOP_RUNTIMES."""
import os
from pathlib import Path


def installed(pattern):
    """Returns the paths that match a pattern such as "go-*/bin/go", by the names of their folders."""
    root = os.environ.get("PTOP_RUNTIMES")
    return {path.relative_to(root).parts[0]: str(path) for path in sorted(Path(root).glob(pattern))} if root else {}
