"""The driver's host has a wrong clock, or cannot reach the database."""

import contextlib
import socket
import time
from collections.abc import Callable, Iterator
from typing import NoReturn
from urllib.parse import urlsplit

import pytest

from queuety_conformance.tools import TOKEN, Checks, add, change, claim, matching, row
from queuety_core import PARKED, Cell, DatabaseUnavailable, Driver, Query

_DAY = 24 * 3600


def _reset(*_: object, **__: object) -> NoReturn:
    raise ConnectionResetError(104, "Connection reset by the conformance suite")


class HostChecks(Checks):
    @contextlib.contextmanager
    def outage(self) -> Iterator[None]:
        """Cut this process off from the database. This cuts only Python's own sockets."""
        with pytest.MonkeyPatch.context() as patch:
            for method in ("connect", "send", "sendall"):
                patch.setattr(socket.socket, method, _reset)
            yield

    def test_times_do_not_come_from_the_hosts_clock(self, driver: Driver) -> None:
        if "://" not in driver.location or not urlsplit(driver.location).hostname:
            pytest.skip("The driver's location names no server, so there is only one clock.")
        seconds, nanoseconds = time.time, time.time_ns
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(time, "time", lambda: seconds() + 10 * _DAY)
            patch.setattr(time, "time_ns", lambda: nanoseconds() + 10 * _DAY * 10**9)
            with driver.transaction() as store:
                inside, woken = store.now(), add(store, status="delayed", delay=10 * _DAY)
            driver.wake(Query(statuses=PARKED))
            claim(driver)
            later = row(driver, add(driver, status="delayed", at=seconds()))
            found = row(driver, woken)
            times = {
                "now()": driver.now(),
                "now() in a transaction": inside,
                "created_at": later.created_at,
                "created_at in a transaction": found.created_at,
                "available_at after a wake": found.available_at,
                "started_at": found.started_at or 0,
                "next_due()": later.available_at - (driver.next_due() or 0),
            }
        assert [name for name, moment in times.items() if abs(moment - seconds()) > _DAY] == []

    def test_an_outage_raises_our_error_and_then_passes(self, driver: Driver) -> None:
        job = add(driver)

        def listen() -> None:
            with contextlib.closing(driver.listen()) as listener:
                listener.wait(0.01)

        calls: dict[str, Callable[[], object]] = {
            "now": driver.now,
            "insert": lambda: add(driver),
            "claim": lambda: claim(driver),
            "amend": lambda: driver.amend([], [(job, TOKEN)], {"note": "x"}),
            "select": lambda: matching(driver),
            "count": lambda: driver.count(Query(), ["status"]),
            "next_due": driver.next_due,
            "read_cells": lambda: driver.read_cells(["key"]),
            "write_cells": lambda: driver.write_cells([Cell("key", "1")]),
            "transaction": lambda: change(driver, job, note="x"),
            "migrate": driver.migrate,
            "listen": listen,
        }
        with self.outage():
            leaks = {name: error for name, call in calls.items() if (error := _leak(call))}
        assert leaks == {}
        assert add(driver) > job


def _leak(call: Callable[[], object]) -> Exception | None:
    """Return what the call raises, unless that is the right error for an outage."""
    try:
        with contextlib.suppress(DatabaseUnavailable):
            call()
    except Exception as error:
        return error
    return None
