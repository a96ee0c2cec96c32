"""The throughput that Redis and PostgreSQL lose to the default daemon. docs/performance.md gives the method."""

import os
import statistics
import tempfile
import time
from pathlib import Path

import servers
from runs import Settings, running_daemon

PAIRS = 12  # For each round. Short runs side by side see the same noise.


def seconds_of(command: list[str], box: servers.Sandbox) -> float:
    time.sleep(0.1)
    began = time.perf_counter()
    box.finish(command)
    return time.perf_counter() - began


def compare(settings: Settings) -> None:
    print(f"{'Throughput lost, %':20}{'median':>8}{'quartiles':>16}")
    for name, set_up in {"Redis": servers.redis, "PostgreSQL": servers.postgres}.items():
        with servers.private_network(), tempfile.TemporaryDirectory() as folder:
            box = servers.Sandbox(settings, Path(folder))
            server = set_up(box)
            with box.running(server.command, server.is_ready), running_daemon(settings, os.getpid(), {}) as daemon:
                box.finish(server.prepare or server.batch)
                losses = []
                for pair in range(settings.rounds * PAIRS):
                    times = {}
                    for state in ("pause", "resume")[:: 1 if pair % 2 else -1]:
                        daemon.ask(state)
                        times[state] = seconds_of(server.batch, box)
                    losses.append(100 * (1 - times["pause"] / times["resume"]))
                pace = daemon.ask("status")["features"]["adaptive"]
        low, median, high = statistics.quantiles(losses)
        print(f"{name:20}{median:8.1f}{f'{low:.1f} to {high:.1f}':>16}   adaptive: {pace}", flush=True)
    print("target: under 2\n")
