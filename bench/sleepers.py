"""What threads that never wake cost the daemon. docs/performance.md gives the method."""

import subprocess
import time

from runs import Settings, running_daemon, workload_program

WINDOW_SECONDS = 60  # The default.


def measure(threads: int, settings: Settings) -> str:
    command = [workload_program(settings, "waits"), "pool", str(threads)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as pool:
        try:
            assert pool.stdout is not None
            pool.stdout.readline()
            with running_daemon(settings, pool.pid) as daemon:
                daemon.ask("rotate")  # Reads each stack, once.
                first = daemon.ask("status")["cpu_seconds"]
                time.sleep(WINDOW_SECONDS)  # So one rotation falls in.
                status = daemon.ask("status")
        finally:
            pool.kill()
    steady = sum(status["cpu_seconds"].values()) - sum(first.values())
    mebibytes = sum(status["memory_bytes"].values()) / 2**20
    return f"{threads:8}{sum(first.values()):12.2f}{steady / WINDOW_SECONDS * 100:14.3f}{mebibytes:8.0f}"


def compare(settings: Settings) -> None:
    print("The daemon's cost for sleeping threads, with the default configuration")
    print(f"{'threads':>8}{'start, s':>12}{'% of a core':>14}{'MiB':>8}")
    for threads in (1, 10_000):
        print(measure(threads, settings))
    print("target for 10,000: under 0.2% of a core\n")
