import pytest

from support import redis_server


@pytest.fixture(scope="session")
def shared_server():
    with redis_server.running() as server:
        yield server


@pytest.fixture
def server(shared_server):
    """An empty server, which the test must leave running and set up as it was."""
    shared_server.client.flushall()
    return shared_server
