"""Wick and its peers, each attached to one process and its descendants."""

import json
import re
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from runs import WORKLOAD_GROUP, Settings, daemon_command, run

ROOTS = re.compile(r"\b(_start|_dl_start_user|__libc_start_(call_)?main\w*|_*clone3?|start_thread)\b")


@dataclass
class Report:
    whole: float | None = None  # The share of samples whose stack reaches a root.
    seconds_a_sample: float = 0  # Of CPU time that naming them took afterwards.


@dataclass
class Profiler:
    name: str
    command: Callable[[Settings, int, int], list[str]]  # From a pid and a rate.
    report: Callable[[Settings], Report] = lambda settings: Report()
    seconds_to_attach: float = 1
    is_perf: bool = False


def wickd(name: str, waits_and_lines: bool = True, adaptive: bool = False) -> Profiler:
    """It rotates once in the time that is measured. No peer lowers its rate, so it must be told that it may."""

    def command(settings: Settings, pid: int, hertz: int) -> list[str]:
        sections = {
            "sampling": {"frequency": hertz, "adaptive": adaptive},
            "off_cpu": {"enabled": waits_and_lines},
            "symbols": {"lines": waits_and_lines},
        }
        return daemon_command(settings, pid, sections, f"{max(1, round(settings.seconds))}s")

    def report(settings: Settings) -> Report:
        top = [settings.wick, "top", "--json", str(settings.scratch / "store")]
        whole, total = (
            json.loads(run(words, settings).output)["total"] for words in ([*top, "--label", "unwind!=?*"], top)
        )
        return Report(whole / total)

    return Profiler(name, command, report)


def perf(name: str, *options: str) -> Profiler:
    def command(settings: Settings, pid: int, hertz: int) -> list[str]:
        record = f"perf record --quiet --no-buildid --no-buildid-cache --no-bpf-event -e cpu-clock -F {hertz} -p {pid}"
        return [*record.split(), "-o", str(settings.scratch / "perf.data"), *options]

    def report(settings: Settings) -> Report:
        if not options:
            return Report()
        script = ["perf", "script", "--no-inline", "-F", "time,ip,sym", "-i", str(settings.scratch / "perf.data")]
        named = run(script, settings)
        stacks = [stack for stack in named.output.split("\n\n") if stack.strip()]
        # Naming the first third takes as long to start, and to read the symbols.
        third = len(stacks) // 3
        start = run([*script, "--time", "0," + stacks[third].split(":")[0].strip()], settings)
        seconds = max(0, named.cpu_seconds - start.cpu_seconds) / (len(stacks) - third)
        return Report(sum(bool(ROOTS.search(stack)) for stack in stacks) / len(stacks), seconds)

    return Profiler(name, command, report, 0.5, is_perf=True)


def bpftrace() -> Profiler:
    def command(settings: Settings, pid: int, hertz: int) -> list[str]:
        return ["bpftrace", "-e", f"profile:hz:{hertz} /gid == {WORKLOAD_GROUP}/ {{ @[kstack, ustack] = count(); }}"]

    def report(settings: Settings) -> Report:
        counts = re.findall(
            r"@\[(.*?)\]: (\d+)", (settings.scratch / "profiler.out").read_text(errors="replace"), re.DOTALL
        )
        return Report(
            sum(int(n) for stack, n in counts if ROOTS.search(stack)) / max(1, sum(int(n) for _, n in counts))
        )

    return Profiler("bpftrace", command, report)


def peer(option: str) -> Profiler:
    """From --peer."""
    name, _, line = option.partition("=")

    def command(settings: Settings, pid: int, hertz: int) -> list[str]:
        filled = line.replace("{pid}", str(pid)).replace("{hz}", str(hertz))
        return shlex.split(filled.replace("{cpu}", str(settings.workload_cpu)))

    return Profiler(name, command, seconds_to_attach=5)


@contextmanager
def attached(profiler: Profiler, settings: Settings, pid: int, hertz: int) -> Iterator[int]:
    """Yields the profiler's pid."""
    log = settings.scratch / "profiler.out"
    command = ["taskset", "-c", str(settings.tool_cpu), *profiler.command(settings, pid, hertz)]
    with log.open("w") as output, subprocess.Popen(
        command, cwd=settings.scratch, stdout=output, stderr=output
    ) as process:
        try:
            time.sleep(profiler.seconds_to_attach)
            yield process.pid
            if process.poll() is not None:
                sys.exit(f"{profiler.name} ended early:\n{log.read_text()[-2000:]}")
        finally:
            while process.poll() is None:  # bpftrace sometimes misses one.
                process.send_signal(signal.SIGINT)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(10)
