"""Warns a test whose `dispatch()` would reach the project's real database.

Every Queuety process loads this module, so it must not import pytest.
"""

import inspect
import os
import sys
import warnings

from queuety_core import Queuety, hookimpl

_MESSAGE = (
    "This test uses the database that queuety.toml, pyproject.toml or QUEUETY_URL names, so a real "
    'worker may run its jobs. Add the "queuety" fixture to the test, to get a queue in memory. '
    "If that database is meant, use `with Queuety():` or call Queuety().set_default()."
)


@hookimpl
def queuety_implicit_app(app: Queuety) -> None:
    if _is_pytest_process() and not str(app.settings.url).startswith("memory:"):
        warnings.warn(_MESSAGE, stacklevel=_caller_level())


def _is_pytest_process() -> bool:
    """pytest's environment variables would not do: a test's subprocesses inherit them."""
    plugin = sys.modules.get("queuety_pytest.plugin")
    return plugin is not None and os.getpid() in plugin.session_pids


def _caller_level() -> int:
    """Return the `stacklevel` of the user's line, so that the warning points at it."""
    frame, level = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").startswith(("queuety_", "pluggy")):
        frame, level = frame.f_back, level + 1
    return level
