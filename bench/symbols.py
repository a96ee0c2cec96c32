"""Names for random addresses in large binaries, beside llvm-symbolizer: agreement, time and memory."""

import random
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from runs import Settings, run

ADDRESSES = 10_000
BINARIES = {
    "libc": "/usr/lib/*-linux-gnu/libc.so.6",
    "python3.11": "/usr/bin/python3.11",
    "libceph-common": "/usr/lib/*-linux-gnu/ceph/libceph-common.so.2",
}


class Frame(NamedTuple):
    function: str
    file: str
    line: int


@dataclass
class Answer:
    frames: list[list[Frame]]  # For each address, the innermost first.
    seconds: float
    cpu_seconds: float
    mib: float


def parse(output: str) -> list[list[Frame]]:
    answers: list[list[Frame]] = [[]]
    lines = iter(output.splitlines())
    for function in lines:
        if not function:
            answers.append([])
        elif place := re.fullmatch(r"(.*?):(\d+)(:\d+)?", next(lines)):
            # LLVM writes a relative build folder twice, so only the file's own name is compared.
            file = Path(place[1]).name if place[2] != "0" else ""
            answers[-1].append(Frame(function, file, int(place[2])))
    return answers[:-1]


def ask(command: list[str], addresses: list[int], settings: Settings) -> Answer:
    usage = settings.scratch / "usage"
    timed = ["taskset", "-c", str(settings.tool_cpu), "/usr/bin/time", "-o", str(usage), "-f", "%e %U %S %M"]
    text = "".join(f"{address:#x}\n" for address in addresses)
    output = subprocess.run(timed + command, input=text, capture_output=True, text=True, check=True).stdout
    seconds, user, system, kib = map(float, usage.read_text().split())
    return Answer(parse(output), seconds, user + system, kib / 1024)


class Symbols:
    """The functions in a debug file's symbol table, according to nm."""

    def __init__(self, path: str, settings: Settings) -> None:
        build_id = re.findall(r"Build ID: (\w\w)(\w+)", run(["readelf", "-n", path], settings).output)[0]
        self.debug_file = "/usr/lib/debug/.build-id/%s/%s.debug" % build_id
        listing = run(["nm", "--defined-only", "-P", self.debug_file], settings)
        self.starts: dict[str, set[int]] = defaultdict(set)
        self.extents: dict[int, int] = {}
        for name, kind, start, size in re.findall(r"^(\S+) (\w) (\w+) ?(\w*)$", listing.output, re.MULTILINE):
            self.starts[name.partition("@")[0]].add(int(start, 16))
            if kind in "tTWi" and size:
                self.extents[int(start, 16)] = int(size, 16)

    def random_addresses(self) -> list[int]:
        chance = random.Random(1)
        starts = chance.choices(list(self.extents), list(self.extents.values()), k=ADDRESSES)
        return [start + chance.randrange(self.extents[start]) for start in starts]

    def is_same_function(self, ours: str, theirs: str) -> bool:
        """So is an alias. Where DWARF has no mangled name, Wick puts the scopes in front."""
        theirs = theirs.partition("@")[0]
        return ours == theirs or ours.endswith("::" + theirs) or bool(self.starts[ours] & self.starts[theirs])

    def agree(self, ours: list[Frame], theirs: list[Frame]) -> bool:
        return len(ours) == len(theirs) and all(
            a[1:] == b[1:] and self.is_same_function(a.function, b.function) for a, b in zip(ours, theirs)
        )


def compare_one(name: str, path: str, settings: Settings) -> None:
    symbols = Symbols(path, settings)
    addresses = symbols.random_addresses()
    commands = {
        "wick": [str(settings.build / "tests" / "addresses" / "name_addresses"), path],
        # Given the stripped file, it would read the debug file's DWARF and not its symbol table.
        "llvm-symbolizer": ["llvm-symbolizer-19", "--no-debuginfod", "--no-demangle", "--obj", symbols.debug_file],
    }
    answers: dict[str, list[Answer]] = defaultdict(list)
    for _ in range(settings.rounds):
        for tool, command in commands.items():
            answers[tool].append(ask(command, addresses, settings))

    ours, theirs = (rounds[0].frames for rounds in answers.values())
    differing = [row for row in zip(addresses, ours, theirs, strict=True) if not symbols.agree(*row[1:])]
    inlined = sum(len(frames) > 1 for frames in theirs)
    print(f"{name}: {1 - len(differing) / ADDRESSES:.2%} agree; {inlined / ADDRESSES:.0%} are in inlined calls")
    for tool, rounds in answers.items():
        seconds, cpu, mib = map(statistics.median, zip(*((a.seconds, a.cpu_seconds, a.mib) for a in rounds)))
        print(f"  {tool:16}{seconds:6.2f} s {cpu:6.2f} s of CPU {mib:6.0f} MiB", flush=True)
    for address, our_frames, their_frames in differing[:10]:
        print(f"  at {address:#x}:")
        for tool, frames in zip(commands, (our_frames, their_frames)):
            print(f"    {tool}:", " < ".join(f"{f.function[:40]} {f.file}:{f.line}" for f in frames))


def compare(settings: Settings) -> None:
    print(f"Frames of {ADDRESSES:,} random addresses in functions")
    for name, pattern in BINARIES.items():
        path = next(Path("/").glob(pattern[1:]), None)
        if path is None:
            sys.exit(f"{pattern} is missing: run scripts/install bench")
        compare_one(name, str(path), settings)
    print()
