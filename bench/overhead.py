"""All that a profiler costs, on several workloads. docs/reference/performance.md gives the method."""

import os
import statistics
import time
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import meter
import profilers
import soak_loads
from profilers import Profiler
from runs import Settings, started, workload_program

FAST, USUAL = 999, 99
LONGEST_WARM_UP = 10  # Seconds, for tables and symbols.
PYTHON = (
    "import decimal, json, re, zlib\nwhile True:\n"
    "  text = json.dumps([{'n': i, 's': str(decimal.Decimal(i) / 7)} for i in range(1000)])\n"
    "  sorted(json.loads(text), key=str); re.findall('[1-4]+', text); zlib.compress(text.encode(), 1)"
)
BARE = profilers.perf("bare timer")
DWARF = profilers.perf("perf, DWARF", "--call-graph", "dwarf")
WICK = profilers.wickd("wickd")


@dataclass
class Cost:
    """Microseconds a sample."""

    interrupt: float = 0
    bpf: float = 0
    user: float = 0
    mebibytes: float = 0
    whole: float | None = None

    @property
    def total(self) -> float:
        return self.interrupt + self.bpf + self.user


def workloads(settings: Settings) -> dict[str, str]:
    unpacked = settings.build / "unpacked-bench"
    redis = f"LD_LIBRARY_PATH={unpacked}/usr/lib/$(uname -m)-linux-gnu {unpacked}/usr/bin/redis"
    return {
        "python3": f'/usr/bin/python3 -c "{PYTHON}"',
        "g++": "make -B -s",
        "xz": "xz --stdout /usr/bin/python3",
        "short-lived": f"{workload_program(settings, 'short_lived')} 1000",
        "Redis": f"{redis}-server --port 0 --unixsocket r.sock --save '' & sleep .2; {redis}-benchmark -s r.sock -l -q",
    }


def busy_seconds(cpu: int) -> float:
    line = next(line for line in Path("/proc/stat").read_text().splitlines() if line.startswith(f"cpu{cpu} "))
    user, nice, system, _, _, hard, soft = map(int, line.split()[1:8])
    return (user + nice + system + hard + soft) / os.sysconf("SC_CLK_TCK")


def watch_steady(profiler: Profiler | None, settings: Settings) -> Cost:
    """The time that the workload itself sees go missing stands in `interrupt`, BPF's included."""
    seconds = max(1, round(settings.seconds))
    with started(f"exec {workload_program(settings, 'steady')}", settings) as shell:
        with profilers.attached(profiler, settings, shell.pid, FAST) if profiler else nullcontext(0) as pid:
            shell.go(2)
            shell.output.readline()
            before = meter.measure(pid).user_seconds if pid else 0
            shell.go(seconds)
            lost = statistics.median(int(shell.output.readline().split()[1]) for _ in range(seconds))
            user = meter.measure(pid).user_seconds - before if pid else 0
    return Cost(interrupt=lost / 1000 / FAST, user=user / seconds * 1e6 / FAST)


def measure(profiler: Profiler, script: str, hertz: int, interrupt: float, settings: Settings) -> Cost:
    with meter.timing_bpf(), started(script, settings) as shell:
        with profilers.attached(profiler, settings, shell.pid, hertz) as pid:
            shell.go()
            time.sleep(min(settings.seconds / 2, LONGEST_WARM_UP))
            before, busy = meter.measure(pid), busy_seconds(settings.workload_cpu)
            time.sleep(settings.seconds)
            samples = (busy_seconds(settings.workload_cpu) - busy) * hertz
            after = meter.measure(pid)
    report = profiler.report(settings)
    user = (after.user_seconds - before.user_seconds) / samples + report.seconds_a_sample
    return Cost(
        interrupt, 1e6 * (after.bpf_seconds - before.bpf_seconds) / samples, 1e6 * user, after.mebibytes, report.whole
    )


def print_table(title: str, hertz: int, costs: dict[str, list[Cost]]) -> None:
    print(
        f"{title:24}"
        + "".join(
            f"{heading:>10}"
            for heading in ("interrupt", "BPF", "user", "us in all", "spread", "% of core", "MiB", "% whole")
        )
    )
    for name, rounds in costs.items():
        totals = sorted(cost.total for cost in rounds)
        median = statistics.median(totals)
        parts = [statistics.median(getattr(cost, part) for cost in rounds) for part in ("interrupt", "bpf", "user")]
        wholes = [100 * cost.whole for cost in rounds if cost.whole is not None]
        print(
            f"  {name:22}"
            + "".join(f"{part:10.1f}" for part in [*parts, median])
            + f"{f'{totals[0]:.0f}-{totals[-1]:.0f}':>10}{median * hertz / 1e4:10.2f}"
            + f"{statistics.median(cost.mebibytes for cost in rounds):10.0f}"
            + (f"{statistics.median(wholes):10.1f}" if wholes else ""),
            flush=True,
        )


def interleave(
    tools: list[Profiler], script: str, hertz: int, interrupts: dict[str, float], settings: Settings
) -> dict[str, list[Cost]]:
    costs: dict[str, list[Cost]] = {tool.name: [] for tool in tools}
    for _ in range(settings.rounds):
        for tool in tools:
            interrupt = interrupts[tool.name if tool.is_perf else BARE.name]
            costs[tool.name].append(measure(tool, script, hertz, interrupt, settings))
    return costs


def in_loop(command: str) -> str:
    return f"while :; do {command}; done >/dev/null"


def measure_interrupts(tools: list[Profiler], settings: Settings) -> dict[str, float]:
    """A busy hypervisor takes as much as a profiler, and varies. So there are more rounds, each run with a control."""
    costs: dict[str, list[Cost]] = {tool.name: [] for tool in tools}
    for _ in range(3 * settings.rounds):
        for tool in tools:
            alone = watch_steady(None, replace(settings, seconds=1)).interrupt
            cost = watch_steady(tool, settings)
            costs[tool.name].append(replace(cost, interrupt=cost.interrupt - alone))
    print_table(f"25 frames, {FAST} Hz", FAST, costs)
    interrupts = {name: statistics.median(cost.interrupt for cost in rounds) for name, rounds in costs.items()}
    if WICK.name in costs:
        ours = statistics.median(cost.total for cost in costs[WICK.name])
        print(f"  wickd / bare timer: {ours / interrupts[BARE.name]:.2f}; target: at most 2")
    return interrupts


def compare_samples(settings: Settings) -> None:
    settings = replace(settings, seconds=settings.seconds / 2)
    soak_loads.prepare_build(settings.scratch)
    tools = [profilers.perf("perf, frame pointers", "-g"), DWARF, profilers.bpftrace(), WICK]
    interrupts = measure_interrupts([BARE, *tools], replace(settings, seconds=settings.seconds / 3))
    for name, command in workloads(settings).items():
        costs = interleave(tools, in_loop(command), FAST, interrupts, settings)
        print_table(f"{name}, {FAST} Hz", FAST, costs)
        ours, theirs = (
            statistics.median(cost.total for cost in costs[tool.name]) - interrupts[BARE.name] for tool in (WICK, DWARF)
        )
        print(f"  wickd / perf with DWARF, above the bare timer: {ours / theirs:.2f}; target: at most 0.2")
    print()


def compare_defaults(settings: Settings) -> None:
    soak_loads.prepare_build(settings.scratch)
    interrupts = measure_interrupts([BARE], replace(settings, seconds=3))
    settings = replace(settings, seconds=3 * settings.seconds)  # By default a minute, which is the daemon's window.
    tools = [WICK, profilers.wickd("no waits, no lines", waits_and_lines=False), *map(profilers.peer, settings.peers)]
    loads = workloads(settings)
    mix = "".join(f"({in_loop(command)}) & " for command in loads.values()) + "wait"
    for name, script in {"python3": in_loop(loads["python3"]), "All at once": mix}.items():
        print_table(f"{name}, {USUAL} Hz", USUAL, interleave(tools, script, USUAL, interrupts, settings))
    print("  targets: at most 0.5% of a core and 100 MiB, and half of the OpenTelemetry profiler's\n")
