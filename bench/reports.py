"""`wick top` over a day of windows, beside `go tool pprof`. docs/reference/performance.md gives the method."""

import argparse
import calendar
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import soak_loads
from cgroups import Cgroups
from drill_stack import Shop
from runs import Daemon, Load, Settings, running_daemon
from servers import private_network

WINDOWS = 1440
PEER_FILES = 60  # pprof keeps every row in memory, and needs 6 GB for these.
PEER = ["go", "tool", "pprof", "-top", "-symbolize=none", "-unit=ns", "-nodecount=20"]

QUERY = "select count(distinct hex(value)) from generate_series(1, 200000)"
LOADS = [
    "make -B -s -j2",
    "clang++-19 -O2 -g -c unit0.cpp -o clang.out",
    f"{sys.executable} -m ast {argparse.__file__} | sort | uniq -c; sleep 0.2",
    f"sqlite3 :memory: '{QUERY}'; sleep 0.5",
    "tar -c -C /usr/include c++ | xz -0; sleep 2",
    "find /usr/include -name '*.h' | xargs grep -l static; sleep 1",
]


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    mebibytes: float
    output: str

    def show(self, name: str) -> None:
        print(f"{name:52}{self.seconds:8.2f}{self.cpu_seconds:8.2f}{self.mebibytes:8.0f}", flush=True)


def measure_once(command: list[str]) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command[:4])} failed")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def median_of(costs: list[Cost]) -> Cost:
    return sorted(costs, key=lambda cost: cost.seconds)[len(costs) // 2]


def measure(name: str, command: list[str], rounds: int) -> Cost:
    """The round of median time, printed as a row."""
    cost = median_of([measure_once(command) for _ in range(rounds)])
    cost.show(name)
    return cost


def print_heading(title: str) -> None:
    print(f"{title:52}{'s':>8}{'CPU s':>8}{'MiB':>8}")


def wait_for_windows(daemon: Daemon, name: str) -> None:
    """Until the daemon has summarized its first windows, which takes up to 12 minutes. Prints what that cost."""
    while (status := daemon.ask("status"))["storage"]["summary_bytes"] == 0:
        time.sleep(65 - time.time() % 60)
    own, all_of_it = status["storage"]["summary_seconds"], status["cpu_seconds"]["daemon"]
    print(
        f"{name}, {status['uptime_seconds']:.0f} s: summaries took {own:.2f} of the daemon's {all_of_it:.2f} CPU s,",
        f"and so add {own / (all_of_it - own):.1%}; target: 10% or less",
        flush=True,
    )


def record_shop(settings: Settings) -> Path:
    with ExitStack() as stack:
        stack.enter_context(private_network())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))  # On a disk.
        stack.callback((cgroups := Cgroups()).remove)
        stack.callback((shop := Shop(settings, folder, cgroups)).close)
        shop.open()
        with running_daemon(settings, cgroups.target, sampling={}, is_pinned=False) as daemon:
            wait_for_windows(daemon, "The shop")
    return settings.scratch / "store" / "profiles"


def record_builds(settings: Settings) -> Path:
    folder = settings.scratch / "load"
    folder.mkdir()
    soak_loads.prepare_build(folder)
    script = "read line; " + "".join(f"while :; do {load}; done & " for load in LOADS) + "wait"
    with Load(["sh", "-c", script], folder, stdout=subprocess.DEVNULL) as load:
        with running_daemon(settings, load.pid, sampling={}, is_pinned=False) as daemon:
            load.go()
            wait_for_windows(daemon, "Builds")
    return settings.scratch / "store" / "profiles"


def files_of(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.pb.gz"))


def size_of(files: Iterable[Path]) -> int:
    return sum(file.stat().st_size for file in files)


def span_of(files: list[Path]) -> tuple[int, int]:
    """In Unix seconds."""
    first, last = (calendar.timegm(time.strptime(file.name[:15], "%Y%m%dT%H%M%S")) for file in (files[0], files[-1]))
    return first, last + round(float(files[-1].name.split("-")[1].partition("s")[0]))


def link_files(files: list[Path], folder: Path) -> None:
    folder.mkdir(parents=True)
    for file in files:
        try:
            (folder / file.name).hardlink_to(file)
        except OSError:
            shutil.copy(file, folder)


def use_as_month(settings: Settings, folder: Path) -> None:
    link_files(files_of(folder) or sys.exit(f"{folder} has no profiles"), settings.scratch / "month")


def month(settings: Settings) -> Path:
    """30 days at the whole disk budget, made from a shop that always runs and builds for part of each day."""
    folder = settings.scratch / "month"
    if not folder.exists():
        recordings = [record_shop(settings.apart()), record_builds(settings.apart())]
        words = [settings.build / "tests/windows/make_windows", folder, 30, *recordings]
        for name, counts in json.loads(measure_once([str(word) for word in words]).output).items():
            print(f"{name}:", ", ".join(f"{count:,} {key.replace('_', ' ')}" for key, count in counts.items()))
    return folder


def total_of(cost: Cost) -> int:
    return int(json.loads(cost.output)["total"])


def compare_with_peer(settings: Settings, files: list[Path]) -> None:
    names = [str(file) for file in files]
    measure_once([*PEER, names[0]])  # Go compiles its tools at their first use.
    ours = measure(f"wick top, {len(files)} files", [settings.wick, "top", "--json", *names], settings.rounds)
    peer = measure(f"go tool pprof -top, {len(files)} files", [*PEER, *names], 1)
    if re.findall(r"of (\d+)ns total", peer.output) != [str(total_of(ours))]:
        sys.exit(f"wick's total is {total_of(ours)}, and pprof prints:\n{peer.output}")
    print(f"pprof / wick: {peer.seconds / ours.seconds:.1f}; target: 5 or more")


def compare_with_daemon(settings: Settings, files: list[Path]) -> None:
    folder = settings.scratch / "store" / "profiles"
    link_files(files, folder)
    top = ["top", "--json", "--since", f"@{span_of(files)[0]}"]
    day = measure("wick top, the day's files", [settings.wick, *top, str(folder)], settings.rounds)
    with Load(["sleep", "infinity"], settings.scratch) as target:
        with running_daemon(settings, target.pid, keeps_store=True) as daemon:
            wick = [settings.wick, "--socket", str(daemon.socket)]
            asked = measure("wick top, the day from wickd", [*wick, *top], 1)
            status = statistics.median(measure_once([*wick, "status"]).seconds for _ in range(51))
    if total_of(asked) != total_of(day):
        sys.exit(f"the daemon's total is {total_of(asked)}, and that of its files {total_of(day)}")
    print(f"wick status: {status * 1000:.1f} ms; target: under 30\n")


def compare_explain(settings: Settings) -> None:
    folder = month(settings)
    day = files_of(folder)[-WINDOWS:]
    hour = max((list(files) for _, files in groupby(day, lambda file: file.name[:11])), key=size_of)
    since, until = span_of(hour)
    options = ["--since", f"@{since}", "--until", f"@{until}", "--json", str(folder)]
    print_heading(f"The day's largest hour, {size_of(hour) / 2**20:.0f} MiB")
    ours = measure("wick explain; target: 2 s", [settings.wick, "explain", *options], settings.rounds)
    top = measure("wick top", [settings.wick, "top", *options], settings.rounds)
    print(f"explain / top: {ours.seconds / top.seconds:.1f}, {json.loads(ours.output)['all_findings']} findings\n")


def compare(settings: Settings) -> None:
    day = files_of(month(settings))[-WINDOWS:]
    print_heading(f"A day without summaries, {size_of(day) / 2**20:.0f} MiB")
    compare_with_peer(settings, day[-PEER_FILES:])
    compare_with_daemon(settings.apart(), day)
