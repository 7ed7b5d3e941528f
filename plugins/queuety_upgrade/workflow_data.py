"""Converts what flows, steps, debouncing and events have stored."""

from collections.abc import Callable
from typing import Any

from queuety_core import Cell, JobRow, Store

CONVERSIONS: list[tuple[str, Callable[[Store, list[Cell]], None]]] = []


def job_changes(row: JobRow, store: Store) -> dict[str, Any]:
    return {}
