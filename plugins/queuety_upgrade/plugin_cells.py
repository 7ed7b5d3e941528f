"""Converts the cells of limits, schedules and circuits."""

from collections.abc import Callable

from queuety_core import Cell, Store

CONVERSIONS: list[tuple[str, Callable[[Store, list[Cell]], None]]] = []
