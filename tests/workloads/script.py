"""script.py MODE SECONDS [LIBRARY]: Python whose profile follows from how it is written. It prints "ready" and then runs MODE."""
import mmap
import os
import sys
import threading
import time

ONE = (None,) * 1009
THREE, SIX = ONE * 3, ONE * 6


def repeat(*functions):
    while time.monotonic() < END:
        for function in functions:
            function()


def unchanged(function):
    return function


class Shop:
    """A text with a line that looks like code:
class Decoy:
    """

    @unchanged
    def sixty(self):
        for _ in SIX: pass  # the line of sixty


def split():
    """The functions take turns about every 0.1 ms."""
    def thirty():
        for _ in THREE: pass

    repeat(Shop().sixty, thirty, ten)


def ten():
    for _ in ONE: pass


def lines():
    def uneven():
        for _ in THREE: pass  # three quarters

        for _ in ONE: pass  # one quarter

    repeat(uneven)


def inner():
    for _ in SIX: pass


def mixed():
    """outer calls the C function between, which calls inner. direct calls the C function spin."""
    import ctypes
    library, callback = ctypes.CDLL(sys.argv[3]), ctypes.CFUNCTYPE(None)(inner)

    def outer():
        library.between(callback)

    def direct():
        library.spin()

    repeat(outer, direct)


def produce():
    for _ in range(3):
        for _ in SIX: pass
        yield


def relay():
    yield from produce()


def consume():
    for _ in relay(): pass


async def fetch():
    for _ in SIX * 3: pass


async def handle():
    await fetch()


def drive():
    try:
        handle().send(None)
    except StopIteration:
        pass


def resumes():
    repeat(consume, drive)


def in_a():
    for _ in SIX: pass


def in_b():
    for _ in SIX: pass


def churn():
    """Each function is freed before the next is made, so that they get the same addresses. made_a has its call on line 2."""
    def make_and_run(letter):
        names = dict(in_a=in_a, in_b=in_b)
        body = ("    for _ in range(9): in_a()\n\n    pass\n" if letter == "a" else "\n    for _ in range(9): in_b()\n    pass\n")
        exec(compile(f"def made_{letter}():\n{body}", f"<{letter}>", "exec"), names)
        names.pop(f"made_{letter}")()

    repeat(lambda: make_and_run("a"), lambda: make_and_run("b"))


def touch():
    with mmap.mmap(-1, 8 * 4096) as pages:
        for offset in range(0, 8 * 4096, 4096):
            pages[offset] = 1


def faults():
    repeat(touch, inner)


def write():
    os.write(NOWHERE, b"x")


def writes():
    repeat(write, inner)


def doze():
    time.sleep(max(END - time.monotonic(), 0))


def nap():
    time.sleep(0.01)


def start(function, *arguments):
    threading.Thread(target=function, args=arguments).start()


def waits():
    start(doze)
    repeat(nap)


def contends():
    """Three threads want the GIL all the time, and one does not."""
    start(doze)
    start(repeat, in_a)
    start(repeat, in_b)
    repeat(inner)


def crowd():
    """The newest thread state comes first in the interpreter's list, so the busy one is the last of 300."""
    start(repeat, inner)
    for _ in range(300):
        start(doze)


def forks():
    """Workers that each live for 50 ms."""
    def work(function):
        global END
        if not os.fork():
            END = time.monotonic() + 0.05
            repeat(function)
            os._exit(0)
        os.wait()

    repeat(lambda: work(in_a), lambda: work(in_b))


def descend(depth):
    return descend(depth - 1) if depth else repeat(inner)


def deep():
    descend(100)


def too_deep():
    descend(700)


def 计算():
    for _ in SIX: pass


def größe():
    for _ in SIX: pass


def names():
    twin = {"SIX": SIX}
    exec(compile("def inner():\n    for _ in SIX: pass", "/\U0001f600\x1b[31m\udcff/twin.py", "exec"), twin)
    repeat(计算, größe, inner, twin["inner"])


def nested():
    """Runs in an interpreter within this one."""
    interpreters = __import__("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
    interpreters.run_string(interpreters.create(), f"import time\ndef within():\n    while time.monotonic() < {END}:\n"
                                                   "        for _ in (None,) * 6000: pass\nwithin()")


END, NOWHERE = time.monotonic() + float(sys.argv[2]), os.open(os.devnull, os.O_WRONLY)
print("ready", flush=True)
globals()[sys.argv[1]]()
