"""Running commands, workloads and the daemon."""

import argparse
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

WORKLOAD_GROUP = 54321  # For bpftrace, which cannot follow descendants.

Target = int | list[int] | Path  # Processes, or a cgroup.


@dataclass
class Settings:
    build: Path
    scratch: Path
    seconds: float
    rounds: int
    tool_cpu: int
    workload_cpu: int
    peers: list[str]
    java: Path = Path("java")
    node: Path = Path("node")

    @property
    def wick(self) -> str:
        return str(self.build / "bin" / "wick")

    def apart(self) -> "Settings":
        """With a scratch folder of its own, for a profiler that runs beside another."""
        return replace(self, scratch=Path(tempfile.mkdtemp(dir=self.scratch)))


@dataclass
class Run:
    output: str
    cpu_seconds: float  # Of the command and all that it waited for.


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(command: list[str], settings: Settings) -> Run:
    before = children_cpu_seconds()
    result = subprocess.run(["taskset", "-c", str(settings.tool_cpu), *command], capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{result.stderr}")
    return Run(result.stdout, children_cpu_seconds() - before)


def program(name: str) -> Path:
    if not (found := shutil.which(name)):
        raise argparse.ArgumentTypeError(f"{name} is not a program")
    return Path(found).resolve()


def workload_program(settings: Settings, name: str) -> str:
    return str(settings.build / "tests" / "programs" / name)


def load_environment(folder: Path) -> dict[str, str]:
    return {**os.environ, "CCACHE_DISABLE": "1", "TMPDIR": str(folder)}


class Load(subprocess.Popen[str]):
    """A workload in a session of its own, all of which is killed at the end of a `with`."""

    def __init__(self, command: list[str], folder: Path, **options: Any) -> None:
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": load_environment(folder), **options}
        super().__init__(command, cwd=folder, text=True, bufsize=1, start_new_session=True, **options)

    def __exit__(self, *error: Any) -> None:
        os.killpg(self.pid, signal.SIGKILL)
        super().__exit__(*error)

    def go(self, lines: int = 1) -> None:
        assert self.stdin is not None
        self.stdin.write("\n" * lines)

    @property
    def output(self) -> IO[str]:
        assert self.stdout is not None
        return self.stdout


def started(script: str, settings: Settings) -> Load:
    """It waits for go(), so that a profiler can attach first."""
    command = ["taskset", "-c", str(settings.workload_cpu), "sh", "-c", f"read line; {script}"]
    return Load(command, settings.scratch, group=WORKLOAD_GROUP)


@dataclass
class Daemon:
    settings: Settings
    socket: Path

    def ask(self, *command: str) -> Any:
        words = [self.settings.wick, "--socket", str(self.socket), *command, "--json"]
        return json.loads(run(words, self.settings).output)

    def reload(self, section: str, keys: Mapping[str, object]) -> None:
        config = self.settings.scratch / "wickd.yaml"
        config.write_text(json.dumps({**json.loads(config.read_text()), section: keys}))
        self.ask("reload")


def daemon_command(
    settings: Settings, target: Target, more: Mapping[str, object], rotate: str = "60s", keeps_store: bool = False
) -> list[str]:
    """For a wickd with only that target, and `more` sections in its configuration."""
    if isinstance(target, Path):
        targets: Mapping[str, object] = {"cgroups": [str(target)]}
    else:
        targets = {"pids": target if isinstance(target, list) else [target]}
    if not keeps_store:
        shutil.rmtree(settings.scratch / "store", ignore_errors=True)
    config = settings.scratch / "wickd.yaml"
    sections: dict[str, object] = {
        "socket": str(settings.scratch / "control.sock"),
        "storage": {"directory": str(settings.scratch / "store"), "rotate": rotate},
        "targets": targets,
        **more,
    }
    config.write_text(json.dumps(sections))
    return [str(settings.build / "bin" / "wickd"), "--config", str(config)]


@contextmanager
def running_daemon(
    settings: Settings,
    target: Target,
    sampling: dict[str, object] | None = None,
    budget: Mapping[str, str] | None = None,
    rotate: str = "60s",
    keeps_store: bool = False,
    is_pinned: bool = True,
) -> Iterator[Daemon]:
    """Unless told, it does not adapt."""
    socket = settings.scratch / "control.sock"
    command = ["taskset", "-c", str(settings.tool_cpu)] if is_pinned else []
    sections = {"sampling": {"adaptive": False} if sampling is None else sampling, "budget": budget or {}}
    command += daemon_command(settings, target, sections, rotate, keeps_store)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr is not None
            said = ""
            while "is sampling" not in said:
                said += process.stderr.readline() or sys.exit(f"wickd did not start: {said}")
            yield Daemon(settings, socket)
        finally:
            process.terminate()
            process.communicate()
