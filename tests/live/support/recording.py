"""Runs recorders, and reads the names of their files."""
import re
import signal
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from harness import PATIENCE, wait_for


class Recorded(NamedTuple):
    first: int
    began: float
    seconds: float
    path: Path


def intervals(folder):
    """The files of single intervals, oldest first."""
    found = ((re.fullmatch(r"(\w+\.\d+Z)_(\d+)ms_\w+_(\d+)-\d+\.pb\.gz", path.name), path) for path in folder.glob("*.pb.gz"))
    return sorted(Recorded(int(name[3]), datetime.strptime(name[1], "%Y%m%dT%H%M%S.%f%z").timestamp(), int(name[2]) / 1000, path)
                  for name, path in found if name)


def wait_for_more(folder, count):
    wanted = max((file.first for file in intervals(folder)), default=0) + count
    wait_for(lambda: any(file.first >= wanted for file in intervals(folder)), "the recorder writes nothing")


def record(t, *arguments, folder="history", **options):
    return t.spawn_ptop("--record", folder, "-d", 0.1, "-F", 997, *arguments, **options)


def stop(recorder):
    """Returns what it has said."""
    recorder.send_signal(signal.SIGTERM)
    said = recorder.communicate(timeout=PATIENCE)[1].decode()
    assert recorder.returncode == 0, said
    return said
