"""What one CPU sample of python3 costs with Wick and with perf. docs/performance.md gives the method."""

import json
import statistics
from dataclasses import dataclass
from pathlib import Path

from runs import Settings, run

FREQUENCY = 999
WORKLOAD = Path(__file__).with_name("python_workload.py")


@dataclass
class Profiler:
    name: str
    record: list[str]
    report: list[str] | None = None


@dataclass
class Cost:
    """Microseconds a sample, and bytes."""

    interrupt: float
    user_space: float
    size: float

    @property
    def total(self) -> float:
        return self.interrupt + self.user_space


def measure(profiler: Profiler, settings: Settings, output: Path) -> Cost:
    workload = ["taskset", "-c", str(settings.workload_cpu), "/usr/bin/python3", str(WORKLOAD)]
    alone = json.loads(run([*workload, str(settings.seconds / 4)], settings).output)
    output.unlink(missing_ok=True)
    recorded = run([*profiler.record, *workload, str(settings.seconds)], settings)
    profiled = json.loads(recorded.output)
    tool_seconds = recorded.cpu_seconds - profiled["cpu_seconds"]
    if profiler.report:
        tool_seconds += run(profiler.report, settings, keep_output=False).cpu_seconds
    samples = profiled["cpu_seconds"] * FREQUENCY
    return Cost(
        interrupt=(profiled["interrupt_share"] - alone["interrupt_share"]) / FREQUENCY * 1e6,
        user_space=tool_seconds / samples * 1e6,
        size=output.stat().st_size / samples,
    )


def compare(settings: Settings) -> None:
    output = settings.scratch / "profile"
    options = ["-F", str(FREQUENCY), "-o", str(output)]
    perf = ["perf", "record", "--quiet", "--no-buildid-cache", "--no-bpf-event", "-e", "cpu-clock", *options]
    floor = Profiler("perf record, no stacks", [*perf, "--"])
    peer = Profiler(
        "perf record dwarf + script",
        [*perf, "--call-graph", "dwarf", "--"],
        ["perf", "script", "--no-inline", "-i", str(output)],
    )
    wick = Profiler("wick record", [settings.wick, "record", *options, "--"])

    costs: dict[str, list[Cost]] = {profiler.name: [] for profiler in (floor, peer, wick)}
    for _ in range(settings.rounds):
        for profiler in (floor, peer, wick):
            costs[profiler.name].append(measure(profiler, settings, output))

    print(f"A sample of python3 at {FREQUENCY} Hz, in microseconds, start-up included")
    print(f"{'':28}{'interrupt':>10}{'user space':>12}{'total':>8}{'range':>14}{'bytes':>8}")
    for name, rounds in costs.items():
        totals = [cost.total for cost in rounds]
        spread = f"{min(totals):.1f}-{max(totals):.1f}"
        print(
            f"{name:28}{statistics.median(cost.interrupt for cost in rounds):10.1f}"
            f"{statistics.median(cost.user_space for cost in rounds):12.1f}"
            f"{statistics.median(totals):8.1f}{spread:>14}{statistics.median(cost.size for cost in rounds):8.0f}"
        )
    ratio = statistics.median(ours.total / theirs.total for ours, theirs in zip(costs[wick.name], costs[peer.name]))
    print(f"wick / perf with DWARF: {ratio:.2f} (target: at most 0.33)\n")
