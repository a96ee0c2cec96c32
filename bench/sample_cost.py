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
class Recording:
    samples: float
    tool_seconds: float
    interrupt_share: float
    size: int


@dataclass
class Cost:
    """Microseconds a sample."""

    interrupt: float
    user_space: float  # Start-up aside.
    start_up: float  # Spread over the samples of one recording.
    size: float  # In bytes.

    @property
    def steady(self) -> float:
        return self.interrupt + self.user_space

    @property
    def total(self) -> float:
        return self.steady + self.start_up


def workload(settings: Settings, seconds: float) -> list[str]:
    return ["taskset", "-c", str(settings.workload_cpu), "/usr/bin/python3", str(WORKLOAD), str(seconds)]


def record(profiler: Profiler, settings: Settings, seconds: float, output: Path) -> Recording:
    output.unlink(missing_ok=True)
    recorded = run([*profiler.record, *workload(settings, seconds)], settings)
    report = json.loads(recorded.output)
    tool_seconds = recorded.cpu_seconds - report["cpu_seconds"]
    if profiler.report:
        tool_seconds += run(profiler.report, settings, keep_output=False).cpu_seconds
    return Recording(report["cpu_seconds"] * FREQUENCY, tool_seconds, report["interrupt_share"], output.stat().st_size)


def measure(profiler: Profiler, settings: Settings, output: Path) -> Cost:
    alone = json.loads(run(workload(settings, settings.seconds / 8), settings).output)
    full = record(profiler, settings, settings.seconds, output)
    brief = record(profiler, settings, settings.seconds / 20, output)
    user_space = (full.tool_seconds - brief.tool_seconds) / (full.samples - brief.samples) * 1e6
    return Cost(
        interrupt=(full.interrupt_share - alone["interrupt_share"]) / FREQUENCY * 1e6,
        user_space=user_space,
        start_up=full.tool_seconds / full.samples * 1e6 - user_space,
        size=full.size / full.samples,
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

    print(f"A sample of python3 at {FREQUENCY} Hz, in microseconds")
    fields = ["interrupt", "user_space", "steady", "start_up", "total"]
    print(f"{'':28}" + "".join(f"{field:>12}" for field in fields) + f"{'bytes':>8}")
    for name, rounds in costs.items():
        medians = [statistics.median(getattr(cost, field) for cost in rounds) for field in [*fields, "size"]]
        print(f"{name:28}" + "".join(f"{median:12.1f}" for median in medians[:-1]) + f"{medians[-1]:8.0f}")
    for field in ("steady", "total"):
        pairs = zip(costs[wick.name], costs[peer.name])
        ratios = [getattr(ours, field) / getattr(theirs, field) for ours, theirs in pairs]
        print(f"wick / perf with DWARF, {field}: {statistics.median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})")
    print("target: at most 0.33\n")
