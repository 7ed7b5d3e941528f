"""Stores that tasks may start, before they do, so that none runs twice. It loads no serializer.

The mark in a job's `meta` is the length of its history, and its place in a runner's journal.
A run that is cut short adds to the history, and a job that is handed back unstarted does not.
"""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from pydantic_core import from_json, to_json

from queuety_celery.keys import REVOCATIONS, START, TASK_ID, key
from queuety_core import Request, Transaction

Wish: TypeAlias = tuple[int, int, int, str | None, bool]
"""A claim's id and token, its serial number in the runner, its `meta` and its `begun`."""


class Answer(NamedTuple):
    """What a runner that has asked is told."""

    allowed: set[tuple[int, int]]
    until: float
    """When those claims' leases may run out, on the monotonic clock."""
    started_before: set[int]
    """The jobs that an earlier run may have started, without storing how it ended."""
    has_revocations: bool
    revoked: set[int]
    revoked_stamps: dict[str, list[Any]]


def handle(tx: Transaction, requests: Sequence[Request]) -> list[Answer]:
    """Each request's body is a journal's name and a list of `Wish`es."""
    lease = tx.app.settings.worker.lease
    until = time.monotonic() + lease
    wishes = {wish[:2]: (each.body[0], wish) for each in requests for wish in each.body[1]}
    begun = [wish[0] for _, wish in wishes.values() if wish[4]]
    entries = Counter(entry.job_id for entry in tx.store.history(begun)) if begun else Counter()
    rows, task_ids, started_before = {}, {}, set()
    for journal, (id, token, serial, text, has_begun) in wishes.values():
        meta = from_json(text or "{}")
        task_ids[id] = meta.setdefault(TASK_ID, f"job-{id}")
        if has_begun and START in meta and _may_have_started(entries[id], *meta[START]):
            started_before.add(id)
        else:
            meta[START] = entries[id] if has_begun else 0, journal, serial
        rows[id] = id, token, to_json(meta).decode()
    stand = tx.store.amend(["meta"], sorted(rows.values()), {"lease_until": tx.now + lease})
    revoked, stamps = set(), dict[str, list[Any]]()
    if (noted := tx.peek(REVOCATIONS)) is not None:
        for stamp, value, lapses_at in noted:
            if lapses_at > tx.now:
                stamps.setdefault(stamp, []).append(value)
        keys = {id: key("revoked", task_id) for id, task_id in task_ids.items()}
        cells = tx.store.read_cells(list(keys.values()))
        live = {cell.key for cell in cells if (cell.expires_at or 0) > tx.now}
        revoked = {id for id, name in keys.items() if name in live}
    allowed = {rows[id][:2] for id in stand}
    facts = until, started_before, noted is not None, revoked, stamps
    return [Answer(allowed & {it[:2] for it in each.body[1]}, *facts) for each in requests]


def _may_have_started(entries: int, entries_then: int, journal: str | None, serial: int) -> bool:
    from queuety_celery.journal import may_have_started

    return entries > entries_then and may_have_started(journal, serial)
