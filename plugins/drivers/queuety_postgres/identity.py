"""Tells whether a caller's connection leads to the queue's database."""

import os
import weakref
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from queuety_dbapi import Address, DbapiConnection

IDENTITY = sa.text(
    "SELECT current_database() || ' ' || extract(epoch FROM pg_postmaster_start_time())"
)


class Identity:
    """Compares addresses first, and asks the server only if they differ.

    Asking needs a connection of our own. Behind a pooler, callers' open transactions may hold
    every connection to the server, and would all wait for ours.
    """

    def __init__(self, options: dict[str, str], ask_ours: Callable[[], str]) -> None:
        def option(name: str, variable: str) -> str:
            # A service file has its own defaults, which only libpq reads.
            return options.get(name) or ("" if "service" in options else os.getenv(variable, ""))

        hosts, ports = option("host", "PGHOST").split(","), option("port", "PGPORT").split(",")
        user = option("user", "PGUSER")
        route = option("dbname", "PGDATABASE") or user, user, option("options", "PGOPTIONS")
        ports = ports * len(hosts) if len(ports) == 1 else ports
        pairs = zip(hosts, ports, strict=False)
        self._addresses = {_plain(Address(h, port or "5432", *route)) for h, port in pairs if h}
        self._ask_ours = ask_ours
        self._ours: str | None = None
        self._answers: weakref.WeakKeyDictionary[Any, dict[str, Any]] = weakref.WeakKeyDictionary()
        """What each of the callers' connections has told of itself."""

    def matches(self, connection: DbapiConnection) -> bool:
        told = self._answers.setdefault(connection.native, {})
        if "address" not in told:
            told["address"] = _plain(connection.address())
        if told["address"] in self._addresses:
            return True
        if self._ours is None or told.get("identity") != self._ours:
            told["identity"] = connection.execute(IDENTITY.text)[0][0]
        if told["identity"] != self._ours:
            self._ours = self._ask_ours()  # Not asked yet, or the server may have restarted.
        return bool(told["identity"] == self._ours)


def _plain(address: Address) -> Address:
    """Names are not resolved, since projects may share an IP address and differ only by name."""
    return address._replace(host="127.0.0.1") if address.host == "localhost" else address
