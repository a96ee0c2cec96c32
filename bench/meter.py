"""What a running profiler has cost, read from /proc without asking it."""

import ctypes
import os
import platform
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from soak_meter import entries, read

BPF_ENABLE_STATS = 32


def bpf(command: int, attributes: bytes) -> int:
    number = {"x86_64": 321, "aarch64": 280}[platform.machine()]
    result = int(ctypes.CDLL(None, use_errno=True).syscall(number, command, attributes, len(attributes)))
    if result < 0:
        raise OSError(ctypes.get_errno(), f"bpf({command}) failed")
    return result


@contextmanager
def timing_bpf() -> Iterator[None]:
    """The kernel adds up each program's time meanwhile, which costs two readings of the clock a run."""
    handle = bpf(BPF_ENABLE_STATS, struct.pack("I", 0))
    try:
        yield
    finally:
        os.close(handle)


@dataclass
class Spent:
    user_seconds: float = 0  # The CPU time of its processes, in either mode.
    bpf_seconds: float = 0
    mebibytes: float = 0


def family(pid: int) -> list[Path]:
    process = Path(f"/proc/{pid}")
    children = [int(child) for task in entries(process / "task") for child in read(task / "children").split()]
    return [process, *(member for child in children for member in family(child))]


def number_after(key: str, text: str) -> int:
    found = re.search(rf"^{key}:\s+(\d+)", text, re.MULTILINE)
    return int(found[1]) if found else 0


def cpu_seconds(process: Path) -> float:
    """With its threads and children that have ended."""
    clock, time = ctypes.c_int(), (ctypes.c_long * 2)()
    libc = ctypes.CDLL(None)
    if libc.clock_getcpuclockid(int(process.name), ctypes.byref(clock)) != 0 or libc.clock_gettime(clock, time) != 0:
        return 0
    reaped = read(process / "stat").rpartition(")")[2].split()[13:15]
    return float(time[0] + time[1] / 1e9 + sum(map(int, reaped)) / os.sysconf("SC_CLK_TCK"))


def resident_bytes(process: Path) -> int:
    """Pages shared with others count in proportion. Mapped BPF maps are left to be counted as maps."""
    parts = re.split(r"^(?=[0-9a-f]+-[0-9a-f]+ )", read(process / "smaps"), flags=re.MULTILINE)
    return sum(
        1024 * number_after("Size" if "[perf_event]" in part else "Pss", part)
        for part in parts
        if "anon_inode:bpf-map" not in part
    )


def measure(pid: int) -> Spent:
    processes = family(pid)
    infos = [read(info) for process in processes for info in entries(process / "fdinfo")]
    objects = {
        found[0]: info
        for info in infos
        if (found := re.search(r"^(map|prog)_id:.*", info, re.MULTILINE)) and "memlock:" in info
    }
    memory = sum(map(resident_bytes, processes)) + sum(number_after("memlock", info) for info in objects.values())
    in_bpf = sum(number_after("run_time_ns", info) for info in objects.values())
    return Spent(sum(map(cpu_seconds, processes)), in_bpf / 1e9, memory / 2**20)
