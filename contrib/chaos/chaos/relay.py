"""A relay on loopback between one client and the trial's server, which can misbehave."""

import contextlib
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

_HOST = "127.0.0.1"
_NEXT_REQUEST = b""


@dataclass(eq=False)
class _Link:
    client: socket.socket
    server: socket.socket
    is_stalled: bool = False
    loses_reply: bool = False

    def cut(self) -> None:
        for end in (self.client, self.server):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Relay:
    def __init__(self, url: str) -> None:
        self._port = urlsplit(url).port
        self._listener = socket.create_server((_HOST, 0))
        self.url = url.replace(f":{self._port}", f":{self._listener.getsockname()[1]}", 1)
        self.replies_lost = 0
        self._links: set[_Link] = set()
        self._delay = 0.0
        self._traps: list[bytes] = []
        self._lock = threading.Lock()
        self._admitting = threading.Event()
        self._admitting.set()
        _in_background(self._accept)

    @contextlib.contextmanager
    def stalling(self) -> Iterator[None]:
        """The open connections go silent, and neither end hears if the other closes."""
        stalled = self._links.copy()
        for link in stalled:
            link.is_stalled = True
        yield
        for link in stalled:
            self._drop(link)

    @contextlib.contextmanager
    def losing_replies(self, commit: bytes) -> Iterator[None]:
        """Requests reach the server, and their connections break in place of the reply."""
        self._set_traps([commit, _NEXT_REQUEST, commit])
        yield
        self._set_traps([])

    @contextlib.contextmanager
    def delaying(self, round_trip: float) -> Iterator[None]:
        self._delay = round_trip / 2
        yield
        self._delay = 0

    @contextlib.contextmanager
    def exhausted(self) -> Iterator[None]:
        """Act as a pooler that takes its connections back, and has none for those who ask."""
        self._admitting.clear()
        for link in self._links.copy():
            link.cut()
        yield
        self._admitting.set()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        for link in self._links.copy():
            link.cut()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                _in_background(self._serve, self._listener.accept()[0])

    def _serve(self, client: socket.socket) -> None:
        self._admitting.wait()
        try:
            link = _Link(client, socket.create_connection((_HOST, self._port)))
        except OSError:
            client.close()
            return
        for end in (link.client, link.server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._links.add(link)
        _in_background(self._forward, link, link.server, link.client)
        self._forward(link, link.client, link.server)

    def _forward(self, link: _Link, source: socket.socket, target: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 18)) and not link.is_stalled:
                if source is link.server and link.loses_reply:
                    self.replies_lost += 1
                    break
                if source is link.client and self._traps and self._springs_trap(data):
                    link.loses_reply = True
                if self._delay:
                    time.sleep(self._delay)
                target.sendall(data)
        if not link.is_stalled:
            self._drop(link)

    def _drop(self, link: _Link) -> None:
        """Its sockets close once both threads have let go of them."""
        link.cut()
        self._links.discard(link)

    def _set_traps(self, traps: Sequence[bytes]) -> None:
        with self._lock:
            self._traps = list(traps)

    def _springs_trap(self, request: bytes) -> bool:
        with self._lock:
            if is_sprung := bool(self._traps) and self._traps[0] in request:
                del self._traps[0]
            return is_sprung


def _in_background(function: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=function, args=arguments, daemon=True).start()
