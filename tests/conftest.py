import contextlib
import os
import signal
import sys

import pytest

from queuety_core import Queuety
from support.isolation import isolated
from support.postgres import PostgresServer, scratch_database
from support.project import Project

# A shell's background job ignores SIGINT, and so would every process that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The usual run has these tests on SQLite. A new database for each would add over a minute to it.
SLOW_POSTGRES = pytest.param("postgres", marks=pytest.mark.slow)


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith("QUEUETY_") and not name.startswith("QUEUETY_TEST_"):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def _own_secrets():
    """A secret is masked in the log for as long as it lives, and pytest keeps tests' values."""
    if known := sys.modules.get("queuety_masking.known"):
        known._by_claim.clear()


@pytest.fixture(scope="session")
def postgres_server_url():
    if url := os.environ.get("QUEUETY_TEST_POSTGRES_URL"):
        yield url
    else:
        with contextlib.closing(PostgresServer()) as server:
            yield server.url


@pytest.fixture
def postgres_url(postgres_server_url):
    with scratch_database(postgres_server_url) as url:
        yield url


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path}/jobs.db"


@pytest.fixture
def memory_url():
    return "memory://"


@pytest.fixture
def memory():
    """An app for what does not depend on the database."""
    with Queuety("memory://") as app:
        yield app


@pytest.fixture
def in_an_empty_folder(tmp_path, monkeypatch):
    """No config file is found, and what the test registers or imports is forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    with isolated(tmp_path):
        yield


@pytest.fixture(params=["memory", "sqlite", SLOW_POSTGRES])
def app(request):
    """An app on each driver, which `dispatch()` uses."""
    with Queuety(request.getfixturevalue(f"{request.param}_url")) as app:
        yield app


@pytest.fixture(params=["sqlite", SLOW_POSTGRES])
def sql_url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def project(tmp_path, sql_url):
    """A folder for real workers, on each SQL database."""
    with contextlib.closing(Project(tmp_path, sql_url)) as project:
        yield project


@pytest.fixture
def sqlite_project(tmp_path, sqlite_url):
    """The same on SQLite alone, for what does not depend on the database."""
    with contextlib.closing(Project(tmp_path, sqlite_url)) as project:
        yield project
