"""How often `wick diff` marks two runs of one workload, and how often it puts a planted regression first."""

import json
import sys
from pathlib import Path
from typing import Any

from runs import Settings, run

TRIES = 20
CHECKSUM_BYTES = 1_000_000
PLANTED_IN = "crc32_z"
REGRESSION = 0.05


def workload(rounds: int, checksum_bytes: int) -> list[str]:
    return [sys.executable, str(Path(__file__).with_name("checksum_workload.py")), str(rounds), str(checksum_bytes)]


def record(settings: Settings, name: str, frequency: int, command: list[str]) -> str:
    path = str(settings.scratch / f"{name}.pb.gz")
    pinned = ["taskset", "-c", str(settings.workload_cpu), *command]
    run([settings.wick, "record", "-F", str(frequency), "-o", path, "--", *pinned], settings)
    return path


def diff(settings: Settings, base: str, new: str) -> Any:
    return json.loads(run([settings.wick, "diff", "--json", "-n", "0", base, new], settings).output)


def try_out(settings: Settings, what: str, frequency: int, rounds: int, growth: float) -> None:
    quiet = first = marked = 0
    changes = []
    base = record(settings, "base", frequency, workload(rounds, CHECKSUM_BYTES))
    for i in range(TRIES):
        before, base = base, record(settings, f"base{i}", frequency, workload(rounds, CHECKSUM_BYTES))
        same = diff(settings, before, base)
        quiet += not any(row["significant"] for row in same["rows"])
        changes.append(same["sum"]["delta"] / same["sum"]["base"])
        slower = workload(rounds, round(CHECKSUM_BYTES * (1 + growth)))
        row = diff(settings, base, record(settings, f"slower{i}", frequency, slower))["rows"][0]
        first += row["name"] == PLANTED_IN
        marked += row["name"] == PLANTED_IN and row["significant"]
    print(f"At {frequency} Hz, {same['base']['samples']} samples a run:")
    print(f"  two runs, nothing marked: {quiet} of {TRIES}; CPU time {min(changes):+.0%} to {max(changes):+.0%}")
    print(f"  {what} {REGRESSION:.0%} slower, the cause first: {first} of {TRIES}; also marked: {marked}", flush=True)


def compare(settings: Settings) -> None:
    trial_rounds = 1000
    seconds, checksum_seconds = map(float, run(workload(trial_rounds, CHECKSUM_BYTES), settings).output.split())
    rounds = max(1, round(trial_rounds * settings.seconds / 5 / seconds))
    share = checksum_seconds / seconds
    print(f"wick diff, on runs of {settings.seconds / 5:g} s in which {PLANTED_IN} takes {share:.0%}", flush=True)
    try_out(settings, "the program", 999, rounds, REGRESSION / share)
    try_out(settings, "one function", 9999, rounds, REGRESSION)
    print()
