"""What threads that never wake cost the daemon. docs/reference/performance.md gives the method."""

import time

from runs import Load, Settings, running_daemon, workload_program

WINDOW_SECONDS = 60  # The default.


def measure(threads: int, settings: Settings) -> str:
    with Load([workload_program(settings, "waits"), "pool", str(threads)], settings.scratch) as pool:
        pool.output.readline()
        with running_daemon(settings, pool.pid) as daemon:
            daemon.ask("rotate")  # Reads each stack, once.
            first = daemon.ask("status")["cpu_seconds"]
            time.sleep(WINDOW_SECONDS)  # So one rotation falls in.
            status = daemon.ask("status")
    percent = {part: 100 * (seconds - first[part]) / WINDOW_SECONDS for part, seconds in status["cpu_seconds"].items()}
    mebibytes = sum(status["memory_bytes"].values()) / 2**20
    return f"{threads:8}{sum(first.values()):12.2f}{percent['daemon']:12.3f}{percent['bpf']:12.3f}{mebibytes:8.0f}"


def compare(settings: Settings) -> None:
    print("The daemon's cost for sleeping threads, with the default configuration")
    print(f"{'threads':>8}{'start, s':>12}{'daemon, %':>12}{'BPF, %':>12}{'MiB':>8}")
    for threads in (1, 10_000):
        print(measure(threads, settings))
    print("targets, in % of a core: under 0.1 for the daemon with one, and under 0.2 in all with 10,000\n")
