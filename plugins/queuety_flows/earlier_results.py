"""Lets a job read the results of those that it waited for."""

from collections.abc import Iterator, Sequence
from typing import Any

from queuety_core import DatabaseUnavailable, InvalidState, Run, current
from queuety_flows.part_store import PartStore
from queuety_flows.parts import ROOTS, Part, result_key


def results(*, indirect: bool = False) -> list[Any]:
    """Return the results of the jobs that the running job waited for.

    A flow stands for its last jobs: all of a batch, the end of a chain. With `indirect`, every
    job that had to end first is included, in the order they were written.
    """
    run = current()
    while True:
        try:
            return _results_for(run, indirect)
        except DatabaseUnavailable:
            run.read(ROOTS)  # Any read of the run's waits out the outage, so it costs no attempt.


def _results_for(run: Run, indirect: bool) -> list[Any]:
    store = PartStore.reading(run.app)
    if not (part := store.part_of(run.id, run.meta)):
        raise InvalidState(f"results() works only in a flow, and job {run.id} is in none.")
    jobs = _all_before(store, part) if indirect else _just_before(store, part)
    keys = [result_key(job) for job in jobs]
    found = store.cells(keys)
    return [found.get(key) for key in keys]


def _just_before(store: PartStore, part: Part) -> list[Part]:
    if part.kind == "callback":
        return list(_jobs_in(store, [store.parent(part)], only_last=True))
    dependent = store.nearest_dependent(part)
    earlier = store.linked([dependent], "after")[dependent] if dependent else []
    return list(_jobs_in(store, earlier, only_last=True))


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
