"""Works in a greenlet whose starter has long returned, so that other frames lie above its own."""
import time

import greenlet  # type: ignore


def work() -> None:
    while True:
        end = time.thread_time() + 0.01
        while time.thread_time() < end:
            pass
        home.switch()


def switch_at(depth: int) -> int:
    # sum() and map() put native frames between the Python ones.
    if depth > 0:
        return sum(map(switch_at, [depth - 1]))
    worker.switch()
    return 0


home = greenlet.getcurrent()
worker = greenlet.greenlet(work)
switch_at(5)
for number in range(50):
    switch_at(number % 10)
