"""The throughput that Redis and PostgreSQL lose to the default daemon. docs/performance.md gives the method."""

import os
import statistics
import tempfile
import time
from pathlib import Path

import servers
from runs import Settings, running_daemon

PAIRS = 30  # For each round. Short runs side by side see the same noise.


def seconds_of(command: list[str], box: servers.Sandbox) -> float:
    time.sleep(0.1)
    began = time.perf_counter()
    box.finish(command)
    return time.perf_counter() - began


def compare(settings: Settings) -> None:
    # All on one CPU, since where the scheduler puts a server and its client matters far more than any profiler.
    pinned = ["taskset", "-c", str(settings.tool_cpu)]
    print(f"{'Throughput lost, %':20}{'mean':>8}{'95% interval':>16}")
    for name, set_up in {"Redis": servers.redis, "PostgreSQL": servers.postgres}.items():
        with servers.private_network(), tempfile.TemporaryDirectory() as folder:
            box = servers.Sandbox(settings, Path(folder))
            server = set_up(box)
            with (
                box.running([*pinned, *server.command], server.is_ready),
                running_daemon(settings, os.getpid(), {}) as daemon,
            ):
                box.finish(server.prepare or server.batch)
                losses = []
                for pair in range(settings.rounds * PAIRS):
                    times = {}
                    for state in ("pause", "resume")[:: 1 if pair % 2 else -1]:
                        daemon.ask(state)
                        times[state] = seconds_of([*pinned, *server.batch], box)
                    losses.append(100 * (times["resume"] - times["pause"]) / statistics.mean(times.values()))
                pace = daemon.ask("status")["features"]["adaptive"]
        # Not the median, which would miss hooks that run in bursts.
        mean, margin = statistics.mean(losses), 2 * statistics.stdev(losses) / len(losses) ** 0.5
        print(f"{name:20}{mean:8.1f}{f'{mean - margin:.1f} to {mean + margin:.1f}':>16}   adaptive: {pace}", flush=True)
    print("target: under 2\n")
