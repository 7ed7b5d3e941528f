"""Changes jobs that have not ended, in ways that neither start nor end them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from queuety_core.base.errors import InvalidArgument
from queuety_core.model.needs import NEEDS
from queuety_core.model.rows import LIVE, PENDING, JobRow, NewJob, Query
from queuety_core.protocols import Store

_WHILE_RUNNING = frozenset(["meta", "group", "options_json", "unique_key"])
_WHILE_PENDING = _WHILE_RUNNING | {
    *("payload", "payload_marks"),
    *("status", "available_at", "wait_key", "waits_for", "note"),
}


def update(store: Store, changes: Mapping[int, Mapping[str, Any]]) -> list[int]:
    """Give each job that has not ended new values for some columns, and return their ids."""
    if not changes:
        return []
    found = store.select(Query(ids=list(changes), order="id"), lock="wait", bodies=False)
    rows = [row for row in found if row.status in LIVE]
    by_columns: dict[tuple[str, ...], list[tuple[Any, ...]]] = defaultdict(list)
    for row in rows:
        _check(row, values := changes[row.id])
        if "payload" in values:  # The marks of another payload would change this one's values.
            values = {"payload_marks": None, **values}
        if "options_json" in values and (needs := row.options.get(NEEDS)):
            values = {**values, "options_json": _needing(values["options_json"], needs)}
        by_columns[tuple(values)].append((row.id, *values.values()))
    for columns, written in by_columns.items():
        if columns:
            store.update(columns, written)
    return [row.id for row in rows]


def need(store: Store, ids: Sequence[int], plugins: Sequence[str]) -> None:
    changed = [
        (row.id, options)
        for row in store.select(Query(ids=ids, order="id"), lock="wait", bodies=False)
        if (options := _needing(row.options_json, plugins)) != row.options_json
    ]
    if changed:
        store.update(["options_json"], changed)


def run_now(store: Store, ids: Sequence[int]) -> list[int]:
    rows = store.select(Query(ids=ids, order="id"), lock="wait", bodies=False) if ids else []
    if delayed := [row.id for row in rows if row.can_run_now]:
        store.wake(Query(ids=delayed, statuses=["delayed"]))
    return delayed


def _needing(options_json: str | None, plugins: Sequence[str]) -> str | None:
    return NewJob("", "", options_json=options_json).needing(*plugins).options_json


def _check(row: JobRow, values: Mapping[str, Any]) -> None:
    allowed = _WHILE_PENDING if row.status in PENDING else _WHILE_RUNNING
    for column in values.keys() - allowed:
        raise InvalidArgument(
            f'"{column}" of job {row.id} cannot be updated, only {", ".join(sorted(allowed))}.'
        )
    if values.get("status", "ready") not in PENDING:
        raise InvalidArgument(f"status must be one of {PENDING}, not {values['status']!r}.")
