import pytest

from queuety_core import Queuety
from support.dashboard import client_for


@pytest.fixture
def memory():
    with Queuety("memory://") as app:
        yield app


@pytest.fixture
def web(memory):
    return client_for(memory)
