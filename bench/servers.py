"""How many of the stacks of Debian's PostgreSQL, Redis and nginx are whole, each under its usual load generator.

A stack counts as whole only if Wick calls it so and its outermost frame is the start of a program or a thread.
"""

import ctypes
import fcntl
import os
import pwd
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from runs import Settings, run

TARGET_PERCENT = 99.5
PORT = "8000"
CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1
ROOTS = {"_start", "_dl_start_user", "clone", "__clone", "clone3", "__clone3", "thread_start"}
METRICS = {
    "cpu": ["--metric", "cpu"],
    "off_cpu": ["--metric", "off_cpu"],
    # Idle threads have a few stacks and most of the waiting time, and could hide broken stacks in the rest.
    "not parked": ["--metric", "off_cpu", "--no-parked"],
}
NGINX_CONFIG = """
daemon off; worker_processes 2; pid nginx.pid;
events {{}}
http {{
  access_log access.log; gzip on; sendfile on;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  server {{ listen 127.0.0.1:{port}; root .; }}
}}
"""


class Sandbox:
    """A temporary folder, and programs that run in it as nobody."""

    def __init__(self, settings: Settings, folder: Path, group: str = "bench") -> None:
        self.user = pwd.getpwnam("nobody")
        self.data = folder / "data"
        self.data.mkdir(mode=0o700)
        os.chown(self.data, self.user.pw_uid, self.user.pw_gid)
        folder.chmod(0o755)
        # What was unpacked for that group of packages. The build folder may be closed to that user.
        self.unpacked = folder / "unpacked"
        shutil.copytree(settings.build / f"unpacked-{group}", self.unpacked, symlinks=True)
        subprocess.run(["chmod", "-R", "a+rX", self.unpacked], check=True)
        libraries = ":".join(map(str, self.unpacked.glob("**/lib/*-linux-gnu")))
        self.environment = {"PATH": os.defpath, "LC_ALL": "C", "LD_LIBRARY_PATH": libraries}

    def program(self, path: str) -> str:
        return str(next(self.unpacked.glob(path)))

    def start(self, command: list[str], log: Path) -> subprocess.Popen[bytes]:
        with log.open("w") as output:
            return subprocess.Popen(
                command,
                cwd=self.data,
                env=self.environment,
                user=self.user.pw_uid,
                group=self.user.pw_gid,
                extra_groups=[],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def finish(self, command: list[str]) -> None:
        log = self.data.with_name("step.log")
        if self.start(command, log).wait() != 0:
            sys.exit(f"{' '.join(command)} failed:\n{log.read_text()}")

    @contextmanager
    def running(self, command: list[str], is_ready: Callable[[], bool] = lambda: True) -> Iterator[int]:
        """The program must last for as long as it is needed."""
        log = self.data.with_name(Path(command[0]).name + ".log")
        with self.start(command, log) as process:
            try:
                deadline = time.monotonic() + 60
                while not is_ready():
                    if process.poll() is not None or time.monotonic() > deadline:
                        sys.exit(f"{command[0]} did not start:\n{log.read_text()}")
                    time.sleep(0.05)
                yield process.pid
                if process.poll() is not None:
                    sys.exit(f"{command[0]} ended early:\n{log.read_text()}")
            finally:
                process.terminate()


@dataclass
class Server:
    command: list[str]
    is_ready: Callable[[], bool]  # Judged by a file that it writes once it listens.
    load: list[str]  # Runs until it is stopped.
    batch: list[str] = field(default_factory=list)  # Under a second of that load.
    prepare: list[str] | None = None


@contextmanager
def private_network() -> Iterator[None]:
    """Only loopback, on which every port is free and which no other program can reach."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/self/ns/net") as before:
        if libc.unshare(CLONE_NEWNET) != 0:
            sys.exit(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
        try:
            with socket.socket() as handle:
                fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", IFF_UP))
            yield
        finally:
            libc.setns(before.fileno(), CLONE_NEWNET)


def postgres(box: Sandbox) -> Server:
    programs = Path(box.program("usr/lib/postgresql/*/bin/postgres")).parent
    cluster = box.data / "cluster"
    box.finish([str(programs / "initdb"), "--no-sync", "--auth=trust", str(cluster)])
    state = cluster / "postmaster.pid"
    pgbench = [box.program("usr/lib/postgresql/*/bin/pgbench"), "--host", "127.0.0.1", "--port", PORT]
    return Server(
        [str(programs / "postgres"), "-D", str(cluster), "-k", "", "-h", "127.0.0.1", "-p", PORT],
        lambda: state.exists() and "ready" in state.read_text().split(),
        [*pgbench, "--client=4", "--time=86400", "postgres"],
        [*pgbench, "--client=4", "--transactions=2500", "--select-only", "--no-vacuum", "postgres"],
        [*pgbench, "--initialize", "--scale=4", "postgres"],
    )


def redis(box: Sandbox) -> Server:
    state = box.data / "redis.pid"
    client = [box.program("usr/bin/redis-benchmark"), "-h", "127.0.0.1", "-p", PORT, "-q", "-r", "9999"]
    return Server(
        [box.program("usr/bin/redis-server"), "--bind", "127.0.0.1", "--port", PORT, "--pidfile", str(state)],
        state.exists,
        [*client, "-l", "-n", "9999"],
        [*client, "-t", "set,get", "-n", "30000"],
    )


def nginx(box: Sandbox) -> Server:
    (box.data / "nginx.conf").write_text(NGINX_CONFIG.format(port=PORT))
    (box.data / "index.html").write_text("".join(f"<p>{number}</p>\n" for number in range(100)))
    for name in ("nginx.conf", "index.html"):
        (box.data / name).chmod(0o644)
    return Server(
        [box.program("usr/sbin/nginx"), "-p", str(box.data), "-c", "nginx.conf", "-e", "stderr"],
        (box.data / "nginx.pid").exists,
        [box.program("usr/bin/wrk"), "-t1", "-c16", "-d24h", "-H", "Accept-Encoding: gzip", f"http://127.0.0.1:{PORT}"],
    )


def stacks_of(settings: Settings, profile: Path, options: list[str]) -> Counter[tuple[str, ...]]:
    """From the root to the leaf, without the process."""
    stacks: Counter[tuple[str, ...]] = Counter()
    command = [settings.wick, "export", "--format", "folded", "-o", "-", *options, str(profile)]
    for line in run(command, settings).output.splitlines():
        frames, weight = line.rsplit(" ", 1)
        stacks[tuple(frames.split(";")[1:])] += int(weight)
    return stacks


def judge(name: str, settings: Settings, profile: Path) -> bool:
    is_met = True
    for metric, options in METRICS.items():
        stacks = stacks_of(settings, profile, options)
        if not stacks:
            sys.exit(f"{name} has no {metric} time")
        unlabelled = stacks_of(settings, profile, [*options, "--label", "unwind!=?*"])
        whole = Counter({stack: weight for stack, weight in unlabelled.items() if stack and stack[0] in ROOTS})
        shares = "".join(f"{100 * part.total() / stacks.total():10.3f}" for part in (unlabelled, whole))
        print(f"{name:12}{metric:12}{stacks.total() / 1e9:9.1f}{len(stacks):8}{shares}")
        for stack, weight in (stacks - whole).most_common(3):
            print(f"    {100 * weight / stacks.total():.3f}% is not whole, and starts with {' > '.join(stack[:3])}")
        is_met &= 100 * whole.total() / stacks.total() >= TARGET_PERCENT
    return is_met


def compare(settings: Settings) -> None:
    print(f"Servers under load, for {settings.seconds:g} s each. Shares are in percent of the time")
    print(f"{'':24}{'seconds':>9}{'stacks':>8}{'no label':>10}{'whole':>10}")
    missed = []
    for name, set_up in {"PostgreSQL": postgres, "Redis": redis, "nginx": nginx}.items():
        profile = settings.scratch / f"{name}.pb.gz"
        with private_network(), tempfile.TemporaryDirectory() as folder:
            box = Sandbox(settings, Path(folder))
            server = set_up(box)
            with box.running(server.command, server.is_ready) as pid:
                if server.prepare:
                    box.finish(server.prepare)
                with box.running(server.load):
                    options = ["-p", str(pid), "-d", f"{settings.seconds}s", "-o", str(profile)]
                    run([settings.wick, "record", *options], settings)
        if not judge(name, settings, profile):
            missed.append(name)
    verdict = f"MISSED by {', '.join(missed)}" if missed else "met"
    print(f"target: at least {TARGET_PERCENT}% whole; {verdict}\n")
