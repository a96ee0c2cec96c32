"""The bytes that one host stores and pushes, and what that makes for a fleet. See docs/reference/performance.md."""

import json
import shutil
import subprocess
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import reports
import soak_loads
from runs import Daemon, Load, Settings, run, running_daemon

STORES = ["pyroscope", "parca", "otlp"]
WINDOWS = 2
LOADS = {
    "One steady service": [f"sqlite3 :memory: '{reports.QUERY.replace('200000', '200000000')}'"],
    "Builds and tools": reports.LOADS,
}


class Sink(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


def push(daemon: Daemon, store: str, port: int, minutes: float) -> str:
    state = daemon.settings.scratch / "state"
    words = ["push", f"--{store}", f"http://127.0.0.1:{port}", "--once", "--json", "--state", str(state)]
    ended = run([daemon.settings.wick, "--socket", str(daemon.socket), *words], daemon.settings)
    shutil.rmtree(state)
    sent = json.loads(ended.output)
    return (
        f"  {store:10}{sent['accepted_bytes'] / minutes / 1000:8.1f} kB{sent['accepted_profiles'] / minutes:6.0f}"
        f" requests{1000 * ended.cpu_seconds / minutes:6.0f} ms of CPU"
    )


def measure(settings: Settings, name: str, port: int) -> None:
    settings = replace(settings, scratch=settings.scratch / name.split()[0])
    settings.scratch.mkdir()
    soak_loads.prepare_build(settings.scratch)
    script = "".join(f"while :; do {load}; done & " for load in LOADS[name]) + "wait"
    with Load(["sh", "-c", script], settings.scratch, stdout=subprocess.DEVNULL) as load:
        with running_daemon(settings, load.pid) as daemon:
            while len(stored := daemon.ask("list")["profiles"]) < WINDOWS:
                time.sleep(1)
            minutes = sum(file["duration_ns"] for file in stored) / 60e9
            print(f"{name}\n  {'on disk':10}{sum(file['bytes'] for file in stored) / minutes / 1000:8.1f} kB")
            for store in STORES:
                print(push(daemon, store, port, minutes), flush=True)


def compare(settings: Settings) -> None:
    print("A minute of one host")
    with ThreadingHTTPServer(("127.0.0.1", 0), Sink) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in LOADS:
            measure(settings, name, server.server_port)
        server.shutdown()
    print()
