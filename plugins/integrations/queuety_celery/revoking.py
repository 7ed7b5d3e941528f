"""Revokes tasks, by id or by stamp. A task need not have been sent yet."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import celery
from celery import states
from celery.backends.base import DisabledBackend
from celery.utils.functional import maybe_list
from celery.worker.state import REVOKE_EXPIRES

from queuety_celery.keys import REVOCATIONS, TASK_ID, key
from queuety_celery.sending import at_once
from queuety_core import LIVE, JobRow, Query, Queuety, Store, Transaction

_REASON = "It was revoked."


def job_of(store: Store, task_id: str) -> JobRow | None:
    """Return the job of a task that has not ended."""
    found = store.select(Query(statuses=LIVE, unique_key=key("id", task_id)), bodies=False)
    return found[0] if found else None


def revoke(app: Queuety, task_ids: Iterable[str], *, terminate: bool = False) -> list[str]:
    """Keep tasks from starting. Return the ids of the running ones that `terminate` stops."""
    ids = [str(id) for id in task_ids]

    def work(tx: Transaction) -> list[str]:
        found = {row.id: id for id in ids if (row := job_of(tx.store, id))}
        rows = tx.select(Query(ids=list(found), order="id"), lock=True) if found else []
        running = {row.id for row in rows if row.status == "processing"}
        tx.cancel([row.id for row in rows if terminate or row.id not in running], _REASON)
        _note(tx, {})
        for id in ids:
            tx.set(key("revoked", id), id, expires_in=REVOKE_EXPIRES)
        return [found[job] for job in running]

    running, backend = at_once(app, work), celery.current_app.backend
    for id in () if isinstance(backend, DisabledBackend) else set(ids).difference(running):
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
    ids = [json.loads(row.meta or "")[TASK_ID] for row in running if _has_stamp(row, stamps)]
    return revoke(app, ids, terminate=True) if ids else []


def revoked_ids(app: Queuety) -> list[str]:
    return list(app.scan(key("revoked", "")).values())


def _note(tx: Transaction, stamps: Mapping[str, list[Any]]) -> None:
    """Add to the cell whose presence makes workers look for revocations."""
    known = tx.get(REVOCATIONS, {})
    for name, values in stamps.items():
        known[name] = [*(it for it in known.get(name, ()) if it not in values), *values]
    lasts = max(REVOKE_EXPIRES, tx.app.settings.retention if known else 0)
    tx.set(REVOCATIONS, known, expires_in=lasts)


def _has_stamp(row: JobRow, stamps: Mapping[str, list[Any]]) -> bool:
    if TASK_ID not in json.loads(row.meta or "{}"):
        return False
    own = json.loads(row.payload).get("headers", {}).get("stamps") or {}
    return any(it in stamps.get(name, ()) for name in own for it in maybe_list(own[name]) or ())
