import pytest

from queuety_core import Queuety
from support.isolation import isolated


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with isolated(tmp_path):
        yield


@pytest.fixture
def memory():
    """An app for what happens before a driver is reached."""
    with Queuety("memory://") as app:
        yield app
