"""A service on loopback that limits requests and tokens in a sliding window, as model APIs do."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.loopback import HOST

ANSWER_SECONDS = 0.02


@dataclass(frozen=True)
class Quota:
    requests: int
    tokens: int
    window: float


@dataclass(frozen=True)
class Call:
    at: float
    tokens: int


class MockApi(ThreadingHTTPServer):
    """`GET /N` uses N tokens and answers with that number, or with 429 and `Retry-After`."""

    request_queue_size = 128

    def __init__(self, quota: Quota) -> None:
        super().__init__((HOST, 0), _Handler)
        self.quota = quota
        self.accepted: list[Call] = []
        self.refusals = 0
        self._lock = threading.Lock()

    def admit(self, tokens: int) -> float:
        """Count a call and return 0, or return the seconds until it would fit."""
        with self._lock:
            now, total = time.monotonic(), tokens
            for requests, call in enumerate(reversed(self.accepted), start=2):
                lapses_in = call.at + self.quota.window - now
                if lapses_in <= 0:
                    break
                total += call.tokens
                if requests > self.quota.requests or total > self.quota.tokens:
                    self.refusals += 1
                    # Real services round up to a second of their minute.
                    unit = self.quota.window / 60
                    return math.ceil(lapses_in / unit) * unit
            self.accepted.append(Call(now, tokens))
            return 0


class _Handler(BaseHTTPRequestHandler):
    server: MockApi

    def do_GET(self) -> None:
        tokens = int(self.path.removeprefix("/"))
        if wait := self.server.admit(tokens):
            self.send_response_only(HTTPStatus.TOO_MANY_REQUESTS)
            self.send_header("Retry-After", f"{wait:g}")
            self.end_headers()
        else:
            time.sleep(ANSWER_SECONDS)
            self.send_response_only(HTTPStatus.OK)
            self.end_headers()
            self.wfile.write(str(tokens).encode())


@contextmanager
def serving(quota: Quota) -> Iterator[MockApi]:
    with MockApi(quota) as api:
        threading.Thread(target=api.serve_forever, daemon=True).start()
        try:
            yield api
        finally:
            api.shutdown()
