"""Measures Wick beside its peers, interleaved in one run, on processes that it starts itself."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

import budgets
import diff_noise
import faults
import fleet
import history
import jit_cost
import jit_overlap
import jit_stacks
import large_host
import overhead
import reports
import scaling
import script_stacks
import servers
import sleepers
import stalls
import switching
import symbols
import throughput
import tracing
import viewer
from runs import Settings, program

BENCHMARKS = {
    "sample": overhead.compare_samples,
    "default": overhead.compare_defaults,
    "throughput": throughput.compare,
    "scaling": scaling.compare,
    "switching": switching.compare,
    "sleepers": sleepers.compare,
    "stalls": stalls.compare,
    "faults": faults.compare,
    "budgets": budgets.compare,
    "large-host": large_host.compare,
    "servers": servers.compare,
    "reports": reports.compare,
    "explain": reports.compare_explain,
    "history": history.compare,
    "diff": diff_noise.compare,
    "symbols": symbols.compare,
    "viewer": viewer.compare,
    "fleet": fleet.compare,
    "tracing": tracing.compare,
    "scripts": script_stacks.compare,
    "jit-stacks": jit_stacks.compare,
    "jit-overlap": jit_overlap.compare,
    "jit-cost": jit_cost.compare,
    "ten-jvms": jit_stacks.compare_many,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--only", choices=BENCHMARKS, help="run one benchmark")
    parser.add_argument("--seconds", type=float, default=20, help="length of a recording (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=3, help="medians are of so many (default: %(default)s)")
    parser.add_argument(
        "--peer",
        action="append",
        default=[],
        metavar="NAME=COMMAND",
        help="another profiler for `default` and `jit-cost`, which runs until SIGINT; {pid}, {hz} and the workload's "
        "{cpu} are filled in",
    )
    parser.add_argument("--java", type=program, default="java", help="a JDK's java (default: the one on PATH)")
    parser.add_argument("--node", type=program, default="node", help="Node.js (default: the one on PATH)")
    parser.add_argument(
        "--store",
        type=Path,
        metavar="DIRECTORY",
        help="a month of profiles for `reports`, `explain` and `history`, which is left as it is (default: make one)",
    )
    arguments = parser.parse_args()
    if arguments.seconds <= 0 or arguments.rounds < 1:
        parser.error("--seconds and --rounds must be positive")
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        parser.error("the workload and the profiler need a CPU each: run this on at least two")

    print(f"Linux {platform.release()}, {len(cpus)} CPUs, medians of {arguments.rounds} rounds\n")
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(
            build=arguments.build.resolve(),
            scratch=Path(scratch),
            seconds=arguments.seconds,
            rounds=arguments.rounds,
            tool_cpu=cpus[0],
            workload_cpu=cpus[-1],
            peers=arguments.peer,
            java=arguments.java,
            node=arguments.node,
        )
        if arguments.store:
            reports.use_as_month(settings, arguments.store)
        for name, benchmark in BENCHMARKS.items():
            if arguments.only in (None, name):
                benchmark(settings)


if __name__ == "__main__":
    main()
