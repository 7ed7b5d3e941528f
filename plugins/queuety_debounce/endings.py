"""What a debounced job's ending, retry or deletion means for the other job of its key."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from queuety_core import JobRow, Query, Queuety, State, Transaction
from queuety_debounce import cells
from queuety_debounce.options import KeyedJob
from queuety_debounce.pushes import REPLACED


def ended(tx: Transaction, jobs: Sequence[KeyedJob]) -> None:
    keys = {job.key for job in jobs}
    _lock_waiting(tx, keys)  # A push locks the job and then the cell, so do the same.
    states, freed = cells.lock_states(tx, keys), []
    for job in jobs:
        if states[job.key].earlier == job.id:
            states[job.key] = replace(states[job.key], earlier=None)
            freed.append(job.key)
        if states[job.key].newest == job.id and job.state is State.DONE:
            states[job.key] = replace(states[job.key], newest=None)
        cells.save_state(tx, job.key, states[job.key])
    _release(tx, freed)


def retried(tx: Transaction, jobs: Sequence[KeyedJob]) -> None:
    """Keep an older payload from running after a newer one, or beside an older one."""
    states = cells.lock_states(tx, {job.key for job in jobs})
    tx.cancel([job.id for job in jobs if states[job.key].newest != job.id], REPLACED)
    tx.update(
        {
            job.id: cells.waiting_for(earlier, job.key)
            for job in jobs
            if (earlier := states[job.key].earlier)
        }
    )


def deleted(tx: Transaction, jobs: Sequence[KeyedJob]) -> None:
    states = cells.lock_states(tx, {job.key for job in jobs})
    for job in jobs:
        if states[job.key].newest == job.id:
            cells.save_state(tx, job.key, replace(states[job.key], newest=None))


def check_waiting(app: Queuety, timers: Mapping[str, Any]) -> None:
    """Release the jobs whose earlier job has ended unnoticed. A timer's value is its interval."""
    intervals = {timer.removeprefix(cells.TIMER): seconds for timer, seconds in timers.items()}

    def work(tx: Transaction) -> None:
        _lock_waiting(tx, intervals)
        states = cells.lock_states(tx, intervals)
        rows = tx.select(Query(ids=[state.earlier for state in states.values() if state.earlier]))
        live = {row.id for row in rows if row.finished_at is None}
        for key, state in states.items():
            if state.earlier in live:
                tx.set(cells.TIMER + key, intervals[key], expires_in=intervals[key])
            else:
                cells.save_state(tx, key, replace(state, earlier=None))
        _release(tx, [key for key, state in states.items() if state.earlier not in live])

    app.transact(work)


def _release(tx: Transaction, keys: Sequence[str]) -> None:
    """Let the waiting jobs of these keys start, each at its own time."""
    if keys:
        tx.update({r.id: cells.due_at(r.available_at, tx.now) for r in _lock_waiting(tx, keys)})
    for key in keys:
        tx.remove(cells.TIMER + key)


def _lock_waiting(tx: Transaction, keys: Iterable[str]) -> list[JobRow]:
    wait_keys = [*map(cells.wait_key, keys)]
    return tx.select(Query(statuses=["waiting"], wait_keys=wait_keys, order="id"), lock=True)
