"""Revokes tasks, by id or by stamp. A task need not have been sent yet."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from celery import states
from celery.backends.base import DisabledBackend
from celery.utils.functional import maybe_list
from celery.worker.state import REVOKE_EXPIRES

from queuety_celery.broker import calling_app
from queuety_celery.keys import REVOCATIONS, key, task_id_of
from queuety_celery.sending import at_once
from queuety_core import LIVE, JobRow, Query, Queuety, Store, Transaction

_REASON = "It was revoked."


def _live_jobs(store: Store, task_ids: set[str], *, terminate: bool) -> dict[int, str]:
    """Return the tasks' ids by those of their jobs.

    A second job with one task id lacks the key. It is stopped as it starts, or else found running.
    """
    queries = [Query(statuses=LIVE, unique_key=key("id", id)) for id in task_ids]
    queries += [Query(statuses=["processing"])] if terminate else []
    rows = (row for query in queries for row in store.select(query, bodies=False))
    return {row.id: id for row in rows if (id := task_id_of(row)) and id in task_ids}


def revoke(app: Queuety, task_ids: Iterable[str], *, terminate: bool = False) -> list[str]:
    """Keep tasks from starting. Return the ids of the running ones that `terminate` stops."""
    ids = {str(id) for id in task_ids}

    def work(tx: Transaction) -> list[str]:
        found = _live_jobs(tx.store, ids, terminate=terminate)
        rows = tx.select(Query(ids=list(found), order="id"), lock=True) if found else []
        running = {row.id for row in rows if row.status == "processing"}
        tx.cancel([row.id for row in rows if terminate or row.id not in running], _REASON)
        _note(tx, {})
        for id in sorted(ids):
            tx.set(key("revoked", id), id, expires_in=REVOKE_EXPIRES)
        return [found[job] for job in running]

    running, backend = at_once(app, work), calling_app().backend
    for id in () if isinstance(backend, DisabledBackend) else ids.difference(running):
        if backend.get_state(id) in (states.PENDING, states.RETRY):
            backend.mark_as_revoked(id, reason="revoked")
    return running if terminate else []


def revoke_stamped(
    app: Queuety, headers: Mapping[str, Any], *, terminate: bool = False
) -> list[str]:
    """Do as `revoke` for every task that has one of these stamps, now or later."""
    stamps = {name: list(maybe_list(values)) for name, values in headers.items()}
    at_once(app, lambda tx: _note(tx, stamps))
    running = app.select(Query(statuses=["processing"]), bodies=True) if terminate else []
    ids = [id for row in running if (id := task_id_of(row)) and _has_stamp(row, stamps)]
    return revoke(app, ids, terminate=True) if ids else []


def revoked_ids(app: Queuety) -> list[str]:
    return list(app.scan(key("revoked", "")).values())


def _note(tx: Transaction, stamps: Mapping[str, list[Any]]) -> None:
    """Add to the cell whose presence makes workers look for revocations."""
    until = tx.now + tx.app.settings.retention
    known = [
        [name, value, lapses_at]
        for name, value, lapses_at in tx.get(REVOCATIONS, [])
        if lapses_at > tx.now and value not in stamps.get(name, ())
    ]
    known += [[name, value, until] for name, values in stamps.items() for value in values]
    lasts = max([REVOKE_EXPIRES, *(lapses_at - tx.now for *_, lapses_at in known)])
    tx.set(REVOCATIONS, known, expires_in=lasts)


def _has_stamp(row: JobRow, stamps: Mapping[str, list[Any]]) -> bool:
    own = json.loads(row.payload).get("headers", {}).get("stamps") or {}
    return any(it in stamps.get(name, ()) for name in own for it in maybe_list(own[name]) or ())
