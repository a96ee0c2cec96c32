"""What Wick and its peers cost on Java and Node.js. docs/reference/performance.md gives the method."""

import shlex
import time
from contextlib import ExitStack
from dataclasses import replace

import meter
import profilers
from jit_servers import express, jetty, listening, traffic
from overhead import LONGEST_WARM_UP, USUAL, Cost, print_table
from runs import Settings, started

OURS = [
    profilers.wickd("default wickd", adaptive=True),
    profilers.wickd("at a fixed rate"),
    profilers.wickd("no waits, no lines", waits_and_lines=False),
]


def cpu_seconds(pid: int) -> float:
    return sum(map(meter.cpu_seconds, meter.family(pid)))


def measure(script: str, is_server: bool, warm_up: float, settings: Settings) -> dict[str, Cost]:
    """All profile one process at once, since no two runs compile the same code."""
    tools = [*OURS, *map(profilers.peer, settings.peers)]
    places = [settings.apart() for _ in tools]
    with meter.timing_bpf(), started(f"exec {script}", settings) as shell, ExitStack() as stack:
        shell.go()
        if is_server:
            stack.enter_context(traffic(listening(shell, settings)[1], settings.tool_cpu, settings))
        warm = time.monotonic() + warm_up
        pids = [stack.enter_context(profilers.attached(*pair, shell.pid, USUAL)) for pair in zip(tools, places)]
        time.sleep(max(min(settings.seconds, LONGEST_WARM_UP), warm - time.monotonic()))
        before, busy = [meter.measure(pid) for pid in pids], cpu_seconds(shell.pid)
        time.sleep(settings.seconds)
        after, samples = [meter.measure(pid) for pid in pids], (cpu_seconds(shell.pid) - busy) * USUAL
    return {
        tool.name: Cost(
            bpf=1e6 * (last.bpf_seconds - first.bpf_seconds) / samples,
            user=1e6 * (last.user_seconds - first.user_seconds) / samples,
            mebibytes=last.mebibytes,
            whole=tool.report(place).whole,
        )
        for tool, place, first, last in zip(tools, places, before, after)
    }


def compare(settings: Settings) -> None:
    longer = replace(settings, seconds=1.5 * settings.seconds)
    for shop in (jetty(settings), express(settings)):
        loads = {
            # The daemon learns from each window where threads are parked.
            "server": (shop.script(), True, shop.warm_up + longer.seconds, longer),
            "loop": (shlex.join(shop.loop), False, 0, replace(settings, seconds=0.75 * settings.seconds)),
        }
        for name, load in loads.items():
            costs = measure(*load)
            print_table(f"{shop.name}, {name}", USUAL, {tool: [cost] for tool, cost in costs.items()})
            rows = list(costs.items())
            for peer, theirs in rows[len(OURS):]:
                for tool, ours in rows[:len(OURS)]:
                    cpu, memory = ours.total / theirs.total, ours.mebibytes / theirs.mebibytes
                    print(f"  {tool} / {peer}: {cpu:.2f} of the CPU time, {memory:.2f} of the memory")
    print(f"  at {USUAL} Hz, without the interrupt; target: at most 1 of the OpenTelemetry profiler's\n")
