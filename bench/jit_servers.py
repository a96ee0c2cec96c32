"""The Java and Node.js workloads in jit/, started without flags, and the load on them."""

import os
import re
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from runs import Load, Settings, run

SOURCES = Path(__file__).resolve().with_name("jit")
RIVALS = 16


@dataclass
class Shop:
    name: str
    command: list[str]  # Without RIVALS.
    loop: list[str]
    warm_up: float  # Seconds of load, after which little is still compiled.
    planted_in: str
    planted_rivals: int  # Takes about a tenth of the CPU time, once fully compiled.

    def script(self, rivals: int = RIVALS) -> str:
        return shlex.join([*self.command, str(rivals)]) + " 2>>shop.log"


def version(program: Path, option: str) -> str:
    said = subprocess.run([program, option], check=True, capture_output=True, text=True)
    return str(re.findall(r"\d+\.[\d._]+", said.stdout + said.stderr)[0])


def jetty(settings: Settings, main: str = "Shop") -> Shop:
    classes = settings.scratch / "classes"
    path = f"{classes}:{settings.build}/jit-libraries/*"
    if not classes.exists():
        classes.mkdir()
        javac = str(settings.java.with_name("javac"))
        run([javac, "-cp", path, "-d", str(classes), *map(str, SOURCES.glob("*.java"))], settings)
    java = [str(settings.java), "-cp", path]
    name = f"Java {version(settings.java, '-version')}"
    return Shop(name, [*java, main], [*java, "Loop"], settings.seconds, "Shop.rank", 8000)


def express(settings: Settings, *flags: str) -> Shop:
    command = [str(settings.node), *flags, str(SOURCES / "shop.js"), str(settings.build / "jit-libraries")]
    loop = [str(settings.node), str(SOURCES / "loop.js")]
    return Shop(f"Node.js {version(settings.node, '--version')}", command, loop, settings.seconds / 3, "rank", 8000)


def listening(shell: Load, settings: Settings) -> tuple[int, int]:
    """The pid and the port of the next shop that `shell` starts."""
    words = shell.output.readline().split()
    if len(words) != 2:
        sys.exit(f"the server did not start:\n{(settings.scratch / 'shop.log').read_text()[-2000:]}")
    return int(words[0]), int(words[1])


@dataclass
class Traffic:
    pid: int  # wrk's.
    requests_a_second: float = 0  # Known when it has ended.


@contextmanager
def traffic(port: int, cpu: int, settings: Settings, rest_ms: int = 0) -> Iterator[Traffic]:
    """As much as 16 connections can send, or one connection that rests between requests."""
    unpacked = settings.build / "unpacked-bench"
    libraries = ":".join(map(str, unpacked.glob("usr/lib/*-linux-gnu")))
    command = ["taskset", "-c", str(cpu), str(unpacked / "usr/bin/wrk"), "-t1", "-d24h"]
    command += ["-s", str(SOURCES / "requests.lua"), "-c1" if rest_ms else "-c16", f"http://127.0.0.1:{port}"]
    command += [str(rest_ms)] if rest_ms else []
    with Load(command, settings.scratch, env={**os.environ, "LD_LIBRARY_PATH": libraries}) as wrk:
        result = Traffic(wrk.pid)
        yield result
        os.kill(wrk.pid, signal.SIGINT)
        said = wrk.output.read()
    rate = re.search(r"Requests/sec:\s*([\d.]+)", said)
    if not rate or float(rate[1]) == 0 or "Non-2xx" in said:
        sys.exit(f"the server did not answer well:\n{said}")
    result.requests_a_second = float(rate[1])
