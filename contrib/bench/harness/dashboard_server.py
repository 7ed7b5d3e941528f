"""`queuety web` on a trial's database, and a client for it."""

import json
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection

from harness.loopback import HOST, free_port, is_listening
from harness.sides.queuety import QueuetySide


@dataclass(frozen=True)
class Page:
    status: int
    text: str


@dataclass(frozen=True)
class Dashboard:
    port: int
    token: str

    def call(self, path: str, body: object = None) -> None:
        """Use the JSON API, with a POST if there is a body. Raises unless that succeeds."""
        if (page := self.get(path, None if body is None else json.dumps(body))).status >= 300:
            raise RuntimeError(f"{path} answered {page.status}: {page.text}")

    def get(self, path: str, body: str | None = None) -> Page:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        with closing(HTTPConnection(HOST, self.port, timeout=60)) as connection:
            connection.request("POST" if body else "GET", path, body, headers)
            response = connection.getresponse()
            return Page(response.status, response.read().decode())


@contextmanager
def serving(side: QueuetySide) -> Iterator[Dashboard]:
    port, token = free_port(), secrets.token_hex(16)
    arguments = ("web", "--host", HOST, "--port", str(port))
    with side.command(*arguments, QUEUETY_DASHBOARD__TOKEN=token) as web:
        web.wait_until(lambda: is_listening(port), "the dashboard to listen", seconds=30)
        yield Dashboard(port, token)
