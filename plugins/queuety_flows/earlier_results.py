"""Lets a job read the results of those that it waited for."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from queuety_core import (
    DatabaseUnavailable,
    Fail,
    InvalidState,
    Query,
    Queuety,
    Run,
    UnstoredResult,
    current,
)
from queuety_flows.part_store import PartStore, chunks, large_chunk_size
from queuety_flows.parts import ROOTS, Part, describe, result_key, unstored_key

_MOST_OUTAGES = 10

_FindJobs = Callable[[PartStore], list[Part]]


def results(*, indirect: bool = False) -> list[Any]:
    """Return the results of the jobs that the running job waited for.

    A flow stands for its last jobs: all of a batch, the end of a chain. With `indirect`, every
    job that had to end first is included, in the order they were written. If one of the results
    could not be stored, this raises `Fail`.
    """
    run = current()

    def earlier(store: PartStore) -> list[Part]:
        if not (part := store.part_of(run.id, run.meta)):
            raise InvalidState(f"results() works only in a flow, and job {run.id} is in none.")
        return _all_before(store, part) if indirect else _just_before(store, part)

    return _past_outages(run, earlier)


def results_of_flow(flow: str) -> list[Any]:
    """Return to the running job the results of a flow's last jobs."""
    return _past_outages(current(), lambda store: _last_jobs(store, [store.root(flow)]))


def _past_outages(run: Run, find_jobs: _FindJobs) -> list[Any]:
    for _ in range(_MOST_OUTAGES):
        try:
            return _read(run, find_jobs)
        except DatabaseUnavailable:
            run.read(ROOTS)  # `run.read` waits out the outage, so it costs the job no attempt.
    # Small reads work and this one never does, so waiting longer will not help.
    return _read(run, find_jobs)


def _read(run: Run, find_jobs: _FindJobs) -> list[Any]:
    store = PartStore.reading(run.app)
    jobs = find_jobs(store)
    keys = [result_key(job) for job in jobs]
    found: dict[str, Any] = {}
    for chunk in chunks(keys, large_chunk_size(run.app)):
        found |= store.cells(chunk)
    empty = [job for job in jobs if job.state == "done" and result_key(job) not in found]
    for some in chunks(empty):
        _refuse_unstored(run.app, store, some)
    return [found.get(key) for key in keys]


def _refuse_unstored(app: Queuety, store: PartStore, jobs: Sequence[Part]) -> None:
    """Check that these jobs, of which the flow has no result, really returned None."""
    reasons = store.cells(map(unstored_key, jobs))
    for job in jobs:
        if unstored_key(job) in reasons:
            raise _unstored(job, reasons[unstored_key(job)])
    # Version 0.1.0 leaves no such cell, only a note on the job.
    by_id = {job.job: job for job in jobs}
    for row in app.driver.select(Query(ids=list(by_id)), bodies=False):
        for record in app.jobs(ids=[row.id]) if row.note else ():
            if isinstance(record.result, UnstoredResult):
                raise _unstored(by_id[row.id], record.result.unstored)


def _unstored(job: Part, reason: str) -> Fail:
    return Fail(
        f"results() needs the result of {describe(job)}, which could not be stored. {reason} "
        "Have that job return a small JSON value, such as an id, and dispatch the flow again."
    )


def _just_before(store: PartStore, part: Part) -> list[Part]:
    if part.kind == "callback":
        return _last_jobs(store, [store.parent(part)])
    dependent = store.nearest_dependent(part)
    earlier = store.linked([dependent], "after")[dependent] if dependent else []
    return _last_jobs(store, earlier)


def _last_jobs(store: PartStore, parts: Sequence[Part]) -> list[Part]:
    return list(_jobs_in(store, parts, only_last=True))


def _all_before(store: PartStore, part: Part) -> list[Part]:
    seen = {store.parent(part)} if part.kind == "callback" else set()
    wave = [part, *store.ancestors(part)]
    while wave:
        for each in wave:
            store.prefetch_chain(each, "after")
        wave = list({p for found in store.linked(wave, "after").values() for p in found} - seen)
        seen.update(wave)
    return sorted(_jobs_in(store, list(seen), only_last=False), key=lambda job: job.job)


def _jobs_in(store: PartStore, parts: Sequence[Part], *, only_last: bool) -> Iterator[Part]:
    for part in parts:
        if part.kind == "job":
            yield part
        else:
            members = (
                store.last_members(part) if only_last else store.parts(part.flow, part.members)
            )
            yield from _jobs_in(store, members, only_last=only_last)
