"""A cgroup of our own for a daemon to target, with limits for some programs in it. Controllers may be v1 or v2."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path("/sys/fs/cgroup")
IS_V2 = (ROOT / "cgroup.controllers").exists()
HIERARCHIES = {"": ROOT} if IS_V2 else {"": ROOT / "unified", "cpu": ROOT / "cpu", "memory": ROOT / "memory"}


def own_cgroup(controller: str) -> Path:
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    path = next(path for _, controllers, path in lines if controller in controllers.split(","))
    return HIERARCHIES[controller] / path.lstrip("/")


class Cgroups:
    def __init__(self) -> None:
        self.homes = {controller: own_cgroup(controller) for controller in HIERARCHIES}
        # A v2 cgroup that has processes cannot pass controllers on.
        parents = {"": ROOT} if IS_V2 else self.homes
        self.tops = {controller: parent / f"wick-bench-{os.getpid()}" for controller, parent in parents.items()}
        for top in self.tops.values():
            top.mkdir()
        if IS_V2:
            (self.target / "cgroup.subtree_control").write_text("+cpu +memory")

    @property
    def target(self) -> Path:
        return self.tops[""]

    @contextmanager
    def entered(self, name: str) -> Iterator[None]:
        """What this process starts meanwhile is born there."""
        for top in self.tops.values():
            (top / name).mkdir(exist_ok=True)
            (top / name / "cgroup.procs").write_text("0")
        try:
            yield
        finally:
            for home in self.homes.values():
                (home / "cgroup.procs").write_text("0")

    def limit_cpu(self, name: str, microseconds: int | None) -> None:
        """In each tenth of a second."""
        if IS_V2:
            (self.target / name / "cpu.max").write_text(str(microseconds or "max"))
        else:
            (self.tops["cpu"] / name / "cpu.cfs_quota_us").write_text(str(microseconds or -1))

    def favour(self, name: str, times: int) -> None:
        """Gives it so many times the usual share of the CPUs."""
        if IS_V2:
            (self.target / name / "cpu.weight").write_text(str(100 * times))
        else:
            (self.tops["cpu"] / name / "cpu.shares").write_text(str(1024 * times))

    def limit_memory(self, name: str, size: int) -> None:
        if IS_V2:
            (self.target / name / "memory.max").write_text(str(size))
            (self.target / name / "memory.swap.max").write_text("0")
        else:
            (self.tops["memory"] / name / "memory.limit_in_bytes").write_text(str(size))
            (self.tops["memory"] / name / "memory.swappiness").write_text("0")

    def remove(self) -> None:
        """Kills whatever is left in them."""
        (self.target / "cgroup.kill").write_text("1")
        for top in self.tops.values():
            for folder in [*filter(Path.is_dir, top.iterdir()), top]:
                for _ in range(100):
                    with suppress(OSError):
                        folder.rmdir()
                        break
                    time.sleep(0.05)
