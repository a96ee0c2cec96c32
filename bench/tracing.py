"""What `--heap` and `--locks` cost a program, beside heaptrack. docs/reference/performance.md gives the method."""

import re
import statistics
import subprocess

from runs import Settings, workload_program

QUERY = "select count(distinct hex(value)) from generate_series(1, 200000);"
PYTHON = (
    "import time, zlib; t = time.perf_counter(); data = open('/usr/bin/python3', 'rb').read()\n"
    "for i in range(0, len(data), 16384): zlib.compress(data[i : i + 16384])\n"
    "print('real', time.perf_counter() - t)"
)


def time_of(command: list[str], settings: Settings) -> tuple[float, str]:
    """By the program's own clock, so without any tool's start. Also returns the slowdown that Wick prints."""
    ended = subprocess.run(
        command, input=f".timer on\n{QUERY}\n", cwd=settings.scratch, check=True, capture_output=True, text=True
    )
    own = re.search(r"(?:real|thousand) ([\d.]+)", ended.stdout)
    assert own is not None
    printed = re.search(r"slowdown of ((?:over )?[\d.]+)", ended.stderr)
    return float(own[1]), printed[1] if printed else ""


def compare(settings: Settings) -> None:
    record = [settings.wick, "record", "-F", "99", "-o", "trace.pb.gz"]
    heap = {"wick record --heap": [*record, "--heap", "--"], "heaptrack": ["heaptrack", "-o", "heaptrack"]}
    cases = {
        "SQLite, which does little but allocate": (["sqlite3", ":memory:"], heap),
        "Python compressing 16 KiB pieces": (["/usr/bin/python3", "-c", PYTHON], heap),
        "A free mutex; target: under 1.05": (
            [workload_program(settings, "locks"), "free", "100000000"],
            {"wick record --locks=0": [*record, "--locks=0", "--"]},
        ),
    }
    print(f"{'Tracing':44}{'slowdown':>10}{'printed':>10}")
    for name, (command, tools) in cases.items():
        print(name)
        prefixes: dict[str, list[str]] = {"": []}
        prefixes.update(tools)
        rounds = [
            {tool: time_of(words + command, settings) for tool, words in prefixes.items()}
            for _ in range(settings.rounds)
        ]
        for tool in tools:
            slowdown = statistics.median(one[tool][0] / one[""][0] for one in rounds)
            print(f"  {tool:42}{slowdown:10.2f}{rounds[-1][tool][1]:>10}", flush=True)
    print()
