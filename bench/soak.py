"""Runs wickd beside heavy loads, and checks its memory. See docs/reference/performance.md."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import soak_loads
from runs import Daemon, Settings, daemon_command
from soak_meter import MIB, Meter, Reading

DEFAULT_BUDGET_MIB = 256
INTERVAL_SECONDS = 0.02
LINES = 20
# Caches fill, and a file stays known for two minutes after its last sample.
WARM_UP_SECONDS = 300
EXPECTED_MODULES = ("cc1plus", "libLLVM", "node")


@contextmanager
def running_daemon(arguments: argparse.Namespace, settings: Settings) -> Iterator[subprocess.Popen[bytes]]:
    config: dict[str, object] = {}
    if arguments.fixed_rate is not None:
        config["sampling"] = {"adaptive": False, "frequency": arguments.fixed_rate}
    if arguments.memory != DEFAULT_BUDGET_MIB:
        config["budget"] = {"memory": f"{arguments.memory}MiB"}
    log = settings.scratch / "log"
    command = daemon_command(settings, os.getpid(), config)
    with log.open("w") as errors, subprocess.Popen(command, stderr=errors) as daemon:
        try:
            while "is sampling" not in log.read_text():
                if daemon.poll() is not None:
                    sys.exit("wickd did not start")
                time.sleep(0.1)
            yield daemon
        finally:
            daemon.terminate()
            daemon.wait()
            print("\nThe end of wickd's log:", *log.read_text().splitlines()[-10:], sep="\n  ")


def describe(readings: list[Reading]) -> str:
    peak = max(readings, key=lambda reading: reading.total)
    median = statistics.median(reading.total for reading in readings)
    sizes = "".join(f"{size / MIB:9.1f}" for size in (median, peak.total, peak.daemon, peak.workers, peak.bpf))
    return f"{readings[-1].time:8.0f}{sizes}{max(reading.descriptors for reading in readings):13}"


def watch(daemon: subprocess.Popen[bytes], seconds: float, each_line: Callable[[], str]) -> list[Reading]:
    meter = Meter(daemon.pid)
    print(f"{'seconds':>8}{'median':>9}{'peak':>9}{'daemon':>9}{'workers':>9}{'BPF':>9}{'descriptors':>13}{'Hz':>6}")
    readings: list[Reading] = []
    start = time.monotonic()
    for line in range(1, LINES + 1):
        first = len(readings)
        while len(readings) == first or readings[-1].time < seconds * line / LINES:
            if daemon.poll() is not None:
                sys.exit(f"wickd ended with status {daemon.returncode}")
            readings.append(meter.measure(time.monotonic() - start))
            time.sleep(INTERVAL_SECONDS)
        print(describe(readings[first:]) + each_line(), flush=True)
    return readings


def growth_faults(readings: list[Reading]) -> list[str]:
    """Compares the medians of the first and the last third of the time after the warm-up."""
    warm = [reading for reading in readings if reading.time >= WARM_UP_SECONDS]
    if readings[-1].time < 2 * WARM_UP_SECONDS:
        print(f"growth is not judged in less than {2 * WARM_UP_SECONDS // 60} minutes")
        return []
    third = len(warm) // 3
    faults = []
    for name, values, slack in (
        ("MiB in all", [reading.total / MIB for reading in warm], 8),
        ("MiB in the daemon", [reading.daemon / MIB for reading in warm], 4),
        ("descriptors", [float(reading.descriptors) for reading in warm], 100),
    ):
        early, late = statistics.median(values[:third]), statistics.median(values[-third:])
        print(f"{name}: {early:.0f} after the warm-up, {late:.0f} at the end")
        if late > early * 1.05 + slack:
            faults.append(f"{name} grew from {early:.0f} to {late:.0f}")
    return faults


def profile_faults(client: Daemon, is_adaptive: bool) -> list[str]:
    """A daemon that records nothing would keep any budget."""
    status = client.ask("status")
    for field in ("samples", "broken_stacks", "lost", "files", "worker_restarts", "cpu_seconds"):
        print(f"{field}: {status[field]}")
    print(f"memory: {status['features']['memory']}")
    rows = client.ask("top", "--by", "module", "--metric", "wall", "-n", "0", "--since", "1h")["rows"]
    modules = [row["name"] for row in rows]
    faults = [f"the profile lacks {name}" for name in EXPECTED_MODULES if not any(name in each for each in modules)]
    binaries = sum("binary" in module for module in modules)
    print(f"distinct binaries in the profile: {binaries} of {soak_loads.BINARIES}")
    expected = soak_loads.BINARIES * (0.25 if is_adaptive else 0.9)  # At a low rate most runs go unsampled.
    if binaries < (expected if status["uptime_seconds"] > WARM_UP_SECONDS else 1):
        faults.append(f"the profile has only {binaries} of the binaries")
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("minutes", type=float, nargs="?", default=20, help="default: %(default)s")
    parser.add_argument("--fixed-rate", type=int, metavar="HZ", help="sample at this rate, whatever it costs")
    parser.add_argument("--memory", type=int, metavar="MIB", default=DEFAULT_BUDGET_MIB, help="default: %(default)s")
    arguments = parser.parse_args()
    if not arguments.minutes > 0:
        parser.error("the minutes must be positive")

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        soak_loads.prepare(scratch / "loads")
        cpu = min(os.sched_getaffinity(0))
        settings = Settings(arguments.build, scratch, arguments.minutes * 60, 1, cpu, cpu, [])
        client = Daemon(settings, scratch / "control.sock")
        with running_daemon(arguments, settings) as daemon:
            with soak_loads.running_loads(scratch / "loads") as loads:

                def each_line() -> str:
                    soak_loads.check(loads)
                    return f"{client.ask('status')['frequency']:6.0f}"

                print("MiB, measured from outside; the daemon, the workers and BPF are as at the peak")
                readings = watch(daemon, settings.seconds, each_line)
            peak = max(reading.total for reading in readings) / MIB
            print(f"\npeak: {peak:.1f} MiB of {arguments.memory}, in {len(readings)} readings")
            faults = [f"memory reached {peak:.1f} MiB"] if peak > arguments.memory else []
            faults += growth_faults(readings) + profile_faults(client, arguments.fixed_rate is None)
    if faults:
        sys.exit("the soak failed: " + "; ".join(faults))
    print("the soak passed")


if __name__ == "__main__":
    main()
