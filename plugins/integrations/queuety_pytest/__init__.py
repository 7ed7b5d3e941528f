"""The `queuety` fixture for pytest.

pytest loads this package in every run, and Queuety loads `implicit_app` in every process. Neither
should have to import the other, so the public names are imported when they are first asked for.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from queuety_pytest.fixture import QueuetyFixture
    from queuety_pytest.plugin import queuety, queuety_options

__all__ = ["QueuetyFixture", "queuety", "queuety_options"]

pytest_plugins = ["queuety_pytest.plugin"]

_MODULES = {"QueuetyFixture": "fixture", "queuety": "plugin", "queuety_options": "plugin"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
