"""Carries the data of schema 1 forward. Only this package knows the forms that it had.

A driver's migration changes the structure and writes the cell `UNFINISHED`. Then `convert_data`
rewrites jobs and cells through the `Store` contract, so it is the same for every database.
"""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from queuety_core import Cell, Queuety, SchemaError, Store, hookimpl

if TYPE_CHECKING:
    from queuety_core import Settings

__all__ = ["UNFINISHED", "WORKERS", "convert_data", "refuse_old_workers"]

UNFINISHED = "queuety:upgrade"
"""While this cell exists, the database is not usable. It says how far the conversion has come."""

WORKERS = "queuety:worker:"
"""The prefix of the cells that workers renew."""

MISSED = "queuety:missed:"
"""With another cell's key, a timer that the conversion sets if that cell is out of date."""

_MOST_NAMED = 10


@hookimpl
def queuety_timers(app: Queuety) -> dict[str, Callable[[Mapping[str, Any]], None]]:
    def on_timers(timers: Mapping[str, Any]) -> None:
        from queuety_upgrade import missed_changes

        missed_changes.on_timers(app, timers)

    return {MISSED: on_timers}


def refuse_old_workers(cells: Iterable[Cell], now: float, location: str) -> None:
    """Raise `SchemaError` if any of the workers' cells of a schema 1 database is still live."""
    live = [cell for cell in cells if cell.value and (cell.expires_at or 0) > now]
    if not live:
        return
    names = ", ".join(map(_describe, live[:_MOST_NAMED]))
    others = f" and {len(live) - _MOST_NAMED} more" if len(live) > _MOST_NAMED else ""
    lapse = math.ceil(max(cell.expires_at or 0 for cell in live) - now)
    raise SchemaError(
        f"{location} cannot be upgraded while workers of an older version of Queuety are "
        f"running: {names}{others}. Stop them, and try again. If they were killed, wait "
        f"{lapse} s for their leases to run out."
    )


def convert_data(
    transaction: Callable[[], AbstractContextManager[Store]],
    location: str,
    settings: "Settings | None" = None,
) -> None:
    """Convert what is left to convert, and remove `UNFINISHED`. Without that cell, do nothing.

    Any number of processes may call this at once, and be killed at any moment. `transaction` must
    skip the driver's check of the schema. If its store has a driver's `ids_containing`, only the
    payloads that need a change are fetched. It needs `clear_history(ids)`, so that secrets in jobs'
    histories can be masked. `settings` say what else is secret.
    """
    from queuety_upgrade.batches import run_batches

    run_batches(transaction, location, settings)


def _describe(cell: Cell) -> str:
    beat = json.loads(cell.value or "{}")
    version = beat.get("version", "0.1.0")
    return f"{cell.key.removeprefix(WORKERS)} (version {version})"
