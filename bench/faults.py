"""How much the sampling of page faults slows a build. docs/reference/performance.md gives the method."""

import resource
import statistics
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import soak_loads
from runs import Load, Settings, running_daemon, workload_program

ROOT = Path(__file__).resolve().parent.parent
PAIRS = 20  # For each round.
FAULTS = 20_000  # Of one run of the loop.


def timed(shell: Load, command: str) -> float:
    assert shell.stdin is not None
    began = time.perf_counter()
    print(f"{command} >/dev/null; echo", file=shell.stdin)
    shell.output.readline()
    return time.perf_counter() - began


def faults_of(command: str, settings: Settings) -> int:
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
    subprocess.run(command, shell=True, cwd=settings.scratch, stdout=subprocess.DEVNULL, check=True)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - before


def compare(settings: Settings) -> None:
    soak_loads.prepare_build(settings.scratch)
    (settings.scratch / "small.c").write_text("#include <stdio.h>\nint main(void) { return puts(\"\"); }\n")
    loads = {
        "page faults alone": f"{workload_program(settings, 'leaks')} faults {FAULTS}",
        "gcc, two lines": "for i in 1 2 3 4 5 6 7 8; do gcc -O2 -o small small.c; done",
        "gcc -O2 -g": f"gcc -O2 -g -D_GNU_SOURCE -I{ROOT} -c {ROOT}/tests/programs/[lst]*.c",
        "g++ -O2 -g": "g++ -O2 -g -c unit0.cpp",
    }
    print("A default wickd with and without sampling.rss_growth, in turns")
    print(f"{'':20}{'faults/s':>10}{'slower %':>10}{'error':>8}{'ns a fault':>12}{'from the loop, %':>18}")
    with ExitStack() as stack:
        shell = stack.enter_context(Load(["taskset", "-c", str(settings.workload_cpu), "sh"], settings.scratch))
        daemon = stack.enter_context(running_daemon(settings, shell.pid, sampling={}))
        a_fault = 0.0
        for name, command in loads.items():
            faults = faults_of(command, settings)
            timed(shell, command)
            times: dict[bool, list[float]] = {False: [], True: []}
            for pair in range(PAIRS * settings.rounds):
                for is_on in (pair % 2 == 0, pair % 2 == 1):
                    daemon.reload("sampling", {"rss_growth": is_on})
                    times[is_on].append(timed(shell, command))
            usual = statistics.median(times[False])
            ratios = [100 * (on / off - 1) for on, off in zip(times[True], times[False])]
            low, slower, high = statistics.quantiles(ratios, n=4)
            error = 0.93 * (high - low) / len(ratios) ** 0.5  # Of a median.
            each = usual * slower / 100 / faults
            a_fault = a_fault or each
            expected = 100 * a_fault * faults / usual
            print(f"{name:20}{faults / usual:10.0f}{slower:10.2f}{error:8.2f}{each * 1e9:12.0f}{expected:18.2f}")
    print("target for a build: under 1%\n")
