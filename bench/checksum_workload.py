"""checksum_workload.py ROUNDS CHECKSUM_BYTES: a fixed amount of work in Debian's Python, SQLite, zlib and OpenSSL.

Each round ends with a CRC of so many bytes, which is where a regression is planted. Prints the CPU seconds of the
rounds and of their CRCs.
"""

import hashlib
import json
import sqlite3
import sys
import time
import zlib


def main() -> None:
    rounds, checksum_bytes = map(int, sys.argv[1:])
    rows = [(i, f"name {i * 7919 % 1000}") for i in range(300)]
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE items (id, name)")
    database.executemany("INSERT INTO items VALUES (?, ?)", rows)
    block = bytes(range(256)) * 256
    checksum_seconds = 0.0
    start = time.process_time()
    for _ in range(rounds):
        text = json.dumps(database.execute("SELECT * FROM items ORDER BY name").fetchall()).encode()
        json.loads(text)
        hashlib.sha256(zlib.compress(text)).digest()
        before = time.process_time()
        for offset in range(0, checksum_bytes, len(block)):
            zlib.crc32(memoryview(block)[: checksum_bytes - offset])
        checksum_seconds += time.process_time() - before
    print(time.process_time() - start, checksum_seconds)


if __name__ == "__main__":
    main()
