"""Stages incidents under one default wickd, and checks that `wick explain` names their causes."""

import argparse
import json
import platform
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from cgroups import Cgroups
from drill_incidents import INCIDENTS, ROW_LOCK
from drill_stack import SOURCES, Shop
from runs import Settings, program, running_daemon
from servers import private_network

WARM_UP, INCIDENT, REST = 90, 15, 15  # Seconds.
MARGIN = 6  # Nobody knows just when it began, or ended.

Ranges = dict[str, tuple[int, int]]


def stage(settings: Settings, quiet_minutes: float, only: str) -> Ranges:
    """Leaves the daemon's store in the scratch folder."""
    ranges: Ranges = {}
    with ExitStack() as stack:
        stack.enter_context(private_network())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))  # On a disk.
        stack.callback((cgroups := Cgroups()).remove)
        stack.callback((shop := Shop(settings, folder, cgroups)).close)
        daemon = stack.enter_context(running_daemon(settings, cgroups.target, sampling={}, is_pinned=False))
        shop.open()
        time.sleep(WARM_UP)
        if quiet_minutes > 0:
            began = int(time.time())
            time.sleep(60 * quiet_minutes)
            ranges["quiet"] = (began, int(time.time()))
        for incident in (one for one in INCIDENTS if only in one.name):
            print(f"staging {incident.name}", file=sys.stderr, flush=True)
            began = int(time.time())
            end = incident.begin(shop)
            time.sleep(INCIDENT)
            end()
            ranges[incident.name] = (began - MARGIN, int(time.time()) + MARGIN)
            time.sleep(REST)
        status = daemon.ask("status")
        print(f"wickd ends at {status['frequency']} Hz; triggers: {len(daemon.ask('keep', '--list')['triggered'])}")
    return ranges


def ask(settings: Settings, span: tuple[int, int], *words: str) -> Any:
    options = ["--since", f"@{span[0]}", "--until", f"@{span[1]}", "--json", str(settings.scratch / "store")]
    return json.loads(subprocess.run([settings.wick, *words, *options], stdout=subprocess.PIPE, check=True).stdout)


def show(findings: list[dict[str, Any]]) -> None:
    for finding in findings:
        print(f"      {finding['kind']}: {finding['summary']}")


def judge_incidents(settings: Settings, ranges: Ranges) -> bool:
    ranks = []
    print("Rank of the true cause, of how many findings")
    for incident in (one for one in INCIDENTS if one.name in ranges):
        answer = ask(settings, ranges[incident.name], "explain")
        rank = next((i for i, one in enumerate(answer["findings"], 1) if incident.is_named_by(one)), 0)
        ranks.append(rank)
        print(f"  {rank or '-'} of {answer['all_findings']}  {incident.name}")
        show(answer["findings"][: rank or None])
    first, among_three = ranks.count(1), sum(1 <= rank <= 3 for rank in ranks)
    print(f"first in {first} of {len(ranks)}, among the first three in {among_three}; target: 90%, and all")
    return first >= 0.9 * len(ranks) and among_three == len(ranks)


def judge_quiet(settings: Settings, span: tuple[int, int]) -> bool:
    findings = ask(settings, span, "explain", "-n", "0")["findings"]
    print(f"findings in {(span[1] - span[0]) / 60:.0f} quiet minutes: {len(findings)}; target: at most 1")
    show(findings)
    return len(findings) <= 1


def judge_chain(settings: Settings, span: tuple[int, int]) -> bool:
    hops = ask(settings, span, "why", "--comm", "gunicorn")["chains"][0]["hops"]
    print("`wick why --comm gunicorn` on the row lock:", *(hop["text"] for hop in hops), sep="\n      ")
    lines = (SOURCES / "jobs.py").read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "Holds the row" in text)
    programs = [hop["comm"] for hop in hops]
    return programs == ["gunicorn", "postgres", "postgres", "python3"] and f"jobs.py:{line}" in hops[-1]["text"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/drill", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--quiet", type=float, default=30, metavar="MINUTES", help="before the first (default: 30)")
    parser.add_argument("--only", default="", metavar="TEXT", help="stage those that have this in their names")
    parser.add_argument("--store", type=Path, metavar="DIRECTORY", help="keep the recording there, or judge it again")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the shop is closed.
    print(f"Linux {platform.release()}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.store or Path(scratch)).resolve()
        settings = Settings(arguments.build.resolve(), folder, 0, 0, 0, 0, [], program("java"), program("node"))
        if not (staged := folder / "ranges.json").exists():
            folder.mkdir(exist_ok=True)
            staged.write_text(json.dumps(stage(settings, arguments.quiet, arguments.only)))
        ranges = json.loads(staged.read_text())
        verdicts = [judge_incidents(settings, ranges)]
        if "quiet" in ranges:
            verdicts.append(judge_quiet(settings, ranges["quiet"]))
        if ROW_LOCK.name in ranges:
            verdicts.append(judge_chain(settings, ranges[ROW_LOCK.name]))
    sys.exit(0 if all(verdicts) else "a target was MISSED")


if __name__ == "__main__":
    main()
