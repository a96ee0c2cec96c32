"""Running a command and taking its CPU time."""

import resource
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Settings:
    build: Path
    scratch: Path
    seconds: float
    rounds: int
    tool_cpu: int
    workload_cpu: int

    @property
    def wick(self) -> str:
        return str(self.build / "bin" / "wick")


@dataclass
class Run:
    output: str
    cpu_seconds: float  # Of the command and all that it waited for.


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(command: list[str], settings: Settings, keep_output: bool = True) -> Run:
    before = children_cpu_seconds()
    result = subprocess.run(
        ["taskset", "-c", str(settings.tool_cpu), *command],
        stdout=subprocess.PIPE if keep_output else subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    if result.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{result.stderr}")
    return Run(result.stdout, children_cpu_seconds() - before)
