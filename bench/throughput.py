"""The throughput that Redis and PostgreSQL lose to the daemon. docs/reference/performance.md gives the method."""

import os
import statistics
import tempfile
import time
from pathlib import Path

import servers
from runs import Daemon, Settings, running_daemon

PAIRS = 16  # For each round. Short runs side by side see the same noise.
LEAD_IN_SECONDS = 2  # After a pause the load first runs untimed, while the daemon adapts to it.


def lost_percent(daemon: Daemon, batch: list[str], box: servers.Sandbox, pair: int, adapts: bool) -> float:
    times = {}
    for state in ("pause", "resume")[:: 1 if pair % 2 else -1]:
        daemon.ask(state)
        lead_in = LEAD_IN_SECONDS if adapts and state == "resume" else 0.1
        timed_from = time.perf_counter() + lead_in
        while (began := time.perf_counter()) < timed_from:
            box.finish(batch)
        box.finish(batch)
        times[state] = time.perf_counter() - began
    return 100 * (times["resume"] - times["pause"]) / statistics.mean(times.values())


def measure(name: str, batch: list[str], box: servers.Sandbox, adapts: bool, settings: Settings) -> None:
    with running_daemon(settings, os.getpid(), {"adaptive": adapts}) as daemon:
        losses = [lost_percent(daemon, batch, box, pair, adapts) for pair in range(settings.rounds * PAIRS)]
        pace = daemon.ask("status")["features"]["adaptive"]
    mean, margin = statistics.mean(losses), 2 * statistics.stdev(losses) / len(losses) ** 0.5
    interval = f"{mean - margin:.1f} to {mean + margin:.1f}"
    print(f"{name:20}{mean:8.1f}{interval:>16}   adaptive: {pace}", flush=True)


def compare(settings: Settings) -> None:
    # All on one CPU, since where the scheduler puts a server and its client matters far more than any profiler.
    pinned = ["taskset", "-c", str(settings.tool_cpu)]
    print(f"{'Throughput lost, %':20}{'mean':>8}{'95% interval':>16}")
    for name, set_up in {"Redis": servers.redis, "PostgreSQL": servers.postgres}.items():
        with servers.private_network(), tempfile.TemporaryDirectory() as folder:
            box = servers.Sandbox(settings, Path(folder))
            server = set_up(box)
            with box.running([*pinned, *server.command], server.is_ready):
                box.finish(server.prepare or server.batch)
                for adapts in (True, False):
                    measure(name, [*pinned, *server.batch], box, adapts, settings)
    print("target: under 2, with adaptive sampling\n")
