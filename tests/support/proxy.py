"""A loopback proxy in front of a test's PostgreSQL server, which breaks a chosen connection."""

import contextlib
import socket
import threading

import sqlalchemy as sa


class Proxy:
    def __init__(self, url):
        parsed = sa.make_url(url)
        self._server = (parsed.host, parsed.port or 5432)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self._vanished = set()
        self._trap = None
        through = parsed.set(host="127.0.0.1", port=self._listener.getsockname()[1])
        self.url = through.update_query_dict({"sslmode": "disable"}).render_as_string(False)
        threading.Thread(target=self._accept, daemon=True).start()

    def break_next(self, text, how):
        """The next connection to send `text` will "stall", be "cut", or "lose the reply".

        One that is to "vanish" stalls both ways, so the client does not hear even of its end.
        """
        self._trap = (text.encode(), how)

    def lead_to(self, port):
        """Send new connections to another server, as a change of a name's address does."""
        self._server = ("127.0.0.1", port)

    @property
    def has_broken(self):
        return self._trap is None

    def close(self):
        for end in (self._listener, *self._sockets):
            _shut(end)
            end.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, server = self._listener.accept()[0], socket.create_connection(self._server)
                self._sockets += [client, server]
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for forward in (self._requests, self._replies):
                    threading.Thread(target=forward, args=(client, server), daemon=True).start()

    def _requests(self, client, server):
        with contextlib.suppress(OSError):
            while data := client.recv(1 << 16):
                if self._trap and self._trap[0] in data:
                    (_, how), self._trap = self._trap, None
                    if how == "vanish":
                        self._vanished.add(client)
                    if how in ("stall", "vanish"):
                        return
                    if how == "cut":
                        break
                    client.shutdown(socket.SHUT_WR)
                    server.sendall(data)
                    return
                server.sendall(data)
        _shut(client, server)

    def _replies(self, client, server):
        with contextlib.suppress(OSError):
            while data := server.recv(1 << 16):
                if client not in self._vanished:
                    client.sendall(data)
        if client not in self._vanished:
            _shut(client)


def _shut(*ends):
    for end in ends:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
