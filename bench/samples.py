"""A daemon's samples with each frame's module and file, which folded stacks lack. It reads only what Wick writes."""

import gzip
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from runs import Daemon, run


@dataclass(frozen=True)
class Frame:
    module: str
    function: str = ""  # Empty if it has no name.
    file: str = ""


@dataclass
class Sample:
    frames: list[Frame]  # The user's, from the leaf to the root.
    unwind: str
    weight: int


@dataclass
class Span:
    """In Unix seconds."""

    since: int
    until: int

    def halves(self) -> tuple["Span", "Span"]:
        middle = (self.since + self.until) // 2
        return Span(self.since, middle), Span(middle, self.until)


def varint(data: Iterator[int], byte: int) -> int:
    value, shift = byte & 127, 7
    while byte & 128:
        byte = next(data)
        value, shift = value | (byte & 127) << shift, shift + 7
    return value


def message(encoded: bytes) -> defaultdict[int, list[Any]]:
    """Each field's values. pprof has only numbers and strings of bytes."""
    fields: defaultdict[int, list[Any]] = defaultdict(list)
    data = iter(encoded)
    for byte in data:
        key, value = varint(data, byte), varint(data, next(data))
        fields[key >> 3].append(bytes(next(data) for _ in range(value)) if key & 7 == 2 else value)
    return fields


def numbers(field: list[Any]) -> list[int]:
    """Packed or not."""
    if field and isinstance(field[0], bytes):
        data = iter(b"".join(field))
        return [varint(data, byte) for byte in data]
    return field


def decode(encoded: bytes, column: str) -> list[Sample]:
    """The numbers are those of the fields in pprof's profile.proto."""
    profile = message(encoded)
    strings = [string.decode() for string in profile[6]]

    def text(field: list[int]) -> str:
        return str(strings[sum(field)])

    modules = {sum(one[1]): text(one[5]) for one in map(message, profile[3])}
    functions = {sum(one[1]): (text(one[2]), text(one[4])) for one in map(message, profile[5])}
    locations: dict[int, list[Frame]] = {}
    for location in map(message, profile[4]):
        module = modules.get(sum(location[2]), "[unknown]")
        named = [functions[sum(message(line)[1])] for line in location[4]] or [("", "")]
        frames = [Frame(module, "" if "+0x" in name else name, file) for name, file in named]
        locations[sum(location[1])] = [] if module == "[kernel]" else frames
    index = [text(message(kind)[1]) for kind in profile[1]].index(column)
    samples = []
    for sample in map(message, profile[2]):
        if weight := numbers(sample[2])[index]:
            unwind = "".join(text(label[2]) for label in map(message, sample[3]) if text(label[1]) == "unwind")
            samples.append(Sample([frame for at in numbers(sample[1]) for frame in locations[at]], unwind, weight))
    return samples


def samples_of(daemon: Daemon, span: Span, pids: list[int], column: str, *filters: str) -> list[Sample]:
    file = daemon.settings.scratch / "export.pb.gz"
    command = [daemon.settings.wick, "--socket", str(daemon.socket), "export", "-o", str(file), *filters]
    command += ["--since", f"@{span.since}", "--until", f"@{span.until}", *(f"--pid={pid}" for pid in pids)]
    run(command, daemon.settings)
    return decode(gzip.decompress(file.read_bytes()), column)
