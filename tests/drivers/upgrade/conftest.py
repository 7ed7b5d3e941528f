import contextlib

import pytest

from drivers.upgrade.application import OldDatabase
from support import mysql_server, redis_server


@pytest.fixture(scope="session")
def _servers():
    """Starts each kind of server when it is first needed."""
    with contextlib.ExitStack() as stack:
        started = {}

        def server(kind):
            if kind not in started:
                running = redis_server.running() if kind == "redis" else mysql_server.running(kind)
                started[kind] = stack.enter_context(running)
            return started[kind]

        yield server


@pytest.fixture
def old(request, tmp_path, _servers):
    """What a release left behind. The parameter is the name of its dump."""
    version, kind = request.param.split("-")
    if kind in ("sqlite", "postgresql"):
        url = request.getfixturevalue(f"{kind.removesuffix('ql')}_url")
    elif kind == "redis":
        _servers(kind).client.flushall()
        url = _servers(kind).url
    else:
        url = _servers(kind).create_database()
    with contextlib.closing(OldDatabase(tmp_path, version, url)) as database:
        yield database
