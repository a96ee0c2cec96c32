"""Whether single stalls are found beside heavy neighbours, and at what cost, with the default configuration.

docs/reference/performance.md gives the method.
"""

import os
import signal
import statistics
import threading
import time
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from meter import number_after
from runs import Daemon, Load, Settings, running_daemon, workload_program
from soak_meter import entries, read
from switching import ROUNDS_OF_SWITCHES, SETTLE_SECONDS, switch_nanoseconds

MILLISECOND = 1_000_000
SLEEPS_A_SECOND, BURSTS_A_SECOND = 2.5, 1  # Of --seconds, so 50 and 20 by default.


@dataclass
class Case:
    name: str
    neighbour: tuple[str, ...] = ()
    is_target: bool = True
    is_asked: bool = False


CASES = (
    Case("alone"),
    Case("alone, asked every second", is_asked=True),
    Case("250,000 switches a second", ("storm", "250000")),
    Case("the same, not a target", ("storm", "250000"), is_target=False),
    Case("20,000 idle threads", ("idlers", "20000")),
    Case("the same, asked every second", ("idlers", "20000"), is_asked=True),
)


@dataclass
class Logged:
    """As tests/programs/stalls.c explains."""

    function: str
    before: int
    after: int
    asked: int

    @property
    def is_sleep(self) -> bool:
        return self.function == "slow_handler"

    def error(self, stalls: list[Any]) -> float:
        """In milliseconds: the larger of the errors in start and in length, of the listed stall that fits best."""
        kind, length = ("blocked", self.asked) if self.is_sleep else ("running", self.after - self.before)
        errors = (
            max(abs(stall["start_ns"] - self.before), abs(stall["duration_ns"] - length)) / MILLISECOND
            for stall in stalls
            if stall["kind"] == kind and self.function in stall["frames"]
        )
        return min(errors, default=float("inf"))


def ready(arguments: tuple[str, ...], cpu: int | None, settings: Settings) -> Load:
    pinned = [] if cpu is None else ["taskset", "-c", str(cpu)]
    load = Load([*pinned, workload_program(settings, "stalls"), *arguments], settings.scratch)
    if load.output.readline() != "ready\n":
        raise SystemExit(f"stalls {' '.join(arguments)} did not start")
    return load


def switches(pid: int) -> int:
    statuses = [read(task / "status") for task in entries(Path(f"/proc/{pid}/task"))]
    return sum(number_after(f"{kind}voluntary_ctxt_switches", status) for status in statuses for kind in ("", "non"))


def play(service: Load, daemon: Daemon, is_asked: bool, seconds: float) -> list[Logged]:
    is_over = threading.Event()

    def keep_asking() -> None:
        due = time.monotonic()
        while is_asked and not is_over.wait((due := due + 1) - time.monotonic()):
            daemon.ask("top", "--since", "10s")

    asking = threading.Thread(target=keep_asking)
    asking.start()
    time.sleep(2 * seconds)  # So that the cost is of about a minute, with one rotation.
    os.kill(service.pid, signal.SIGUSR1)
    lines = [line.split() for line in takewhile(lambda line: line != "done\n", service.output)]
    is_over.set()
    asking.join()
    return [Logged(words[0], int(words[1]), int(words[2]), int(words[3])) for words in lines]


def findings(log: list[Logged], daemon: Daemon, pid: int, *files: str) -> str:
    stalls = daemon.ask("stalls", "--since", "1h", "--pid", str(pid), *files)["stalls"]
    of_loop = [stall for stall in stalls if stall["thread"] == "loop"]
    sleeps = [one.error(of_loop) for one in log if one.is_sleep]
    bursts = [one.error(of_loop) for one in log if not one.is_sleep]
    false = sum(stall["thread"] == "calm" and stall["kind"] != "runqueue" for stall in stalls)
    found = f"{sum(error <= 5 for error in sleeps)}/{len(sleeps)}"
    return f"{found:>8}{max(sleeps):8.2f}{f'{sum(error <= 30 for error in bursts)}/{len(bursts)}':>8}{false:6}"


def measure(case: Case, settings: Settings) -> str:
    counts = (str(max(1, round(rate * settings.seconds))) for rate in (SLEEPS_A_SECOND, BURSTS_A_SECOND))
    with (
        ready(case.neighbour or ("idlers", "1"), settings.workload_cpu, settings) as neighbour,
        ready(("loop", *counts), None, settings) as service,
        running_daemon(settings, [service.pid, neighbour.pid] if case.is_target else service.pid, {}) as daemon,
    ):
        time.sleep(settings.seconds)  # For the controller to settle.
        switched = switches(neighbour.pid)
        since, before = time.time(), daemon.ask("status")
        log = play(service, daemon, case.is_asked, settings.seconds)
        after, seconds = daemon.ask("status"), time.time() - since
        switched = switches(neighbour.pid) - switched
        live = findings(log, daemon, service.pid)
        rates = daemon.ask("timeline", "--since", f"@{int(since)}", "--pid", str(service.pid))["rates"]
        daemon.ask("rotate")
        stored = findings(log, daemon, service.pid, str(settings.scratch / "store" / "profiles"))
    cores = (sum(after["cpu_seconds"].values()) - sum(before["cpu_seconds"].values())) / seconds
    least_rate = min(rate["frequency"] for rate in rates)
    return f"{switched / seconds:12.0f}{live}{stored}{least_rate:6}{cores / after['budget']['cores']:8.2f}"


def slowdown(settings: Settings, is_target: bool) -> float:
    program = workload_program(settings, "take_turns")
    command = ["taskset", "-c", str(settings.workload_cpu), program, "switch", str(ROUNDS_OF_SWITCHES)]
    ratios = []
    with Load(command, settings.scratch) as loop, ready(("idlers", "1"), None, settings) as other:
        next(line for line in loop.output if line.startswith("switch_ns"))  # It runs once by itself.
        for _ in range(settings.rounds):
            alone = switch_nanoseconds(loop)
            with running_daemon(settings, loop.pid if is_target else other.pid, {}):
                settled = time.monotonic() + max(SETTLE_SECONDS, settings.seconds / 4)
                while time.monotonic() < settled:
                    switch_nanoseconds(loop)
                ratios.append(switch_nanoseconds(loop) / alone)
    return statistics.median(ratios)


def compare(settings: Settings) -> None:
    found = f"{'sleeps':>8}{'off, ms':>8}{'bursts':>8}{'calm':>6}"
    print(f"{'Stalls of an event loop':42}{'before rotation':>30}{'after rotation':>30}")
    print(f"{'beside':30}{'switches/s':>12}{found}{found}{'Hz':>6}{'CPU':>8}")
    for case in CASES:
        print(f"{case.name:30}{measure(case, settings)}", flush=True)
    print("targets: every sleep within 5 ms, 90% of the bursts within 30 ms, and none in the calm loop;")
    print("with idle threads, at least 50 Hz and at most 1 of the CPU budget; the same rate when asked")
    as_target, as_other = slowdown(settings, True), slowdown(settings, False)
    print(f"Slowdown of a loop that only switches: {as_target:.2f} as a target, and {as_other:.2f} if it is none\n")
