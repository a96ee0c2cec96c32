"""leaks.py MEBIBYTES: leaks so much in `keep`, beside `churn`, which takes and frees five times as much."""

import signal
import sys
import time

kept: list[list[bytes]] = []


def keep() -> None:
    kept.append(list(map(bytes.fromhex, ["ab" * 990] * 2048)))


def churn() -> int:
    return len(list(map(bytes.fromhex, ["ab" * 990] * 5 * 2048)))


for _ in range(int(sys.argv[1]) // 2):
    churn()
    keep()
    time.sleep(0.1)
print("done 1", flush=True)
signal.pause()
