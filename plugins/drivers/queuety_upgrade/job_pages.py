"""Converts jobs' rows, a page at a time."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from queuety_core import JobRow, Query, Store
from queuety_upgrade.masking import Secrets, limit_keys
from queuety_upgrade.needs import with_needs
from queuety_upgrade.old_jobs import MARK, row_changes, split_payload
from queuety_upgrade.workflow_data import job_changes

_PAGE = 25
"""Rows are read this many at a time, since each may hold a mebibyte."""

_MOST_JOBS = 2000


def convert_jobs(store: Store, secrets: Secrets, after: int, most_bytes: int) -> tuple[int, int]:
    """Convert some of the jobs that follow an id. Return the last one's id, and their number."""
    changed: dict[int, dict[str, Any]] = {}
    number = size = 0
    while number < _MOST_JOBS and size < most_bytes:
        rows = store.select(Query(after=after, order="id", limit=_PAGE), lock="wait", bodies=False)
        if not rows:
            break
        payloads, masked = _split_payloads(store, rows), secrets.mask_jobs(store, rows)
        for row in rows:
            texts = masked.get(row.id, {}) | payloads.get(row.id, {})
            wanted = texts | row_changes(row._replace(**texts))
            wanted |= limit_keys(row._replace(**wanted))
            wanted |= job_changes(row, store)
            wanted["options_json"] = with_needs(row.name, wanted["meta"], wanted["options_json"])
            if changes := {c: v for c, v in wanted.items() if _may_differ(row, c, v)}:
                changed[row.id] = changes
                size += sum(len(value) for value in changes.values() if type(value) is str)
        after, number = rows[-1].id, number + len(rows)
    _write(store, changed)
    return after, number


def _may_differ(row: JobRow, column: str, value: Any) -> bool:
    """The row was read without its payload and result."""
    return column in ("payload", "result") or getattr(row, column) != value


def _split_payloads(store: Store, rows: Sequence[JobRow]) -> dict[int, dict[str, Any]]:
    ids = [row.id for row in rows]
    if search := getattr(store, "ids_containing", None):
        ids = search(Query(after=ids[0] - 1, before=ids[-1] + 1), "payload", [MARK])
    found = {}
    for row in store.select(Query(ids=ids)) if ids else ():
        payload, marks = split_payload(row.payload)
        if marks:
            found[row.id] = {"payload": payload, "payload_marks": marks}
    return found


def _write(store: Store, changed: Mapping[int, Mapping[str, Any]]) -> None:
    alike = defaultdict(list)
    for job, changes in changed.items():
        alike[tuple(changes)].append((job, *changes.values()))
    for columns, rows in alike.items():
        store.update(columns, rows)
