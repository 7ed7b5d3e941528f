"""Lets a job read the results of those that it waited for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from queuety_core import (
    DatabaseUnavailable,
    Fail,
    InvalidState,
    PayloadError,
    Queuety,
    Run,
    StoredValue,
    current,
)
from queuety_flows.part_store import PartStore, chunks, large_chunk_size
from queuety_flows.parts import ROOTS, Part, describe, result_key

_MOST_OUTAGES = 10

_FindJobs = Callable[[PartStore], list[Part]]


def results(*, indirect: bool = False) -> list[Any]:
    """Return the results of the jobs that the running job waited for.

    A flow stands for its last jobs: all of a batch, the end of a chain. With `indirect`, every
    job that had to end first is included, in the order they were written. If one of the results
    cannot be given as it was returned, this raises `Fail`.
    """
    run = current()
    if run.together:
        raise InvalidState("results() is for one job, and this call does the work of several.")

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
    found: list[Any] = []
    for jobs in chunks(find_jobs(store), large_chunk_size(run.app)):
        cells = store.cells(map(result_key, jobs))
        found += [_result(run.app, job, cells.get(result_key(job))) for job in jobs]
    return found


def _result(app: Queuety, job: Part, cell: Mapping[str, Any] | None) -> Any:
    """A job has no cell if it returned None, or did not end as done."""
    if cell is None:
        return None
    if not cell["marks"]:
        return cell["json"]  # Plain JSON, which need not be written and read once more.
    what = f"The result of {describe(job)}"
    try:
        return app.decode(StoredValue.from_cell(cell), what, returned_by=job.name)
    except PayloadError as error:
        raise Fail(f"{error} Once that job is mended, dispatch the flow again.") from None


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
