"""The Redis driver passes the public suite."""

import contextlib

import pytest

from queuety_core import Queuety
from queuety_core.testing import DriverSuite


class TestRedis(DriverSuite):
    lock_lease = 0.5

    @pytest.fixture
    def driver(self, server):
        settings = {"redis": {"lock_lease": self.lock_lease}}
        with contextlib.closing(Queuety(server.url, settings=settings).driver) as driver:
            yield driver
