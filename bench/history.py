"""A day and a month from summaries, beside the first release. docs/reference/performance.md gives the method."""

import json
import sys
from pathlib import Path

from reports import Cost, files_of, measure, measure_once, median_of, month, print_heading, size_of, span_of, total_of
from runs import Settings

DAY = 24 * 3600
MAX_SHARE = 0.15
MAX_SECONDS = {"day": 0.5, "month": 1.5}
MAX_MEBIBYTES = 300
MIN_SPEEDUP = 25

COMM = "postgres"
WITH_TARGETS = ["top", f"top --comm {COMM}", "timeline --by comm"]
WITHOUT_TARGETS = ["top --focus malloc", "top --metric blocked --by wait", "tree", "stalls", "explain"]

Span = tuple[int, int]


def report(wick: str, words: str, span: Span, folder: Path) -> list[str]:
    return [wick, *words.split(), "--json", "--since", f"@{span[0]}", str(folder)]


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def index(settings: Settings, folder: Path) -> None:
    files = files_of(folder)
    print_heading(f"{len(files)} files, {size_of(files) / 2**20:.0f} MiB")
    measure("wick index", [settings.wick, "index", "--json", str(folder)], 1)
    size = size_of(filter(Path.is_file, (folder / ".summaries").rglob("*")))
    share = size / size_of(files)
    target = f"target: {MAX_SHARE:.0%} or less, {verdict(share <= MAX_SHARE)}"
    print(f"summaries: {size / 2**20:.0f} MiB, {share:.1%} of the store; {target}\n")


def first_picture(settings: Settings, span: Span, folder: Path) -> Cost:
    """From the command's start. CPU time and memory are the server's, once the whole page is there."""
    script = Path(__file__).with_suffix(".js")
    command = ["node", str(script), settings.wick, str(folder), *map(str, span)]
    costs = json.loads(measure_once(command).output)
    whole = costs.pop("whole_seconds")
    return Cost(**costs, output=f"all of the page after {whole:.2f} s")


def measure_targets(settings: Settings, name: str, span: Span, folder: Path) -> dict[str, Cost]:
    print_heading(f"The {name}")
    costs = {
        words: measure(f"wick {words}", report(settings.wick, words, span, folder), settings.rounds)
        for words in WITH_TARGETS
    }
    costs["web"] = median_of([first_picture(settings, span, folder) for _ in range(settings.rounds)])
    costs["web"].show("wick web, the first picture")
    print(f"  {costs['web'].output}")
    is_met = all(cost.seconds < MAX_SECONDS[name] and cost.mebibytes < MAX_MEBIBYTES for cost in costs.values())
    print(f"target: each under {MAX_SECONDS[name]} s and {MAX_MEBIBYTES} MiB, {verdict(is_met)}\n")
    return costs


def compare_with_first_release(settings: Settings, span: Span, folder: Path, costs: dict[str, Cost]) -> None:
    wick = str(settings.build / "first-release" / "wick")
    print_heading("The day, with the first release")
    for words in WITH_TARGETS:
        old, new = measure(f"wick {words}", report(wick, words, span, folder), 1), costs[words]
        if total_of(old) != total_of(new):
            sys.exit(f"the total of `wick {words}` is {total_of(new)}, and the first release's {total_of(old)}")
        speedup = old.seconds / new.seconds
        print(f"  now {speedup:.1f} times as fast; target: {MIN_SPEEDUP} or more, {verdict(speedup >= MIN_SPEEDUP)}")
    print()


def measure_others(settings: Settings, spans: dict[str, Span], folder: Path) -> None:
    print_heading("Without targets, one round")
    for words in WITHOUT_TARGETS:
        for name, span in spans.items():
            measure(f"wick {words}, the {name}", report(settings.wick, words, span, folder), 1)
    (day, end), start = spans["day"], spans["month"][0]
    for name, baseline in {"the last two days": day - DAY, "the month's first and last day": start}.items():
        ranges = [f"@{baseline}..@{baseline + DAY}", f"@{day}..@{end}"]
        measure(f"wick diff, {name}", [settings.wick, "diff", "--json", *ranges, str(folder)], 1)
    print()


def compare(settings: Settings) -> None:
    folder = month(settings)
    start, end = span_of(files_of(folder))
    # A range that begins on the hour would be easier than most.
    spans = {"day": (end - DAY - (60 if end % 3600 == 0 else 0), end), "month": (start, end)}
    index(settings, folder)
    costs = {name: measure_targets(settings, name, span, folder) for name, span in spans.items()}
    compare_with_first_release(settings, spans["day"], folder, costs["day"])
    measure_others(settings, spans, folder)
