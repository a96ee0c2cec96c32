"""How much off-CPU profiling slows a loop that does nothing but switch. See docs/reference/performance.md."""

import ctypes
import os
import signal
import statistics
import struct
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

import meter
from runs import Daemon, Settings, running_daemon, workload_program

ROUNDS_OF_SWITCHES = 4_000
RUNS = 15
REPEATS = 3  # For each round: the loop is short, and noisier than the other benchmarks.
BPF_PROG_LOAD, BPF_RAW_TRACEPOINT_OPEN, RAW_TRACEPOINT, RETURN_ZERO = 5, 17, 17, (0xB7, 0x95)
SETTLE_SECONDS = 1  # For a profiler to attach, and to name the first stacks.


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


@contextmanager
def running_empty_hooks() -> Iterator[None]:
    """A program that only returns, at each of the three places where wickd has one."""
    code, licence = ctypes.create_string_buffer(struct.pack("2Q", RETURN_ZERO[0], RETURN_ZERO[1])), ctypes.c_char_p(
        b"GPL"
    )
    address = ctypes.cast(licence, ctypes.c_void_p).value
    handles = [meter.bpf(BPF_PROG_LOAD, struct.pack("IIQQ", RAW_TRACEPOINT, 2, ctypes.addressof(code), address))]
    for hook in (b"sched_switch", b"sched_waking", b"sched_exit_tp"):
        name = ctypes.create_string_buffer(hook)
        with suppress(FileNotFoundError):  # The last is in Linux 6.16 and later.
            handles.append(meter.bpf(BPF_RAW_TRACEPOINT_OPEN, struct.pack("QI", ctypes.addressof(name), handles[0])))
    try:
        yield
    finally:
        for handle in handles:
            os.close(handle)


def switch_nanoseconds(workload: subprocess.Popen[str]) -> int:
    """The fastest of several runs, since other work on a shared core slows some by far more than a profiler does."""
    assert workload.stdin is not None and workload.stdout is not None
    times = []
    for _ in range(RUNS):
        print(file=workload.stdin, flush=True)
        times.append(next(int(line.split()[1]) for line in workload.stdout if line.startswith("switch_ns")))
    return min(times)


def hook_seconds(profiler: object) -> float:
    """What wickd's budget believes that its hooks have cost."""
    if not isinstance(profiler, Daemon):
        return 0
    parts = profiler.ask("status")["bpf_seconds"]
    return float(parts["switches"] + parts["waits"])


def compare(settings: Settings) -> None:
    program = workload_program(settings, "take_turns")
    command = ["taskset", "-c", str(settings.workload_cpu), program, "switch", str(ROUNDS_OF_SWITCHES)]
    times: dict[str, list[int]] = {"offcputime": [], "empty hooks": [], "alone": [], "wickd": []}
    believed = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as workload:
        profilers: dict[str, Callable[[], AbstractContextManager[object]]] = {
            "offcputime": lambda: running_offcputime(workload.pid),
            "empty hooks": running_empty_hooks,
            "alone": nullcontext,
            "wickd": lambda: running_daemon(settings, workload.pid),
        }
        assert workload.stdout is not None
        next(line for line in workload.stdout if line.startswith("switch_ns"))  # It runs once by itself.
        for _ in range(settings.rounds * REPEATS):
            for name, profiling in profilers.items():
                with profiling() as running:
                    switch_nanoseconds(workload)
                    time.sleep(SETTLE_SECONDS)
                    before = hook_seconds(running)
                    times[name].append(switch_nanoseconds(workload))
                    if name == "wickd":
                        believed.append((hook_seconds(running) - before) * 1e9 / (RUNS * 2 * ROUNDS_OF_SWITCHES))
        workload.communicate()

    print("Two threads that wake each other through pipes, on one CPU")
    print(f"{'':14}{'ns a switch':>12}{'range':>14}{'slowdown':>10}")
    for profiler, rounds in times.items():
        slowdown = statistics.median(ours / alone for ours, alone in zip(rounds, times["alone"]))
        print(f"{profiler:14}{statistics.median(rounds):12.0f}{f'{min(rounds)}-{max(rounds)}':>14}{slowdown:10.2f}")
    print("target for wickd: at most 1.15")
    added = statistics.median(ours - alone for ours, alone in zip(times["wickd"], times["alone"]))
    print(f"wickd adds {added:.0f} ns to a switch, and counts {statistics.median(believed):.0f} against its budget\n")
