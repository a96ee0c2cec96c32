"""Measures a daemon's memory and descriptors from /proc, without asking it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

PAGE = os.sysconf("SC_PAGE_SIZE")
MIB = 2**20


@dataclass
class Reading:
    time: float
    daemon: int  # Resident bytes. The BPF maps that it has mapped are in here and in `bpf`.
    workers: int
    bpf: int
    descriptors: int

    @property
    def total(self) -> int:
        return self.daemon + self.workers + self.bpf


def read(path: Path) -> str:
    """Empty once the process or the descriptor has gone."""
    try:
        return path.read_text()
    except OSError:
        return ""


def entries(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in os.listdir(folder)]
    except OSError:
        return []


def resident_bytes(process: Path) -> int:
    fields = read(process / "statm").split()
    return int(fields[1]) * PAGE if fields else 0


class Meter:
    def __init__(self, pid: int) -> None:
        self.daemon = Path(f"/proc/{pid}")
        infos = entries(self.daemon / "fdinfo")
        self.bpf_objects = [info for info in infos if re.search(r"^(map|prog)_type:", read(info), re.MULTILINE)]
        self.next_count = 0.0
        self.bpf = 0
        self.descriptors = 0

    def workers(self) -> list[Path]:
        """The daemon's other children share its memory."""
        pids = [pid for task in entries(self.daemon / "task") for pid in read(task / "children").split()]
        return [Path("/proc", pid) for pid in pids if read(Path("/proc", pid, "comm")) == "wick-worker\n"]

    def measure(self, now: float) -> Reading:
        workers = self.workers()
        if now >= self.next_count:  # These take longer, and change slowly.
            self.next_count = now + 1
            infos = "".join(read(info) for info in self.bpf_objects)
            self.bpf = sum(int(size) for size in re.findall(r"memlock:\s*(\d+)", infos))
            self.descriptors = sum(len(entries(process / "fd")) for process in [self.daemon, *workers])
        in_workers = sum(resident_bytes(worker) for worker in workers)
        return Reading(now, resident_bytes(self.daemon), in_workers, self.bpf, self.descriptors)
