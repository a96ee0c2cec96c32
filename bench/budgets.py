"""How well budgets are kept, and how true totals stay. docs/reference/performance.md gives the method."""

import os
import signal
import statistics
import time

from runs import Daemon, Settings, running_daemon, started, workload_program

WINDOW_SECONDS = 3
CPU_BUDGET = {"cpu": f"{3 / os.sysconf('SC_NPROCESSORS_ONLN')}%", "disk_per_day": "1TB"}  # 3% of one core.
CASES = {
    "a million stacks, 10 kB/s": ("stacks", 4000, {"cpu": "100%", "disk_per_day": "864MB"}),
    "a million stacks, 3% CPU": ("stacks", 4000, CPU_BUDGET),
    "a storm of switches, 3% CPU": ("storm", 999, CPU_BUDGET),
}


def reported(output: str) -> dict[str, int]:
    return {name: int(value) for name, value in map(str.split, output.splitlines())}


def total(daemon: Daemon, *options: str) -> int:
    return int(daemon.ask("top", "--since", "1h", *options)["total"])


def under_load(kind: str, frequency: int, budget: dict[str, str], settings: Settings) -> str:
    """The costs are those after two windows, in which the controller settles."""
    seconds = 2 * WINDOW_SECONDS + max(round(settings.seconds), 3 * WINDOW_SECONDS)
    command = f"{workload_program(settings, 'seventy_thirty')} {kind} {seconds}"
    with started(f"exec taskset -c {settings.workload_cpu},{settings.tool_cpu} {command}", settings) as load:
        with running_daemon(settings, load.pid, {"frequency": frequency}, budget, f"{WINDOW_SECONDS}s") as daemon:
            load.go()
            time.sleep(2 * WINDOW_SECONDS)
            since, before = time.time_ns(), daemon.ask("status")
            time.sleep(seconds - 2 * WINDOW_SECONDS - 0.5)
            until, after = time.time_ns(), daemon.ask("status")
            truth = reported(load.output.read())
            stored = daemon.ask("list")["profiles"]
            cpu, major = total(daemon), total(daemon, "--focus", "^major$")
            wall = total(daemon, "--metric", "wall", "--label", "thread=server") if kind == "storm" else 0
    cores = (sum(after["cpu_seconds"].values()) - sum(before["cpu_seconds"].values())) * 1e9 / (until - since)
    files = [one for one in stored if since <= one["start_ns"] <= until - one["duration_ns"]]
    daily = sum(one["bytes"] for one in files) / sum(one["duration_ns"] for one in files) * 86_400e9
    ratios = [cores / after["budget"]["cores"], daily / after["budget"]["disk_bytes_per_day"]]
    ratios += [cpu / truth["cpu"], major / truth["major"]] + ([wall / truth["server"]] if wall else [])
    return f"{after['frequency']:6}" + "".join(f"{ratio:8.2f}" for ratio in ratios)


def short_lived(settings: Settings) -> float:
    with started(f"exec {workload_program(settings, 'short_lived')} 900", settings) as load:
        with running_daemon(settings, load.pid) as daemon:
            load.go()
            truth = reported(load.output.read())["cpu"]
            return total(daemon) / truth


def seconds_lost_at_a_kill(after: float, settings: Settings) -> float:
    with started(f"exec {workload_program(settings, 'split')} 100000", settings) as load:
        with running_daemon(settings, load.pid) as daemon:
            pid = daemon.ask("status")["pid"]
            load.go()
            time.sleep(after)
            os.kill(pid, signal.SIGKILL)
        with running_daemon(settings, os.getpid(), keeps_store=True) as daemon:
            return after - total(daemon, "--metric", "wall", "--comm", "split") / 1e9


def compare(settings: Settings) -> None:
    print(f"{'Budgets':30}{'Hz':>6}{'CPU':>8}{'disk':>8}{'total':>8}{'part':>8}{'waits':>8}")
    for name, case in CASES.items():
        print(f"{name:30}{under_load(*case, settings)}", flush=True)
    print("targets: 0.5 to 1.1 of the budget that limits; the workload's own clocks within 3%, and waits within 15%")
    ratio = statistics.median(short_lived(settings) for _ in range(settings.rounds))
    print(f"Processes of 5 ms at 99 Hz, over their own clocks: {ratio:.3f}; target: within 5%")
    lost = max(seconds_lost_at_a_kill(2 + i / 5, settings) for i in range(5))
    print(f"The most that five kills lost: {lost:.2f} s; target: under 2\n")
