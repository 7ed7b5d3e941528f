"""A proxy on loopback in front of a trial's PostgreSQL, to add latency and to count statements."""

import socket
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from urllib.parse import urlsplit

from harness.loopback import HOST

ROUND_TRIP_SECONDS = 0.02
# Each message from the server starts with its kind, and its length without that first byte.
HEADER = struct.Struct("!cI")
COMMAND_COMPLETE = b"C"


class Proxy:
    """Relays each connection on threads. Data is held for half of `round_trip` each way."""

    def __init__(self, url: str, listener: socket.socket, round_trip: float) -> None:
        parts = urlsplit(url)
        address = f"{parts.username}:{parts.password}@{HOST}:{listener.getsockname()[1]}"
        # Encrypted messages could not be counted.
        plain = "sslmode=disable&gssencmode=disable"
        self.url = parts._replace(netloc=address, query=plain).geturl()
        self.round_trip = round_trip
        self._server_port = parts.port or 5432
        self._listener = listener
        self._counters: list[_StatementCounter] = []

    @property
    def statements(self) -> int:
        """How many the server has completed so far, BEGIN and COMMIT included."""
        return sum(counter.count for counter in self._counters)

    def serve(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection((HOST, self._server_port))
                counter = _StatementCounter()
                self._counters.append(counter)
                _in_background(self._relay, client, server, lambda _: None)
                _in_background(self._relay, server, client, counter.read)

    def _relay(
        self, source: socket.socket, target: socket.socket, observe: Callable[[bytes], None]
    ) -> None:
        # Reading goes on while earlier data is held, so that the delay does not limit bandwidth.
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        held: SimpleQueue[tuple[float, bytes]] = SimpleQueue()
        _in_background(_deliver, held, target)
        with suppress(OSError):
            while data := source.recv(2**20):
                held.put((time.monotonic() + self.round_trip / 2, data))
                observe(data)
        held.put((0, b""))


class _StatementCounter:
    """Follows the messages that the server sends on one connection."""

    def __init__(self) -> None:
        self.count = 0
        self._unread = b""

    def read(self, data: bytes) -> None:
        data, start = self._unread + data, 0
        while start + HEADER.size <= len(data):
            kind, length = HEADER.unpack_from(data, start)
            if start + 1 + length > len(data):
                break
            self.count += kind == COMMAND_COMPLETE
            start += 1 + length
        self._unread = data[start:]


@contextmanager
def proxy_to(url: str, round_trip: float = ROUND_TRIP_SECONDS) -> Iterator[Proxy]:
    with socket.create_server((HOST, 0)) as listener:
        proxy = Proxy(url, listener, round_trip)
        _in_background(proxy.serve)
        yield proxy


def _deliver(held: SimpleQueue[tuple[float, bytes]], target: socket.socket) -> None:
    with suppress(OSError):
        for due, data in iter(held.get, (0, b"")):
            time.sleep(max(0, due - time.monotonic()))
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def _in_background(function: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=function, args=arguments, daemon=True).start()
