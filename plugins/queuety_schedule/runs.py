"""Pushes one run of an entry, for a tick or on request."""

from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from queuety_core import (
    InvalidArgument,
    InvalidState,
    NewJob,
    Queuety,
    Transaction,
    suggestion,
)
from queuety_schedule.entry_state import Mark, key_of

if TYPE_CHECKING:
    from queuety_schedule.entry import Entry


def entries_of(app: Queuety) -> list["Entry"]:
    entries: list[Entry] = app.settings.section("schedule")
    return entries


def prepare_run(app: Queuety, entry: "Entry", tick: float) -> NewJob:
    scheduled_for = datetime.fromtimestamp(tick, entry.zone).isoformat()
    meta = {"schedule": entry.name, "scheduled_for": scheduled_for}
    return app.prepare(
        entry.job, entry.payload, queue=entry.queue, priority=entry.priority, meta=meta
    )


def would_overlap(tx: Transaction, entry: "Entry", mark: Mark) -> bool:
    if entry.overlap == "allow" or mark.last_job is None:
        return False
    return any(not job.state.ended for job in tx.jobs([mark.last_job]))


def run_now(app: Queuety, name: str) -> int:
    """Push an entry's job at once, and return its id. The entry's next tick stays as it is."""
    entries = {entry.name: entry for entry in entries_of(app)}
    if name not in entries:
        raise InvalidArgument(f"There is no schedule named {name!r}.{suggestion(name, entries)}")
    entry = entries[name]
    app.job_type(entry.job)
    job = prepare_run(app, entry, app.driver.now())

    def work(tx: Transaction) -> int:
        mark = Mark.of(tx.get(key_of(name)))
        if would_overlap(tx, entry, mark):
            raise InvalidState(
                f'The last run of "{name}", job {mark.last_job}, has not ended, and the entry '
                'has overlap = "skip". Wait for that job, or cancel it.'
            )
        [job_id] = tx.insert([job])
        tx.set(key_of(name), replace(mark, last_job=job_id))
        return job_id

    return app.transact(work)
