"""What is not on the shop's host, and so is not profiled: its customers, and its payment provider."""

import random
import threading
import time
import urllib.request
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ROUTES = ["shop", "search", "feed", "rates", "catalogue"]
CUSTOMERS = 4  # Of each route.
REQUESTS_A_SECOND = 3  # Of each customer.

flag = ""


class Provider(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        global flag
        if self.path.startswith("/flag/"):
            flag = self.path.removeprefix("/flag/")
        time.sleep(0.6 if flag == "provider" else 0.005)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *message: object) -> None:
        pass


def visit(route: str) -> None:
    while True:
        time.sleep(random.expovariate(REQUESTS_A_SECOND))
        path = "archive" if route == flag == "catalogue" else route
        request = urllib.request.Request(f"http://127.0.0.1:8000/{path}", headers={"Accept-Encoding": "gzip"})
        with suppress(OSError), urllib.request.urlopen(request) as reply:
            reply.read()


for name in ROUTES * CUSTOMERS:
    threading.Thread(target=visit, args=[name], daemon=True).start()
ThreadingHTTPServer(("127.0.0.1", 8005), Provider).serve_forever()
