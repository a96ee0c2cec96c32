"""row_lock.py UNPACKED FOLDER: a client waits for a row that another connection has locked.

Starts the PostgreSQL in UNPACKED as nobody, with its files in FOLDER, on a loopback that no other program can reach.
Prints the pids as JSON once the client waits, frees the row on SIGUSR1, and ends on a second one.
"""

import ctypes
import fcntl
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import psycopg2  # type: ignore

CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1
NOBODY = 65534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--pdeathsig=QUIT"]


def connect() -> Any:
    return psycopg2.connect(host="127.0.0.1", port=5432, user="nobody", dbname="postgres")


def start_server(unpacked: Path, folder: Path) -> subprocess.Popen[bytes]:
    if ctypes.CDLL(None).unshare(CLONE_NEWNET) != 0:
        sys.exit("cannot make a network namespace")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", IFF_UP))

    # The build folder may be closed to that user.
    for part in [*unpacked.glob("usr/*/postgresql"), *unpacked.glob("**/lib/*-linux-gnu")]:
        skipped = shutil.ignore_patterns("bitcode", "man")
        shutil.copytree(part, folder / part.relative_to(unpacked), symlinks=True, ignore=skipped)
    subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
    programs = next(folder.glob("usr/lib/postgresql/*/bin"))
    libraries = ":".join(map(str, folder.glob("**/lib/*-linux-gnu")))
    env = {"PATH": os.defpath, "LC_ALL": "C", "LD_LIBRARY_PATH": libraries}
    data = folder / "data"
    data.mkdir(mode=0o700)
    os.chown(data, NOBODY, NOBODY)
    os.chdir(data)
    initdb = [str(programs / "initdb"), "--no-sync", "--auth=trust", str(data)]
    subprocess.run(AS_NOBODY + initdb, env=env, stdout=sys.stderr, check=True)
    postgres = [str(programs / "postgres"), "-D", str(data), "-F", "-k", "", "-h", "127.0.0.1", "-p", "5432"]
    server = subprocess.Popen(AS_NOBODY + postgres, env=env)
    state = data / "postmaster.pid"
    while not (state.exists() and "ready" in state.read_text().split()):
        if server.poll() is not None:
            sys.exit("PostgreSQL did not start")
        time.sleep(0.05)
    return server


def main(unpacked: str, folder: str) -> None:
    server = start_server(Path(unpacked), Path(folder))
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    holder, idle = connect(), connect()
    idle.autocommit = True
    holder.cursor().execute("create table account as select 1 as balance")
    holder.commit()
    holder.cursor().execute("update account set balance = 2")
    client = subprocess.Popen([sys.executable, __file__])
    cursor = idle.cursor()
    waiting: list[int] = []
    while not waiting:
        time.sleep(0.05)
        cursor.execute("select pid, wait_event_type from pg_stat_activity")
        states = dict(cursor.fetchall())
        waiting = [pid for pid, state in states.items() if state == "Lock"]
    others = [server.pid, *(pid for pid in states if pid not in waiting)]
    print(json.dumps({"client": client.pid, "backend": waiting[0], "idle": others}), flush=True)

    signal.sigwait([signal.SIGUSR1])  # Holds the row.
    holder.commit()
    client.wait()
    print("done", flush=True)
    signal.sigwait([signal.SIGUSR1])
    server.send_signal(signal.SIGQUIT)
    server.wait()


def transfer() -> None:
    connect().cursor().execute("update account set balance = 3")


if len(sys.argv) > 1:
    main(*sys.argv[1:])
else:
    transfer()
