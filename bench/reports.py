"""`wick top` over days of windows, beside `go tool pprof`. docs/reference/performance.md gives the method."""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import soak_loads
from runs import Load, Settings, load_environment, running_daemon

WINDOWS = 1440
BUDGET = 512 * 2**20  # The default disk budget for a day, on up to 16 CPUs.
DAYS = {"A quiet day, at a tenth of the disk budget": BUDGET // 10, "A day at the whole disk budget": BUDGET}
PEER_ROWS = 2_000_000  # pprof keeps every row in memory, so it gets only as many files as hold these.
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


def measure_once(command: list[str]) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command[:4])} failed")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def measure(name: str, command: list[str], rounds: int) -> Cost:
    """The round of median time, printed as a row."""
    cost = sorted((measure_once(command) for _ in range(rounds)), key=lambda cost: cost.seconds)[rounds // 2]
    print(f"{name:40}{cost.seconds:8.2f}{cost.cpu_seconds:8.2f}{cost.mebibytes:8.0f}", flush=True)
    return cost


def record(settings: Settings) -> Path:
    """Compilers, Python, SQLite, xz and shell tools together, at the daemon's default rate and threshold."""
    folder = settings.scratch / "load"
    folder.mkdir()
    soak_loads.prepare_build(folder)
    recording = settings.scratch / "recording.pb.gz"
    script = "".join(f"while :; do {load}; done & " for load in LOADS) + f"sleep {6 * settings.seconds}; kill 0"
    options = ["-F", "99", "--threshold", "10ms", "-o", str(recording)]
    environment = load_environment(folder)
    command = [settings.wick, "record", *options, "--", "setsid", "sh", "-c", script]
    ended = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if not recording.exists():
        sys.exit(f"wick record failed:\n{ended.stderr.decode()}")
    return recording


def make_day(settings: Settings, recording: Path, folder: Path, size: int) -> int:
    """The 24 hours up to now. Returns the number of rows."""
    folder.mkdir(parents=True)
    start = (int(time.time()) // 60 - WINDOWS) * 60
    words = [settings.build / "tests/windows/make_windows", recording, folder, start, WINDOWS, size // WINDOWS]
    return int(measure_once([str(word) for word in words]).output)


def link_ten_days(files: list[Path], folder: Path) -> None:
    folder.mkdir()
    for days in range(10):
        for file in files:
            date = datetime.strptime(file.name[:8], "%Y%m%d") - timedelta(days=days)
            (folder / f"{date:%Y%m%d}{file.name[8:]}").hardlink_to(file)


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


def compare_with_daemon(settings: Settings, day: Cost) -> None:
    with Load(["sleep", "infinity"], settings.scratch) as target:
        with running_daemon(settings, target.pid, keeps_store=True) as daemon:
            wick = [settings.wick, "--socket", str(daemon.socket)]
            asked = measure("wick top, the day from wickd", [*wick, "top", "--json", "--since", "2d"], 1)
            status = statistics.median(measure_once([*wick, "status"]).seconds for _ in range(51))
    if total_of(asked) != total_of(day):
        sys.exit(f"the daemon's total is {total_of(asked)}, and that of its files {total_of(day)}")
    print(f"wick status: {status * 1000:.1f} ms; target: under 30\n")


def compare_day(settings: Settings, folder: Path, rows: int) -> None:
    files = sorted(folder.iterdir())
    size = sum(file.stat().st_size for file in files)
    print(f"{len(files)} windows, {size / 2**20:.0f} MiB, {rows // len(files)} rows a window")
    print(f"{'':40}{'s':>8}{'CPU s':>8}{'MiB':>8}")
    top = [settings.wick, "top", "--json"]
    day = measure("wick top, the day; target: under 2 s", [*top, str(folder)], settings.rounds)

    link_ten_days(files, settings.scratch / "ten")
    ten = measure(f"wick top, ten days, {size * 10 / 1e9:.1f} GB", [*top, str(settings.scratch / "ten")], 1)
    if total_of(ten) != 10 * total_of(day):
        sys.exit(f"the total of ten days is {total_of(ten)}, and that of one {total_of(day)}")
    print(f"ten days / one: {ten.seconds / day.seconds:.1f}; target: 10 or less, and under 1 GB for over 2 GB")

    compare_with_peer(settings, files[: len(files) * PEER_ROWS // rows])
    compare_with_daemon(settings, day)


def compare_explain(settings: Settings) -> None:
    recording = record(settings)
    print(f"{'':40}{'s':>8}{'CPU s':>8}{'MiB':>8}")
    for title, size in DAYS.items():
        folder = settings.scratch / str(size)
        print(f"{title}: {make_day(settings, recording, folder, size) // WINDOWS} rows a window")
        options = ["--since", "1h", "--json", str(folder)]
        ours = measure("wick explain, an hour; target: 2 s", [settings.wick, "explain", *options], settings.rounds)
        top = measure("wick top, the same hour", [settings.wick, "top", *options], settings.rounds)
        print(f"explain / top: {ours.seconds / top.seconds:.1f}, {json.loads(ours.output)['all_findings']} findings")


def compare(settings: Settings) -> None:
    recording = record(settings)
    for title, size in DAYS.items():
        own = replace(settings, scratch=settings.scratch / "day")
        folder = own.scratch / "store" / "profiles"
        print(f"{title}: ", end="", flush=True)
        compare_day(own, folder, make_day(settings, recording, folder, size))
        shutil.rmtree(own.scratch)
