"""Finds the changes to jobs that flows and durable steps missed, and tells them once.

Under schema 1, a process without one of those plugins changed jobs without calling its hooks. Only
the plugin can draw the consequences, and a migration has no app. So the conversion sets a timer for
each cell that disagrees with its job, and the first worker that has the plugin makes the calls.
"""

import contextlib
import json
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from queuety_core import (
    Cell,
    Change,
    InvalidState,
    JobRow,
    Query,
    Queuety,
    State,
    Store,
    Transaction,
    cell_needing,
)
from queuety_upgrade import MISSED
from queuety_upgrade.needs import UNDO

log = logging.getLogger("queuety")

HEADERS = "durable:job:"

_STOPPED = (State.FAILED, State.CANCELLED)
_RETRIED, _ENDED, _DELETED = "queuety_jobs_retried", "queuety_jobs_ended", "queuety_jobs_deleted"


class _Missed(NamedTuple):
    """A call of a hook that the plugin of the cell `key` never got."""

    key: str
    hook: str
    job: Change


def note(store: Store, cells: Sequence[Cell]) -> None:
    """Set a timer for each of these flows' parts, or durable jobs' headers, that is out of date."""
    values = {cell.key: json.loads(cell.value) for cell in cells if cell.value}
    keys = {missed.key for missed in _missed(partial(store.select, bodies=False), values)}
    value = cell_needing("upgrade")
    store.write_cells([Cell(MISSED + key, value, store.now()) for key in sorted(keys)])


def on_timers(app: Queuety, timers: Mapping[str, Any]) -> None:
    """Mend a flow, or a job's steps, at a time. A timer that is left comes again, to any worker."""
    together = defaultdict(list)
    for key in (timer.removeprefix(MISSED) for timer in timers):
        together[key.partition(":part:")[0]].append(key)
    for name, keys in together.items():
        if (plugin := name.partition(":")[0]) in app.plugins.loaded:
            with contextlib.suppress(InvalidState):  # A job needs a further plugin.
                app.transact(partial(_mend, plugin, keys), exclusive=True)
                log.warning('Mended "%s", which had missed a change before the upgrade.', name)


def _mend(plugin: str, keys: Sequence[str], tx: Transaction) -> None:
    """Only that plugin is told: the others heard at the time."""
    for hook in (_RETRIED, _ENDED, _DELETED):
        cells = tx.get_many(keys)
        missed = [each for each in _missed(tx.select, cells) if each.hook == hook]
        for key, _, job in missed:
            is_own = key.startswith(HEADERS) and job.name != UNDO
            if is_own and hook == _ENDED and not (cells[key]["undoing"] or tx.jobs([job.id])):
                tx.set(key, cells[key] | {"undos_owed": 0})  # They need its payload, which is gone.
        for each in getattr(tx.app.plugins.hook, hook).get_hookimpls():
            if missed and each.function.__module__.startswith(f"queuety_{plugin}"):
                each.function(tx, [job for _, _, job in missed])
    for key in keys:
        tx.remove(MISSED + key)


def _missed(select: Callable[[Query], list[JobRow]], cells: Mapping[str, Any]) -> list[_Missed]:
    ids = {job for key, cell in cells.items() for job in _jobs_of(key, cell) if job}
    rows = {row.id: row for row in select(Query(ids=sorted(ids)))} if ids else {}
    found = []
    for key, cell in cells.items():
        compare = _by_header if key.startswith(HEADERS) else _by_part
        found += [_Missed(key, *call) for call in compare(key, cell, rows)]
    return found


def _jobs_of(key: str, cell: Mapping[str, Any]) -> list[int | None]:
    if key.startswith(HEADERS):
        return [int(key.removeprefix(HEADERS)), cell["undo_job"]]
    return [cell.get("job")]


def _by_part(
    key: str, part: Mapping[str, Any], rows: Mapping[int, JobRow]
) -> Iterator[tuple[str, Change]]:
    if not part.get("job") or part.get("deleted"):
        return
    _, flow, _, number = key.split(":")
    job = _as_now(part["job"], rows, "", {"flow": flow, "flow_part": int(number)})
    if part.get("state") in _STOPPED and job.state not in _STOPPED:
        yield _RETRIED, job
    if part.get("kind", "job") == "job" and not part.get("state") and job.state.ended:
        yield _ENDED, job
    if job.id not in rows:
        yield _DELETED, job


def _by_header(
    key: str, header: Mapping[str, Any], rows: Mapping[int, JobRow]
) -> Iterator[tuple[str, Change]]:
    job = _as_now(int(key.removeprefix(HEADERS)), rows, "", {})
    if header["undo_job"]:
        undo = _as_now(header["undo_job"], rows, UNDO, {"undoes": job.id})
        if header["undoing"] == undo.state.ended:
            yield _ENDED if undo.state.ended else _RETRIED, undo
        if undo.id not in rows:
            yield _DELETED, undo
    if not header["deleted"]:
        if header["stopped"] != (job.state in _STOPPED):
            yield _RETRIED if header["stopped"] else _ENDED, job
        if job.id not in rows:
            yield _DELETED, job


def _as_now(id: int, rows: Mapping[int, JobRow], name: str, meta: dict[str, Any]) -> Change:
    """Return as much as the hooks look at. A job that is gone counts as cancelled."""
    return Change(id, name, "", meta, rows[id].state if id in rows else State.CANCELLED)
