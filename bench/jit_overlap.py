"""How far Wick agrees with async-profiler and `node --cpu-prof` on the same server in the same seconds.

docs/reference/performance.md gives the method.
"""

import json
import os
import re
import signal
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from itertools import accumulate
from pathlib import Path
from urllib.parse import unquote

from jit_servers import Shop, express, jetty, listening, traffic
from jit_stacks import next_span, rates, sleep_until
from runs import Load, Settings, run, running_daemon
from samples import Sample, Span, samples_of

Stacks = Counter[tuple[str, ...]]  # Only methods, leaf first. The empty stack has the samples that are left out.
Shares = dict[str, float]
Peer = Callable[[Load, int, Span, Settings], list[Stacks]]  # Profiles a span that has just begun, in two halves.

DAEMONS: dict[str, dict[str, object]] = {"default": {}, "999 Hz": {"frequency": 999, "adaptive": False}}
CPU_PROF = ("--cpu-prof", "--cpu-prof-name=shop.cpuprofile")
HIDDEN_CLASS_NUMBER = re.compile(r"(?<=\$\$Lambda)\$\d+|[./+]0x[0-9a-f]+|[./]\d+(?=\.)")
PERF_MAP = ("--perf-basic-prof", "--interpreted-frames-native-stack")
IN_PERF_MAP = re.compile(r" (?:JS|LazyCompile|Function|InterpretedFunction):[~^+*']*(.*?) (\S+?):\d+(?::\d+)?$")
COLLECTS = re.compile(r"v8::internal::Heap::(CollectGarbage|PerformGarbageCollection)")


def java_method(name: str) -> str:
    return HIDDEN_CLASS_NUMBER.sub("", name).replace("/", ".")


def js_function(name: str) -> str:
    """Wick adds the place to the name of an anonymous function."""
    return "(anonymous)" if not name or name.startswith("(anonymous)") else name


def js_stack(functions: list[tuple[str, str]]) -> tuple[str, ...]:
    """Builtins and regular expressions have no script. V8's profiler samples waits too, so the shop's is left out."""
    if any(name == "waitForStock" for name, _ in functions):
        return ()
    return tuple(f"{js_function(name)} {unquote(file.removeprefix('file://'))}" for name, file in functions if file)


def wick_stack(sample: Sample) -> tuple[str, ...]:
    if any(COLLECTS.match(frame.function) for frame in sample.frames):
        return ()  # V8's profiler gives a collection no callers.
    java = [frame.function or "?" for frame in sample.frames if frame.module == "[java]"]
    js = [(frame.function, frame.file) for frame in sample.frames if frame.module == "[js]"]
    return tuple(java_method(name) for name in java if not name.startswith("[")) + js_stack(js)


def async_profiler(shell: Load, pid: int, span: Span, settings: Settings) -> list[Stacks]:
    def tell(command: str) -> None:
        assert shell.stdin is not None
        shell.stdin.write(command + "\n")
        if shell.output.readline() != "done\n":
            raise SystemExit(f"async-profiler failed:\n{(settings.scratch / 'shop.log').read_text()[-2000:]}")

    halves = []
    for number, half in enumerate(span.halves()):
        tell("start,event=cpu,interval=1003us")
        sleep_until(half.until)
        tell(f"stop,collapsed,ann,file={settings.scratch}/{number}.folded")
    for number in range(2):
        stacks: Stacks = Counter()
        for line in (settings.scratch / f"{number}.folded").read_text().splitlines():
            frames, count = line.rsplit(" ", 1)
            methods = re.findall(r"([^;]+)_\[[ji01]\](?=;|$)", frames)  # Compiled, inlined or interpreted.
            stacks[tuple(map(java_method, reversed(methods)))] += int(count)
        halves.append(stacks)
    return halves


def cpu_prof(shell: Load, pid: int, span: Span, settings: Settings) -> list[Stacks]:
    # At its usual priority, the thread that sends V8's signals tends to get a CPU when the server writes to a socket.
    for thread in Path(f"/proc/{pid}/task").iterdir():
        if (thread / "comm").read_text().startswith("v8:Prof"):
            os.sched_setscheduler(int(thread.name), os.SCHED_FIFO, os.sched_param(1))
    sleep_until(span.until)
    os.kill(pid, signal.SIGTERM)
    shell.output.read()
    profile = json.loads((settings.scratch / "shop.cpuprofile").read_text())
    nodes = {node["id"]: node["callFrame"] for node in profile["nodes"]}
    parents = {child: node["id"] for node in profile["nodes"] for child in node.get("children", [])}

    def functions(node: int) -> list[tuple[str, str]]:
        return [(nodes[node]["functionName"], nodes[node]["url"]), *functions(parents[node])] if node in parents else []

    stacks = {node: js_stack(functions(node)) for node in nodes}
    start = profile["startTime"] / 1e6 + time.time() - time.monotonic()
    taken = [(start + us / 1e6, node) for us, node in zip(accumulate(profile["timeDeltas"]), profile["samples"])]
    return [Counter(stacks[node] for at, node in taken if half.since <= at < half.until) for half in span.halves()]


def names_in_map(perf_map: str, addresses: list[int]) -> dict[int, tuple[str, str]]:
    """The addresses are sorted. V8 uses one again for new code, and perf may then give it the old name."""
    names: dict[int, tuple[str, str]] = {}
    for line in perf_map.splitlines():
        start, size = (int(word, 16) for word in line.split()[:2])
        found = IN_PERF_MAP.search(line)
        inside = addresses[bisect_left(addresses, start):bisect_left(addresses, start + size)]
        names.update(dict.fromkeys(inside, (found[1], found[2]) if found else ("", "")))
    return names


def perf_with_map(shell: Load, pid: int, span: Span, settings: Settings) -> list[Stacks]:
    files = [str(settings.scratch / f"{number}.data") for number in range(2)]
    perf_map = Path(f"/tmp/perf-{pid}.map")
    maps, halves = [], []
    for file, half in zip(files, span.halves()):
        record = f"perf record -g --no-buildid --no-buildid-cache --no-bpf-event -e cpu-clock -F 997 -p {pid}"
        run([*record.split(), "-o", file, "sleep", str(half.until - time.time())], settings)
        maps.append(perf_map.read_text().rpartition("\n")[0])  # Its last line may be cut.
    perf_map.unlink()
    for file, map_then in zip(files, maps):
        script = run(["perf", "script", "--no-inline", "-F", "ip,sym", "-i", file], settings).output
        texts = ["" if COLLECTS.search(text) else text for text in script.strip().split("\n\n")]
        stacks = [[int(line.split()[0], 16) for line in text.splitlines() if line] for text in texts]
        names = names_in_map(map_then, sorted({address for stack in stacks for address in stack}))
        halves.append(Counter(js_stack([names[at] for at in stack if at in names]) for stack in stacks))
    return halves


def distribution(stacks: Stacks, is_inclusive: bool) -> Shares:
    """It adds up to 1. A recursive method counts once in a stack."""
    counts: Counter[str] = Counter()
    for stack, count in stacks.items():
        for method in set(stack) if is_inclusive else stack[:1]:
            counts[method] += count
    total = counts.total()
    return {method: count / total for method, count in counts.items()}


def overlaps(one: Stacks, other: Stacks) -> str:
    pairs = [(distribution(one, is_inclusive), distribution(other, is_inclusive)) for is_inclusive in (False, True)]
    return "".join(f"{100 * sum(min(share, b.get(name, 0)) for name, share in a.items()):11.1f}" for a, b in pairs)


def print_row(name: str, halves: list[Stacks], peer: Stacks | None) -> None:
    stacks = halves[0] + halves[1]
    kept = stacks.total() - stacks[()]
    with_peer = "" if peer is None else overlaps(stacks, peer)
    print(f"  {name:30}{kept:9}{100 * kept / max(1, stacks.total()):8.1f}{with_peer:22}{overlaps(*halves)}")


def print_differences(ours: Stacks, theirs: Stacks) -> None:
    a, b = distribution(ours, False), distribution(theirs, False)
    print("  the self shares that differ most, in the last daemon and in the peer:")
    for method in sorted(a | b, key=lambda name: -abs(a.get(name, 0) - b.get(name, 0)))[:8]:
        print(f"  {100 * a.get(method, 0):7.2f}{100 * b.get(method, 0):7.2f}  {method}", flush=True)


def measure(shop: Shop, peer_name: str, peer: Peer, settings: Settings) -> None:
    with Load(["sh", "-c", f"exec {shop.script()}"], settings.scratch) as shell, ExitStack() as stack:
        pid, port = listening(shell, settings)
        daemons = {
            name: stack.enter_context(running_daemon(settings.apart(), pid, sampling))
            for name, sampling in DAEMONS.items()
        }
        with traffic(port, settings.tool_cpu, settings):
            time.sleep(shop.warm_up)
            span = next_span(1.5 * settings.seconds)
            halves = peer(shell, pid, span, settings)
        sleep_until(span.until + 2)
        theirs = halves[0] + halves[1]
        print(f"{shop.name:49}{'with the peer':>22}{'between its halves':>22}")
        print(f"{'':32}{'samples':>9}{'% kept':>8}" + 2 * f"{'self':>11}{'inclusive':>11}")
        print_row(peer_name, halves, None)
        for name, daemon in daemons.items():
            halves = [Counter(), Counter()]
            for stacks, half in zip(halves, span.halves()):
                for sample in samples_of(daemon, half, [pid], "samples"):
                    stacks[wick_stack(sample)] += sample.weight
            print_row(f"wickd, {name}" + ("" if DAEMONS[name] else f", {rates(daemon, span)}"), halves, theirs)
        print_differences(halves[0] + halves[1], theirs)


def flags_against_inlining(settings: Settings) -> list[str]:
    known = run([str(settings.node), "--v8-options"], settings).output
    return [f"--no-{flag}" for flag in ("turbo-inlining", "maglev-inlining") if f"--{flag} " in known]


def compare(settings: Settings) -> None:
    print("The overlap of the distributions over methods, in percent, on Jetty and Express")
    measure(jetty(settings, "ProfiledShop"), "async-profiler", async_profiler, settings)
    measure(express(settings, *CPU_PROF), "node --cpu-prof", cpu_prof, settings)
    # A third opinion. A perf map knows nothing of inlined functions.
    control = express(settings, *PERF_MAP, *flags_against_inlining(settings))
    control.name += ", a control without inlining"
    measure(control, "perf with a perf map", perf_with_map, settings)
    print("target: at least 90% with the peer, with inlining\n")
