"""How much of Jetty's and Express's time is whole and named, and whether `wick diff` finds a planted regression.

docs/reference/performance.md gives the method.
"""

import math
import os
import signal
import time
from collections import Counter
from contextlib import ExitStack

import meter
from jit_servers import Shop, express, jetty, listening, traffic
from profilers import ROOTS
from runs import Daemon, Load, Settings, running_daemon
from samples import Frame, Sample, Span, samples_of

METRICS = {"cpu": ("cpu",), "blocked": ("blocked",), "not parked": ("blocked", "--no-parked")}
HEADINGS = f"{'':14}{'seconds':>9}{'whole':>9}{'and named':>11}{'nameless native':>17}"
JVMS, REST_MS = 10, 50


def is_generated(frame: Frame) -> bool:
    return not frame.module.startswith("/") and frame.module != "[vdso]"


def why_broken(sample: Sample) -> str:
    if sample.unwind:
        return f"unwind={sample.unwind}"
    # The very first frame has no name in a stripped program.
    return "" if any(ROOTS.search(frame.function) for frame in sample.frames[-2:]) else "no label, but no root either"


def why_unnamed(sample: Sample) -> str:
    nameless = (frame for frame in sample.frames if is_generated(frame) and not frame.function)
    return next((f"whole, with a nameless frame in {frame.module}" for frame in nameless), "")


def print_shares(daemon: Daemon, span: Span, pids: list[int]) -> None:
    for title, metric in METRICS.items():
        total = whole = native = 0
        reasons: Counter[str] = Counter()
        for sample in samples_of(daemon, span, pids, *metric):
            broken = why_broken(sample)
            total += sample.weight
            whole += 0 if broken else sample.weight
            native += sample.weight * any(not frame.function and not is_generated(frame) for frame in sample.frames)
            reasons[broken or why_unnamed(sample)] += sample.weight
        if not total:
            print(f"  {title:12}     none")
            continue
        shares = [100 * part / total for part in (whole, reasons.pop("", 0), native)]
        print(f"  {title:12}{total / 1e9:9.1f}{shares[0]:9.2f}{shares[1]:11.2f}{shares[2]:17.2f}")
        for reason, weight in reasons.most_common():
            print(f"{'':16}{100 * weight / total:.2f}% {reason}")


def next_span(seconds: float) -> Span:
    """Returns when it begins."""
    since = math.ceil(time.time())
    sleep_until(since)
    return Span(since, since + max(2, round(seconds)))


def sleep_until(moment: float) -> None:
    time.sleep(max(0, moment - time.time()))


def rates(daemon: Daemon, span: Span) -> str:
    steps = daemon.ask("timeline", "--since", f"@{span.since}", "--until", f"@{span.until}")["rates"]
    hertz = [step["frequency"] for step in steps]
    return f"{min(hertz)} to {max(hertz)} Hz"


def serve(shop: Shop, port: int, settings: Settings) -> tuple[Span, float]:
    with traffic(port, settings.tool_cpu, settings) as load:
        time.sleep(shop.warm_up)
        span = next_span(settings.seconds * 0.75)
        sleep_until(span.until + 1)  # The daemon gets samples once a second.
    return span, load.requests_a_second


def across_a_restart(shop: Shop, settings: Settings) -> None:
    """The first server is older than the daemon, and has ended when the daemon is asked."""
    with Load(["sh", "-c", f"{shop.script()}; {shop.script(shop.planted_rivals)}"], settings.scratch) as shell:
        pid, port = listening(shell, settings)
        with running_daemon(settings, shell.pid, {}) as daemon:
            before, requests = serve(shop, port, settings)
            os.kill(pid, signal.SIGTERM)
            slower, port = listening(shell, settings)
            after, _ = serve(shop, port, settings)
            os.kill(slower, signal.SIGTERM)
            print(f"{shop.name}, {requests:.0f} requests a second, at {rates(daemon, before)}\n{HEADINGS}")
            print_shares(daemon, before, [pid])
            diff = daemon.ask("diff", "-n", "0", *(f"@{span.since}..@{span.until}" for span in (before, after)))
    names = [row["name"] for row in diff["rows"]]
    place = f"row {names.index(shop.planted_in) + 1}" if shop.planted_in in names else "in NO row"
    print(f"  wick diff: {shop.planted_in} is {place}. Changes, in percent of the CPU time before:")
    for row in diff["rows"][:3]:
        print(f"    {100 * row['delta'] / diff['sum']['base']:+6.1f} {row['name'][:100]}", flush=True)


def compare(settings: Settings) -> None:
    print("Jetty and Express without flags, with the default daemon. Shares are in percent of the time")
    for shop in (jetty(settings), express(settings)):
        across_a_restart(shop, settings)
    print("targets: at least 99% whole and named; the regression in row 1\n")


def compare_many(settings: Settings) -> None:
    shop = jetty(settings)
    with ExitStack() as stack:
        pids, loads = [], []
        for _ in range(JVMS):
            shell = stack.enter_context(Load(["sh", "-c", f"exec {shop.script()}"], settings.scratch))
            pid, port = listening(shell, settings)
            pids.append(pid)
            loads.append(stack.enter_context(traffic(port, settings.tool_cpu, settings, REST_MS)))
        daemon = stack.enter_context(running_daemon(settings, pids, {}))
        time.sleep(settings.seconds * 0.75)  # For the controller to settle.
        span = next_span(3 * settings.seconds)  # By default a minute, with one rotation.
        since, before = time.time(), daemon.ask("status")
        memory = []
        while time.time() < span.until:
            sleep_until(min(time.time() + 5, span.until))
            memory.append(meter.measure(before["pid"]).mebibytes)
        after, seconds = daemon.ask("status"), time.time() - since
        cores = (sum(after["cpu_seconds"].values()) - sum(before["cpu_seconds"].values())) / seconds
        counted, budget = sum(after["memory_bytes"].values()), after["budget"]
        print(f"{JVMS} Jettys on {shop.name} with the default daemon, at {rates(daemon, span)}")
        print(f"  CPU: {100 * cores:.2f}% of a core, {cores / budget['cores']:.2f} of its budget")
        print(f"  memory: {counted / 2**20:.0f} MiB, {counted / budget['memory_bytes']:.2f} of its budget")
        print(f"  from outside, with shared pages in proportion: at most {max(memory):.0f} MiB\n{HEADINGS}")
        print_shares(daemon, span, pids)
    print(f"  {sum(load.requests_a_second for load in loads):.0f} requests a second in all")
    print("targets: at most 1 of each budget, at 99 Hz\n")
