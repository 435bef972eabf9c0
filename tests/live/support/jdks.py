"""Finds JDKs, and builds the workload "Cart" with them."""
import re
import shutil
import subprocess

from harness import WORKLOADS, locked
from installed import installed
from needs import needs

SOURCES = WORKLOADS / "java"
CART = SOURCES / "com/shop/Cart.java"

# The system's, and those in the folders java-VERSION of PTOP_RUNTIMES.
JDKS = {"java": "java", **installed("java-*/bin/java")}


def major_version(jdk):
    needs("java")
    text = subprocess.run([JDKS[jdk], "-version"], capture_output=True, text=True, check=True).stderr
    return int(re.search(r'version "(?:1\.)?(\d+)', text)[1])


def build_cart(folder):
    """Returns the class path, which all JDKs and tests share."""
    needs("java", "javac")
    classes = folder / "cart"
    with locked(classes):
        if not any(classes.iterdir()):
            subprocess.run([shutil.which("javac"), "-nowarn", "--release", "8", "-d", classes, CART], check=True, capture_output=True)
    return classes


def line_of(text):
    [number] = [number for number, line in enumerate(CART.read_text().splitlines(), 1) if text in line]
    return number
