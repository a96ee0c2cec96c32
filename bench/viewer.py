"""The viewer's first picture and zoom at 100,000 stacks, beside pprof. See docs/reference/performance.md."""

import json
import statistics
import subprocess
import sys
from pathlib import Path

from runs import Settings

STACKS = 100_000
PAGES = ["wick web", "wick report", "pprof -http"]


def record(settings: Settings) -> tuple[Path, int]:
    """A program that wanders over a million call chains, for as long as it takes to meet enough."""
    file = settings.scratch / "stacks.pb.gz"
    program = settings.build / "tests/programs/seventy_thirty"
    for seconds in range(22, 60, 2):
        words = [settings.wick, "record", "-F", "4999", "-o", str(file), "--", str(program), "stacks", str(seconds)]
        subprocess.run(words, check=True, capture_output=True)
        export = [settings.wick, "export", "--format", "folded", "-o", "-", str(file)]
        stacks = subprocess.run(export, check=True, capture_output=True).stdout.count(b"\n")
        if stacks >= STACKS:
            return file, stacks
    sys.exit(f"a minute's recording has fewer than {STACKS} stacks")


def measure(settings: Settings, page: str, file: Path) -> dict[str, float]:
    command = ["node", str(Path(__file__).with_suffix(".js")), page, settings.wick, str(file)]
    times: dict[str, float] = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return times


def compare(settings: Settings) -> None:
    file, stacks = record(settings)
    subprocess.run(["go", "tool", "pprof", "-top", str(file)], check=True, capture_output=True)  # Go compiles it.
    rounds = [{page: measure(settings, page, file) for page in PAGES} for _ in range(settings.rounds)]
    print(f"The viewer, {stacks} distinct stacks; targets: first picture under 1000 ms, zoom under 100 ms")
    print(f"{'ms':16}{'command':>10}{'picture':>10}{'zoom':>10}{'slowest':>10}")
    medians = {
        page: {key: statistics.median(one[page][key] for one in rounds) for key in rounds[0][page]} for page in PAGES
    }
    for page, times in medians.items():
        print(f"{page:16}" + "".join(f"{times[key]:10.0f}" for key in ("command", "picture", "zoom", "slowest")))
    ours, peer = medians[PAGES[0]], medians[PAGES[-1]]
    print("pprof / wick web:", *(f"{key} {peer[key] / ours[key]:.1f}" for key in ("picture", "zoom")), "\n")
