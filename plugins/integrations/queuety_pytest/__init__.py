"""The `queuety` fixture for pytest.

pytest loads this package in every run, and Queuety loads `implicit_app` in every process. Neither
should have to import the other, so the public names are imported when they are first asked for.
"""

from typing import TYPE_CHECKING

from queuety_lazy import lazy_names

if TYPE_CHECKING:
    from queuety_pytest.fixture import QueuetyFixture
    from queuety_pytest.plugin import queuety, queuety_options

__all__ = ["QueuetyFixture", "queuety", "queuety_options"]

pytest_plugins = ["queuety_pytest.plugin"]


if not TYPE_CHECKING:
    __getattr__ = lazy_names(
        __name__, {".fixture": ["QueuetyFixture"], ".plugin": ["queuety", "queuety_options"]}
    )
