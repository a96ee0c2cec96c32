"""The shop's web app, for gunicorn. It reads its feature flags from Redis at each request."""

import json
import os
import random
import time
import urllib.request
from collections.abc import Callable
from typing import Any

import psycopg2  # type: ignore
import redis  # type: ignore

database = psycopg2.connect(host="127.0.0.1", user="nobody", dbname="postgres")
database.autocommit = True
cache = redis.Redis("127.0.0.1")


def take_stock(item: int) -> Any:
    with database.cursor() as cursor:
        cursor.execute("update stock set sold = sold + 1 where item = %s returning sold", [item])
        return cursor.fetchone()[0]


def count_orders(customer: int) -> Any:
    with database.cursor() as cursor:
        cursor.execute("select count(*) from orders where customer = %s", [customer])
        return cursor.fetchone()[0]


def fetch_rate() -> Any:
    with urllib.request.urlopen("http://127.0.0.1:8004/rates") as reply:
        return json.load(reply)


def charge_card() -> Any:
    with urllib.request.urlopen("http://127.0.0.1:8005/charge") as reply:
        return reply.read()


def render_invoice(lines: int) -> int:
    size = 0
    for line in range(lines):
        size += len(f"{line:08d} {line * 0.19:10.2f}")
    return size


def write_audit(seconds: float) -> None:
    with open(f"audit-{os.getpid()}.log", "ab", buffering=0) as log:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            log.write(b"order\n" * 50)
            os.fsync(log.fileno())


def retry_with_backoff() -> None:
    time.sleep(0.4)


def application(environment: dict[str, Any], start_response: Callable[[str, list[Any]], None]) -> list[bytes]:
    flag = cache.get("flag")
    order = {"sold": take_stock(random.randrange(5)), "orders": count_orders(random.randrange(50_000))}
    order["rate"] = fetch_rate()
    order["size"] = render_invoice(40_000 if flag == b"invoice" else 200)
    if random.random() < 0.3:
        charge_card()
    if flag == b"audit":
        write_audit(0.12)
    if flag == b"backoff" and random.random() < 0.2:
        retry_with_backoff()
    start_response("200 OK", [("Content-Type", "application/json")])
    return [json.dumps(order).encode()]
