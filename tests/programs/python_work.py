"""Python workloads whose stacks are known. Tests find a line by the comment at its end."""

import asyncio
import ctypes
import mmap
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator


def leaf(seconds: float) -> int:
    end = time.process_time() + seconds
    # One line, since a busy machine switches threads, and so takes samples, just where they read their clock.
    while (total := sum(range(200000))) and time.process_time() < end:  # hot
        pass
    return total


def numbers(seconds: float) -> Iterator[int]:
    yield leaf(seconds)  # in generator


class Größe:
    def __init__(self, seconds: float) -> None:
        self.values = list(numbers(seconds))  # in constructor


def 比較(seconds: float) -> int:
    return Größe(seconds).values[0]  # in key


def chain() -> None:
    """Python calls C calls Python, twice, and once by way of a library that is loaded late."""

    def compare(_left: int, _right: int) -> int:
        sorted([0.7], key=比較)  # in callback
        return 0

    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback)  # in chain


async def clean_up() -> None:
    try:
        await asyncio.sleep(100)
    finally:
        leaf(0.3)  # in finally


async def handler() -> None:
    await clean_up()  # in handler


async def cancel() -> None:
    task = asyncio.create_task(handler())
    await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])


def cancelled() -> None:
    asyncio.run(cancel())


def wait_for(lock: threading.Lock) -> None:
    lock.acquire()  # stuck


def stuck() -> None:
    lock = threading.Lock()
    lock.acquire()
    for _ in range(300):
        threading.Thread(target=wait_for, args=[lock]).start()
    print("stuck", flush=True)
    wait_for(lock)  # main is stuck


def nap(name: str) -> None:
    """Reports its time off the CPU under that name."""
    began = time.monotonic_ns() - time.thread_time_ns()
    for _ in range(10):
        time.sleep(0.03)  # nap
    off_cpu = time.monotonic_ns() - time.thread_time_ns() - began
    os.write(1, f"{name} {off_cpu}\n".encode())  # A fork could inherit print()'s lock while it is held.


def in_child() -> None:
    leaf(0.3)
    nap("in_child")


def others() -> None:
    """A thread, and a child that goes on with its parent's thread state."""
    thread = threading.Thread(target=nap, args=["Thread.run"])
    thread.start()
    if os.fork() == 0:
        in_child()
        os._exit(0)
    os.wait()
    thread.join()


def descend(depth: int) -> None:
    if depth == 0:
        leaf(0.2)
    else:
        descend(depth - 1)


def shallow() -> None:
    descend(900)


def deep() -> None:
    sys.setrecursionlimit(10000)
    descend(2000)


def deepest() -> None:
    sys.setrecursionlimit(10000)
    descend(6000)


def generated() -> None:
    """Functions that are freed, so that the next one gets the same addresses. Each runs in its own thread name."""
    for number in range(10, 30):
        scope: dict[str, Callable[[float], int]] = {"leaf": leaf}
        exec(f"def made{number}(seconds): return leaf(seconds)", scope)
        ctypes.CDLL(None).prctl(15, f"made{number}".encode())
        scope.pop(f"made{number}")(0.02)


def machine_code(text: str) -> Callable[..., object]:
    """A function in generated x86-64 code, which takes three numbers."""
    page = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    page.write(bytes.fromhex(text))
    pages.append(page)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_long] * 3)(ctypes.addressof(ctypes.c_char.from_buffer(page)))


pages: list[mmap.mmap] = []
# Neither can be unwound. The first counts down in rbp, and the second clears it for system call rdx.
COUNT_DOWN = "55 4889fd 48ffcd 75fb 5d c3"
SYSTEM_CALL = "55 31ed 89d0 0f05 5d c3"
PAUSE, NANOSLEEP = 34, 35


def multiply() -> None:
    count_down = machine_code(COUNT_DOWN)
    end = time.thread_time() + 0.2
    while time.thread_time() < end:
        count_down(3000000, 0, 0)  # in kernel


def doze() -> None:
    length = (ctypes.c_long * 2)(0, 200000000)
    machine_code(SYSTEM_CALL)(ctypes.addressof(length), 0, NANOSLEEP)  # dozes


def forever() -> None:
    """A child, without its parent's pages of the interpreter's file, in which no stack reaches that file."""
    if os.fork() == 0:
        ctypes.CDLL(None).prctl(1, 9)  # It dies with its parent.
        count_down = machine_code(COUNT_DOWN)
        print(os.getpid(), flush=True)
        count_down(1 << 62, 0, 0)  # never returns
    machine_code(SYSTEM_CALL)(0, 0, PAUSE)  # pauses


def below_deep_native_code() -> None:
    """The JSON module recurses in C."""
    import json

    sys.setrecursionlimit(10000)
    text = "[" * 1400 + "0.5," * 100000 + "0" + "]" * 1400
    for _ in range(10):
        json.loads(text)  # parses


def briefly() -> None:
    leaf(0.05)  # briefly


for name in sys.argv[1:]:
    globals()[name]()  # in module
