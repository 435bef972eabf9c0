"""Finds JDKs, and builds the workload "Cart" with them."""
import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import WORKLOADS
from needs import needs

SOURCES = WORKLOADS / "java"
CART = SOURCES / "com/shop/Cart.java"
RUNTIMES = os.environ.get("PTOP_RUNTIMES")
OTHERS = sorted(Path(RUNTIMES).glob("java-*/bin/java")) if RUNTIMES else []

# The system's, and those in the folders java-VERSION of PTOP_RUNTIMES.
JDKS = {"java": "java", **{path.parents[1].name: str(path) for path in OTHERS}}


def major_version(jdk):
    needs("java")
    text = subprocess.run([JDKS[jdk], "-version"], capture_output=True, text=True, check=True).stderr
    return int(re.search(r'version "(?:1\.)?(\d+)', text)[1])


def build_cart(folder):
    """Returns the class path, which all JDKs and tests share."""
    needs("java", "javac")
    classes = folder / "cart"
    if not classes.exists():
        subprocess.run([shutil.which("javac"), "-nowarn", "--release", "8", "-d", classes, CART], check=True, capture_output=True)
    return classes


def line_of(text):
    [number] = [number for number, line in enumerate(CART.read_text().splitlines(), 1) if text in line]
    return number
