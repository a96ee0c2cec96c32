"""The incidents of the drill, each with its true cause."""

import os
import signal
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from drill_stack import Shop

End = Callable[[], object]


@dataclass
class Incident:
    name: str
    begin: Callable[[Shop], End]
    kind: str
    comm: str
    function: str = ""  # In the stack of the finding.
    says: str = ""  # In its summary.

    def is_named_by(self, finding: dict[str, Any]) -> bool:
        return (
            (finding["kind"], finding["comm"]) == (self.kind, self.comm)
            and self.function in " ".join(finding["frames"])
            and self.says in finding["summary"]
        )


def flag(service: str, name: str) -> Callable[[Shop], End]:
    def begin(shop: Shop) -> End:
        shop.flag(service, name)
        return partial(shop.flag, service, "")

    return begin


def stop(process: subprocess.Popen[bytes]) -> End:
    def end() -> None:
        process.terminate()
        process.wait()

    return end


def job(name: str) -> Callable[[Shop], End]:
    return lambda shop: stop(shop.job(name))


def drop_index(shop: Shop) -> End:
    shop.sql("drop index by_customer")
    return partial(shop.sql, "create index by_customer on orders (customer)")


def lower_cpu_limit(shop: Shop) -> End:
    shop.cgroups.limit_cpu("app", 1000)
    return partial(shop.cgroups.limit_cpu, "app", None)


def compress_backup(shop: Shop) -> End:
    threads = 2 * len(os.sched_getaffinity(0))
    backup = shop.start("backup", ["sh", "-c", f"exec xz -0 -T{threads} </dev/urandom >/dev/null"])
    shop.cgroups.favour("backup", 100)  # At an equal share, the scheduler lets the light services go first.
    return stop(backup)


def outgrow_limit(shop: Shop) -> End:
    report = shop.job("report")
    shop.cgroups.limit_memory("report", 256 << 20)
    return stop(report)


def kill_worker(shop: Shop) -> End:
    workers = Path(f"/proc/{shop.app.pid}/task/{shop.app.pid}/children").read_text().split()
    os.kill(int(workers[0]), signal.SIGKILL)
    return lambda: None


def deadlock(shop: Shop) -> End:
    shop.indexer.send_signal(signal.SIGUSR1)
    return lambda: None


ROW_LOCK = Incident("a row lock held by a batch job", job("settle"), "lock", "python3", "settle_orders")

# The last one lasts.
INCIDENTS = [
    Incident("Python: a CPU regression", flag("app", "invoice"), "cpu", "gunicorn", "render_invoice"),
    ROW_LOCK,
    Incident("Java: a CPU regression", flag("search", "rank"), "cpu", "java", "rankAll"),
    Incident("Node.js: a blocked event loop", flag("feed", "index"), "stall", "node", "rebuildIndex"),
    Incident("Python: a slow file", flag("app", "audit"), "disk", "gunicorn", "write_audit", "audit-"),
    Incident("Java: a collector's pause", flag("search", "evict"), "stall", "java", says="garbage collection"),
    Incident("Go: a CPU regression", flag("rates", "recompute"), "cpu", "rates", "recomputeRates"),
    Incident("a slow payment provider", flag("world", "provider"), "upstream", "gunicorn", "charge_card", ":8005"),
    Incident("Redis: KEYS on a million keys", job("sweep"), "stall", "redis-server", "keysCommand"),
    Incident("a lowered CPU limit", lower_cpu_limit, "throttled", "gunicorn"),
    Incident("Java: a monitor held in a sleep", flag("search", "reload"), "lock", "java", "reloadDictionary"),
    Incident("a backup that takes every CPU", compress_backup, "neighbour", "xz"),
    Incident("Node.js: a leak", flag("feed", "sessions"), "memory", "node", "rememberSession"),
    Incident("Go: a slow answer", flag("rates", "slow"), "upstream", "gunicorn", "fetch_rate", ":8004"),
    Incident("PostgreSQL: a dropped index", drop_index, "cpu", "postgres", "ExecScan"),
    Incident("a job that outgrows its cgroup", outgrow_limit, "killed", "python3", "load_rows", "256 MiB"),
    Incident("nginx: costly compression", flag("world", "catalogue"), "cpu", "nginx", "deflate"),
    Incident("Python: a sleep in a handler", flag("app", "backoff"), "stall", "gunicorn", "retry_with_backoff"),
    Incident("a worker killed by hand", kill_worker, "killed", "gunicorn", says="SIGKILL"),
    Incident("C: a deadlock", deadlock, "hung", "indexer", says="flush_journal"),
]
