"""Which app the code that is running belongs to."""

from contextvars import ContextVar
from typing import Any

active_apps: ContextVar[tuple[Any, ...]] = ContextVar("queuety_apps", default=())
"""The apps of the running job and of enclosing `with app:` blocks, innermost last."""

running: ContextVar[Any] = ContextVar("queuety_run")
"""The `Run` of the job that this code is part of."""
