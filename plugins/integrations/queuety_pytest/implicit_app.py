"""Refuses a test's `dispatch()` that would reach the project's real database.

Every Queuety process loads this module, so it must not import pytest.
"""

import os
import sys

from queuety_core import ConfigError, Queuety, hookimpl

_MESSAGE = (
    "This test would use the database that queuety.toml, pyproject.toml or QUEUETY_URL names, "
    "where a real worker may run its jobs. "
    'Add the "queuety" fixture to the test, to get a queue in memory. '
    "If that database is meant, use `with Queuety():` or call Queuety().set_default()."
)


@hookimpl
def queuety_implicit_app(app: Queuety) -> None:
    if _is_pytest_process() and not str(app.settings.url).startswith("memory:"):
        raise ConfigError(_MESSAGE)


def _is_pytest_process() -> bool:
    """pytest's environment variables would not do: a test's subprocesses inherit them."""
    plugin = sys.modules.get("queuety_pytest.plugin")
    return plugin is not None and os.getpid() in plugin.session_pids
