"""Usage: python_workload.py SECONDS

Alternates ordinary Python work with reading the clock in a tight loop. A gap between two readings is time
that an interrupt took, which is far too little to see in the run time. Prints JSON.
"""

import decimal
import hashlib
import json
import re
import sys
import time
import zlib

SHORTEST_INTERRUPT_NS = 1_500
LONGEST_INTERRUPT_NS = 150_000  # Anything longer is another task, or the hypervisor.
WATCH_NS = 1_000_000


def work() -> None:
    text = json.dumps([{"n": i, "s": str(decimal.Decimal(i) / 7)} for i in range(1000)])
    sorted(json.loads(text), key=lambda row: str(row["s"]))
    re.findall("[1-4]+", text)
    hashlib.sha256(zlib.compress(text.encode(), 1))


def watch(depth: int) -> tuple[int, int]:
    """Returns the nanoseconds watched and those lost, below `depth` calls through C, as in ordinary work."""
    if depth > 0:
        return next(map(watch, [depth - 1]))
    clock = time.monotonic_ns
    start = last = clock()
    lost = away = 0
    while last - start < WATCH_NS:
        now = clock()
        gap = now - last
        if gap > LONGEST_INTERRUPT_NS:
            away += gap
        elif gap > SHORTEST_INTERRUPT_NS:
            lost += gap
        last = now
    return last - start - away, lost


def main() -> None:
    watched = lost = 0
    while time.process_time() < float(sys.argv[1]):
        work()
        more_watched, more_lost = watch(1)
        watched += more_watched
        lost += more_lost
    print(json.dumps({"cpu_seconds": time.process_time(), "interrupt_share": lost / max(watched, 1)}))


if __name__ == "__main__":
    main()
