"""Changes jobs that have not ended, in ways that neither start nor end them."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from queuety_core.base.errors import InvalidArgument
from queuety_core.model.rows import LIVE, PENDING, JobRow, Query
from queuety_core.protocols import Store

_WHILE_RUNNING = frozenset(["meta", "unique_key"])
_WHILE_PENDING = _WHILE_RUNNING | {"payload", "status", "available_at", "wait_key", "note"}


def update(store: Store, changes: Mapping[int, Mapping[str, Any]]) -> list[int]:
    """Give each job that has not ended new values for some columns, and return their ids."""
    if not changes:
        return []
    found = store.select(Query(ids=list(changes), order="id"), lock="wait", bodies=False)
    rows = [row for row in found if row.status in LIVE]
    for row in rows:
        _check(row, changes[row.id])
    _write_contents(store, rows, changes)
    store.save([row._replace(**changes[row.id]) for row in rows])
    return [row.id for row in rows]


def _check(row: JobRow, values: Mapping[str, Any]) -> None:
    allowed = _WHILE_PENDING if row.status in PENDING else _WHILE_RUNNING
    for column in values.keys() - allowed:
        raise InvalidArgument(
            f'"{column}" of job {row.id} cannot be updated, only {", ".join(sorted(allowed))}.'
        )
    if values.get("status", "ready") not in PENDING:
        raise InvalidArgument(f"status must be one of {PENDING}, not {values['status']!r}.")


def _write_contents(
    store: Store, rows: list[JobRow], changes: Mapping[int, Mapping[str, Any]]
) -> None:
    """Write payloads and `meta`, and leave the rows for the caller to save as they should be.

    A driver's `save` does not write these two columns, and its `amend` writes only to a claimed
    job. So the jobs are marked as claimed first. No other transaction can see that.
    """
    by_columns: dict[tuple[str, ...], list[JobRow]] = defaultdict(list)
    for row in rows:
        if columns := tuple(name for name in ("payload", "meta") if name in changes[row.id]):
            by_columns[columns].append(row._replace(status="processing", token=1))
    for columns, claimed in by_columns.items():
        store.save(claimed)
        values = [(r.id, r.token, *(changes[r.id][name] for name in columns)) for r in claimed]
        store.amend(columns, values, {})
