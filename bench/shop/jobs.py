"""Usage: jobs.py JOB. The shop's batch jobs. Each runs until it is stopped, or killed."""

import sys
import time

import psycopg2  # type: ignore
import redis  # type: ignore


def settle_orders() -> None:
    database = psycopg2.connect(host="127.0.0.1", user="nobody", dbname="postgres")
    database.cursor().execute("update stock set sold = 0 where item = 1")
    time.sleep(10)  # Holds the row.
    database.commit()
    time.sleep(3600)


def sweep_sessions() -> None:
    cache = redis.Redis("127.0.0.1")
    while True:
        cache.keys("*expired*")
        time.sleep(1.5)


def load_rows() -> None:
    rows = []
    while True:
        rows.append(b"row" * 400_000)
        time.sleep(0.04)


{"settle": settle_orders, "sweep": sweep_sessions, "report": load_rows}[sys.argv[1]]()
