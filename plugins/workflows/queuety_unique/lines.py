"""How jobs wait for the holder of their key, and move up when it has ended."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from queuety_core import LIVE, Change, JobRow, NewJob, Query, Transaction, cell_needing
from queuety_unique.options import UNIQUE, noted_key

WAITS_FOR = "unique"
REPLACED = "A newer push of its key took its place."

NEWEST = "unique:newest:"
"""With a debounced key: its newest job and that job's first push, while the job may yet run."""

TIMER = "unique:timer:"
"""With a holder's id: when to look if a process without this plugin has ended it."""

_BEHIND = "unique:behind:"
_RECHECK_SECONDS = 60.0
_TIMER_VALUE = cell_needing("unique")


def lock(tx: Transaction, ids: Collection[int]) -> list[JobRow]:
    """Lock those of the jobs that have not ended. A holder's lock is that of its whole line."""
    rows = tx.select(Query(ids=[*ids], order="id"), lock=True) if ids else []
    return [row for row in rows if row.status in LIVE]


def behind(tx: Transaction, holders: Iterable[int]) -> list[JobRow]:
    """Lock the jobs that wait for these, and return them in the order of their pushes."""
    keys = [f"{_BEHIND}{holder}" for holder in holders]
    rows = tx.select(Query(statuses=["waiting"], wait_keys=keys), lock=True) if keys else []
    return sorted(rows)


def lasts_of(tx: Transaction, holders: Collection[JobRow]) -> dict[int, JobRow]:
    """Lock the last job that waits for each holder, and return them by their holders' ids.

    It goes by id, since in a caller's transaction a search can make MySQL hold up all pushes.
    """
    noted = [row.options.get(UNIQUE) for row in holders]
    ids = [value["last"] for value in noted if isinstance(value, dict) and "last" in value]
    found = {row.wait_key: row for row in lock(tx, ids)}
    return {row.id: last for row in holders if (last := found.get(f"{_BEHIND}{row.id}"))}


def noting_last(holder: JobRow, key: str | None, last: int) -> dict[str, Any]:
    """Return the columns with which a holder names the last job of its line."""
    options = holder.options | {UNIQUE: {"key": key, "last": last}}
    return {"options_json": NewJob("", holder.name).with_options(options).options_json}


def wait_for(tx: Transaction, holder: int) -> dict[str, Any]:
    """Return the columns of a job that waits for the holder of its key."""
    tx.cells.write(f"{TIMER}{holder}", _TIMER_VALUE, tx.now + _RECHECK_SECONDS)
    note = f"It is waiting for job {holder}, which has the same key, to end."
    parked = {"status": "waiting", "wait_key": f"{_BEHIND}{holder}"}
    return parked | {"waits_for": WAITS_FOR, "note": note}


def due_at(moment: float, now: float) -> dict[str, Any]:
    """Return the columns of a job that waits for nothing but its time."""
    status = "delayed" if moment > now else "ready"
    unparked = {"wait_key": None, "waits_for": None, "note": None}
    return {"status": status, "available_at": moment, **unparked}


def move_up(tx: Transaction, rows: Sequence[JobRow]) -> None:
    """Give each job its key if that is free, and else have it wait for the holder."""
    keys = {row.id: noted_key(row.options) for row in rows}
    holders = {
        key: holder
        for key in sorted({keys[row.id] for row in rows if not row.unique_key})
        for holder in tx.select(Query(statuses=LIVE, unique_key=key), lock=True)
    }
    debounced = {row.id: NEWEST + keys[row.id] for row in rows if "debounce" in row.options}
    newest = {job for job, _ in tx.get_many(debounced.values()).values()}
    outdated = debounced.keys() - newest
    changes: dict[int, dict[str, Any]] = {}
    for wait_key in {row.wait_key for row in rows if row.wait_key}:
        tx.remove(TIMER + wait_key.removeprefix(_BEHIND))
    for row in rows:
        if not row.unique_key and row.id not in outdated:
            if (holder := holders.setdefault(key := keys[row.id], row)) is row:
                changes[row.id] = {"unique_key": key} | due_at(row.available_at, tx.now)
            else:
                changes[row.id] = wait_for(tx, holder.id)
                changes.setdefault(holder.id, {}).update(noting_last(holder, key, row.id))
    tx.update(changes)
    tx.cancel([*outdated], REPLACED)  # An older payload must not run after a newer one.


def recheck(timers: Collection[str], tx: Transaction) -> None:
    holders = [int(key.removeprefix(TIMER)) for key in timers]
    lock(tx, holders)
    waiting = behind(tx, holders)
    for key in timers:
        tx.remove(key)
    move_up(tx, waiting)


def forget(tx: Transaction, jobs: Sequence[Change]) -> None:
    """Remove the cells of debounced keys whose newest job is among these."""
    ours = {(NEWEST + noted_key(job.options), job.id) for job in jobs if "debounce" in job.options}
    for cell, (newest, _) in tx.get_many({cell for cell, _ in ours}).items() if ours else ():
        if (cell, newest) in ours:
            tx.remove(cell)
