"""How much off-CPU profiling slows a loop that does nothing but switch. docs/performance.md gives the method."""

import signal
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from runs import Settings, running_daemon, workload_program

ROUNDS_OF_SWITCHES = 30_000
REPEATS = 5  # For each round: the loop is short, and noisier than the other benchmarks.
SETTLE_SECONDS = 1.5  # For a profiler to attach, and to finish starting.


@contextmanager
def running_offcputime(pid: int) -> Iterator[None]:
    command = ["offcputime", "--pid", str(pid)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as peer:
        try:
            yield
            if peer.poll() is not None:
                raise SystemExit("offcputime did not start")
        finally:
            peer.send_signal(signal.SIGINT)


def switch_nanoseconds(profiler: str, settings: Settings) -> int:
    # The shell holds the workload back until the profiler has its pid.
    held = ["sh", "-c", 'read go && exec "$@"', "sh", workload_program(settings, "take_turns")]
    command = ["taskset", "-c", str(settings.workload_cpu), *held, "switch", str(ROUNDS_OF_SWITCHES)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as workload:
        profiling: AbstractContextManager[object] = nullcontext()
        if profiler == "wickd":
            profiling = running_daemon(settings, workload.pid)
        elif profiler == "offcputime":
            profiling = running_offcputime(workload.pid)
        with profiling:
            time.sleep(0 if profiler == "alone" else SETTLE_SECONDS)
            report = workload.communicate("\n")[0].split()
    return int(report[report.index("switch_ns") + 1])


def compare(settings: Settings) -> None:
    times: dict[str, list[int]] = {"offcputime": [], "alone": [], "wickd": []}
    for _ in range(settings.rounds * REPEATS):
        for profiler, rounds in times.items():
            rounds.append(switch_nanoseconds(profiler, settings))

    print("Two threads that wake each other through pipes, on one CPU")
    print(f"{'':14}{'ns a switch':>12}{'range':>14}{'slowdown':>10}")
    for profiler, rounds in times.items():
        slowdown = statistics.median(ours / alone for ours, alone in zip(rounds, times["alone"]))
        print(f"{profiler:14}{statistics.median(rounds):12.0f}{f'{min(rounds)}-{max(rounds)}':>14}{slowdown:10.2f}")
    print("target for wickd: at most 1.25\n")
