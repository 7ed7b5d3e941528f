"""Every built-in driver passes the public suite."""

import contextlib
import uuid

import pytest

from queuety_conformance import DriverSuite
from queuety_core import Queuety
from queuety_memory import MemoryDriver
from support.postgres import scratch_database


class TestMemory(DriverSuite):
    @pytest.fixture
    def driver(self):
        return MemoryDriver()


class TestSqlite(DriverSuite):
    @pytest.fixture
    def driver(self, sqlite_url):
        with contextlib.closing(Queuety(sqlite_url).driver) as driver:
            yield driver


@pytest.fixture(scope="module")
def shared_database(postgres_server_url):
    with scratch_database(postgres_server_url) as url:
        yield url


@pytest.mark.slow
class TestPostgres(DriverSuite):
    @pytest.fixture
    def driver(self, shared_database):
        # A schema for each test costs far less than a database.
        settings = {"postgres": {"schema": f"suite_{uuid.uuid4().hex}"}}
        with contextlib.closing(Queuety(shared_database, settings=settings).driver) as driver:
            yield driver
