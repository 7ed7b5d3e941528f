"""The Redis driver passes the public suite."""

import contextlib

import pytest

from queuety_conformance import DriverSuite
from queuety_core import Queuety


class TestRedis(DriverSuite):
    lock_lease = 0.5

    @pytest.fixture
    def driver(self, server):
        settings = {"redis": {"lock_lease": self.lock_lease}}
        with contextlib.closing(Queuety(server.url, settings=settings).driver) as driver:
            yield driver
