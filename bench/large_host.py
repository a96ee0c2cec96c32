"""The controller and the drain on a simulated large host. docs/reference/performance.md gives the method."""

import json
from typing import Any

from runs import Settings, run

LARGE = 256
SMALL = 32
MINUTES = 4


def simulate(settings: Settings, cpus: int, minutes: int, mode: str) -> list[Any]:
    program = settings.build / "tests" / "simulation" / "simulated_host"
    output = run([str(program), str(cpus), str(minutes), mode, str(settings.scratch)], settings).output
    return [json.loads(line) for line in output.splitlines()]


def compare(settings: Settings) -> None:
    print(f"A simulated host with {LARGE} busy CPUs, in shares of the default budgets")
    print(f"{'minute':>6}{'Hz':>6}{'threshold':>11}{'CPU':>7}{'disk':>7}{'memory':>8}")
    for number, minute in enumerate(simulate(settings, LARGE, MINUTES, "adaptive"), start=1):
        print(
            f"{number:6}{minute['hz']:6}{minute['threshold_ms']:8} ms"
            f"{minute['cpu']:7.2f}{minute['disk']:7.2f}{minute['memory']:8.2f}"
        )

    print("\nThe same without adaptive sampling")
    print(f"{'CPUs':>6}{'rows':>10}{'us a row':>10}{'memory':>8}")
    costs = []
    for cpus in (SMALL, LARGE):
        minute = simulate(settings, cpus, 1, "fixed")[0]
        costs.append(minute["daemon_seconds"] * 1e6 / minute["rows"])
        print(f"{cpus:6}{minute['rows']:10}{costs[-1]:10.1f}{minute['memory']:8.2f}")
    print(f"cost of a row at {LARGE} CPUs / at {SMALL}: {costs[1] / costs[0]:.2f}; target: about 1 or less\n")
