"""causes.py ROUNDS: `want` waits for a lock that `hold` has for 20 ms, beside idle threads. Then come system calls."""
import concurrent.futures
import os
import queue
import sys
import threading
import time

LOCK = threading.Lock()


def hold(taken):
    with LOCK:
        taken.set()
        time.sleep(0.02)


def want():
    with LOCK:
        pass


def often(file):
    os.write(file, b"x")


def seldom(file):
    os.write(file, b"x")


threading.Thread(target=queue.Queue().get, daemon=True).start()
pool, nowhere = concurrent.futures.ThreadPoolExecutor(1), os.open(os.devnull, os.O_WRONLY)
pool.submit(int).result()
time.sleep(0.5)  # until ptop has found the interpreter
for _ in range(int(sys.argv[1])):
    threading.Thread(target=hold, args=(event := threading.Event(),)).start()
    event.wait()
    want()
    for step in range(2000):
        (often if step % 4 else seldom)(nowhere)
