"""A small shop on one host: nginx in front of Python, Java, Node.js and Go, with PostgreSQL and Redis behind."""

import os
import random
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

from cgroups import Cgroups
from runs import Settings, workload_program
from servers import Sandbox

SOURCES = Path(__file__).with_name("shop")
PORTS = {"search": 8002, "feed": 8003, "rates": 8004, "world": 8005}
SCHEMA = """
create table stock as select item, 0 as sold from generate_series(0, 4) as item;
create table orders as select id, id % 50000 as customer from generate_series(1, 400000) as id;
create index by_customer on orders (customer);
analyze;
"""


class Shop:
    """Each program is started as its manual says, in a cgroup of its own."""

    def __init__(self, settings: Settings, folder: Path, cgroups: Cgroups) -> None:
        self.box = Sandbox(settings, folder, "drill")
        self.cgroups = cgroups
        self.processes: list[subprocess.Popen[bytes]] = []
        self.box.environment["PYTHONPATH"] = self.box.program("usr/lib/python3/dist-packages")
        self.java, self.node = str(settings.java), str(settings.node)
        data = self.box.data
        shutil.copytree(SOURCES, data, dirs_exist_ok=True)
        shutil.copy(workload_program(settings, "deadlock"), data / "indexer")
        subprocess.run(["go", "build", "-o", data / "rates", SOURCES / "rates.go"], check=True)
        subprocess.run([settings.java.with_name("javac"), "-d", data, SOURCES / "Search.java"], check=True)
        (data / "package.json").write_text('{"type": "module"}')
        words = [f"{random.Random(word).getrandbits(16):x}" for word in range(40)]
        (data / "archive").write_text(" ".join(random.Random(1).choices(words, k=40_000)))
        (data / "catalogue").write_text(" ".join(words))
        subprocess.run(["chmod", "-R", "a+rX", data], check=True)
        os.chown(data, self.box.user.pw_uid, self.box.user.pw_gid)

    def start(self, name: str, command: list[str], port: int | None = None) -> subprocess.Popen[bytes]:
        log = self.box.data.with_name(f"{name}.log")
        with self.cgroups.entered(name):
            self.processes.append(process := self.box.start(command, log))
        deadline = time.monotonic() + 60
        while port is not None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            if process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{name} did not start:\n{log.read_text()}")
            time.sleep(0.1)
        return process

    def job(self, name: str) -> subprocess.Popen[bytes]:
        return self.start(name, ["/usr/bin/python3", "jobs.py", name])

    def sql(self, text: str) -> None:
        self.box.finish([self.box.program("usr/lib/postgresql/*/bin/psql"), "-h", "127.0.0.1", "-c", text, "postgres"])

    def redis(self, *words: str) -> None:
        self.box.finish([self.box.program("usr/bin/redis-cli"), *words])

    def flag(self, service: str, name: str) -> None:
        if service == "app":
            self.redis("set", "flag", name)
        else:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"http://127.0.0.1:{PORTS[service]}/flag/{name}"
            ).close()

    def open(self) -> None:
        box = self.box
        box.finish([box.program("usr/lib/postgresql/*/bin/initdb"), "--no-sync", "--auth=trust", "cluster"])
        self.start("postgres", [box.program("usr/lib/postgresql/*/bin/postgres"), "-D", "cluster", "-k", ""], 5432)
        self.start("redis", [box.program("usr/bin/redis-server"), "--bind", "127.0.0.1", "--save", ""], 6379)
        self.start("search", [self.java, "Search"], PORTS["search"])
        self.start("feed", [self.node, "feed.js"], PORTS["feed"])
        self.start("rates", ["./rates"], PORTS["rates"])
        self.sql(SCHEMA)
        self.redis("eval", "for i = 1, 1000000 do redis.call('set', 'session:' .. i, i) end", "0")
        app = [box.program("usr/bin/gunicorn"), "--workers", "4", "--bind", "127.0.0.1:8001", "app"]
        self.app = self.start("app", app, 8001)
        self.indexer = self.start("indexer", ["./indexer"])
        nginx = [box.program("usr/sbin/nginx"), "-p", str(box.data), "-c", "nginx.conf", "-e", "stderr"]
        self.start("nginx", nginx, 8000)
        self.processes.append(box.start(["/usr/bin/python3", "world.py"], box.data.with_name("world.log")))

    def close(self) -> None:
        for process in self.processes:
            process.kill()
            process.wait()
