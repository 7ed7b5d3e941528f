"""The driver passes the public suite on both servers."""

import contextlib

import pytest

from queuety_conformance import DriverSuite
from queuety_core import Queuety


@pytest.mark.slow
class TestMysql(DriverSuite):
    @pytest.fixture
    def driver(self, url):
        with contextlib.closing(Queuety(url).driver) as driver:
            yield driver
