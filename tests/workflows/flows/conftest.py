import pytest

from queuety_core import Queuety
from support import flow_jobs


@pytest.fixture(autouse=True)
def _fresh_jobs():
    flow_jobs.ran.clear()
    flow_jobs.failing.clear()


@pytest.fixture
def memory():
    """An app for what does not depend on the database."""
    with Queuety("memory://") as app:
        yield app
