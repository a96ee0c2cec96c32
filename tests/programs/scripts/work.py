"""The workloads of tests/e2e/scripts_test.cpp, which finds a line by the comment at its end."""

import functools
import os
import sys
import threading
import time


def leaf(count: int) -> None:
    for _ in range(count): count -= 1  # noqa: E701  # hot


def spin(seconds: float) -> None:
    finish = time.process_time() + seconds
    while time.process_time() < finish:
        leaf(200_000)  # in spin


def nap(seconds: float) -> None:
    time.sleep(seconds)  # naps


def sort(work: str, seconds: float) -> None:
    """Calls native code, which calls back."""

    def callback(number: int) -> int:
        spin(seconds) if work == "spin" else nap(seconds)  # in callback
        return number

    sorted([1], key=callback)  # in sort


def open_shop(work: str, seconds: float) -> None:
    sort(work, seconds)  # in open


def descend(depth: int) -> None:
    spin(0.2) if depth == 0 else descend(depth - 1)


def tiny_callbacks() -> None:
    finish = time.process_time() + 0.8
    while time.process_time() < finish:
        functools.reduce(lambda left, right: right, range(50_000))


def major() -> None:
    leaf(70_000)


def minor() -> None:
    leaf(30_000)


def split() -> None:
    while True:
        major()
        minor()


def aside() -> None:
    spin(0.5)


def elsewhere() -> None:
    thread = threading.Thread(target=aside)
    thread.start()
    thread.join()


sys.setrecursionlimit(10_000)
is_compiling = getattr(sys, "is_stack_trampoline_active", bool)()
if is_compiling:
    os.remove(f"/tmp/perf-{os.getpid()}.map")
print("ready, compiling" if is_compiling else "ready", flush=True)
if sys.argv[1] in ("spin", "nap"):
    while True:
        open_shop(sys.argv[1], float(sys.argv[2]))  # in main
else:
    globals()[sys.argv[1]](*map(int, sys.argv[2:]))
