"""A job in numpy and pandas, for ever. Only one function multiplies, only one compresses, and only one sleeps."""

import importlib
import time
import zlib
from typing import Any

# Debian has no types for them.
numpy: Any = importlib.import_module("numpy")
pandas: Any = importlib.import_module("pandas")


def multiply(matrix: Any) -> Any:
    return matrix @ matrix


def summarize(orders: Any) -> Any:
    totals = orders.groupby("buyer")["price"].agg(["sum", "mean"]).reset_index()
    return orders.merge(totals, on="buyer").sort_values("sum").head(5000)


def compress(text: str) -> bytes:
    return zlib.compress(text.encode())


def charge() -> None:
    time.sleep(0.06)


random = numpy.random.default_rng(1)
while True:
    multiply(random.random((900, 900)))
    best = summarize(pandas.DataFrame({"buyer": random.integers(0, 5000, 200_000), "price": random.random(200_000)}))
    best["label"] = best.apply(lambda row: f"{row.buyer:.0f}: {row.price:.2f}", axis=1)
    compress(best.to_csv())
    charge()
