"""The daemon's start, its bytes, and how its cost grows with the load. See docs/reference/performance.md."""

import json
import statistics
import time

import meter
import overhead
from runs import Load, Settings, run, running_daemon, started, workload_program


def milliseconds_to_sample(settings: Settings) -> float:
    with Load(["sleep", "60"], settings.scratch) as target:
        began = time.perf_counter()
        with running_daemon(settings, target.pid):
            return 1000 * (time.perf_counter() - began)


def bytes_a_sample(settings: Settings) -> float:
    with started(overhead.in_loop(overhead.workloads(settings)["xz"]), settings) as shell:
        with running_daemon(settings, shell.pid, {}) as daemon:
            shell.go()
            while not (stored := daemon.ask("list")["profiles"]) or stored[-1]["duration_ns"] < 59e9:
                time.sleep(1)
    file = settings.scratch / "store/profiles" / stored[-1]["name"]
    samples = json.loads(run([settings.wick, "top", "--json", "--metric", "samples", str(file)], settings).output)
    return float(stored[-1]["bytes"] / samples["total"])


def percent_of_core(script: str, settings: Settings) -> float:
    """The daemon's and BPF's time at 999 Hz, with one rotation."""
    with meter.timing_bpf(), started(script, settings) as shell:
        with running_daemon(settings, shell.pid, {"frequency": 999, "adaptive": False}) as daemon:
            shell.go()
            time.sleep(5)  # For the load to start.
            daemon.ask("rotate")
            pid = daemon.ask("status")["pid"]
            before = meter.measure(pid)
            time.sleep(settings.seconds / 4)
            daemon.ask("rotate")
            after = meter.measure(pid)
    spent = after.user_seconds + after.bpf_seconds - before.user_seconds - before.bpf_seconds
    return 100 * spent / (settings.seconds / 4)


def compare(settings: Settings) -> None:
    starts = sorted(milliseconds_to_sample(settings) for _ in range(3 * settings.rounds))
    print(
        f"To first sample: {statistics.median(starts):.0f} ms ({starts[0]:.0f}-{starts[-1]:.0f}); target: under 300"
    )
    print(f"On disk, for a minute of xz: {bytes_a_sample(settings):.1f} bytes a sample; target: at most 8")
    waits, stacks = workload_program(settings, "waits"), workload_program(settings, "many_stacks")
    cases = {
        "200 and 2,000 processes": [f"for i in $(seq {count}); do sleep 600 & done; wait" for count in (200, 2000)],
        "1,000 and 10,000 threads": [f"{waits} pool {count}" for count in (1000, 10_000)],
        "256 and 4,096 stacks": [f"{stacks} 600000 {bits}" for bits in (8, 12)],
    }
    print(f"{'% of a core':28}{'few':>8}{'many':>8}{'ratio':>8}")
    for name, scripts in cases.items():
        few, many = (percent_of_core(script, settings) for script in scripts)
        print(f"{name:28}{few:8.2f}{many:8.2f}{many / few:8.1f}", flush=True)
    print("target: at most 10\n")
