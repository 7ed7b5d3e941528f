"""The fixtures. pytest loads this module in every run, so it imports nothing of Queuety."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from queuety_pytest.fixture import QueuetyFixture

session_pids: list[int] = []
"""The process of each running pytest session. A forked child inherits this, but not the pid."""


def pytest_configure() -> None:
    session_pids.append(os.getpid())


def pytest_unconfigure() -> None:
    del session_pids[-1:]


@pytest.fixture
def queuety_options() -> dict[str, Any]:
    """Override this to give the `queuety` fixture's app `config`, `settings` or `plugins`."""
    return {}


@pytest.fixture
def queuety(
    queuety_options: dict[str, Any], pytestconfig: pytest.Config
) -> Iterator[QueuetyFixture]:
    """An empty queue in memory that `dispatch()` uses, with a clock that the test moves."""
    from queuety_pytest.fixture import QueuetyFixture

    fixture = QueuetyFixture(pytestconfig.rootpath, **queuety_options)
    # The block beats a default that the code under test sets, and the default reaches threads.
    restore_default = fixture.app.set_default()
    with fixture.app:
        yield fixture
    restore_default()
