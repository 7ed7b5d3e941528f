"""The means to doctor a trial's own evidence. A check that passes a forgery proves nothing."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from chaos import checks, jobs
from chaos.evidence import Evidence, Kind, grouped
from chaos.journal import Run
from queuety_core import JobRecord

_SAMPLE = 200
NOBODY = 1
"""The process id of a worker that no fault hit."""


class Forgery(NamedTuple):
    what: str
    check: checks.Check
    evidence: Evidence


def sample_of(e: Evidence) -> Evidence:
    """Return the evidence about the last jobs of each kind, since each forgery is judged anew."""
    # These explain what happened to others, or are judged as a series, so all of them stay.
    whole = (jobs.Probe, jobs.Vandal, jobs.WorkerKiller, jobs.Crash)
    chosen = {job.id: job for kind in whole for job in e.jobs_of_kind(kind)}
    for kind in grouped(e.jobs, lambda job: job.name).values():
        for job in kind[-_SAMPLE:]:
            chosen |= {each.id: each for each in e.families.get(job.payload["family"], [job])}
    numbers = {job.payload["n"] for job in chosen.values()}
    return replace(
        e,
        jobs=[chosen[job] for job in sorted(chosen)],
        confirmed=[n for n in e.confirmed if n in numbers],
        newest={family: n for family, n in e.newest.items() if n in numbers},
        runs=[run for run in e.runs if run.n in numbers],
        reports=[report for report in e.reports if report.id in chosen],
        sights=[sight for sight in e.sights if sight[0] in numbers],
    )


class Forger(ABC):
    def __init__(self, honest: Evidence) -> None:
        self.e = honest

    @abstractmethod
    def all(self) -> Iterator[Forgery]: ...

    def one(self, kind: Kind, **fields: object) -> tuple[JobRecord, Run]:
        """Return a job that is done, and its run. Where there is a choice, no fault came near."""
        e = self.e
        runs = [run for run in e.runs_of_kind(kind) if run.mark == e.job[run.n].result]
        runs = [run for run in runs if fields.items() <= e.job[run.n].payload.items()]
        run = max(runs, key=lambda run: (run in e.settled_at, len(e.job[run.n].history) == 1))
        return e.job[run.n], run

    def quickest(self, kind: Kind) -> Run:
        return min(self.e.runs_of_kind(kind), key=lambda run: run.started - run.entered)

    def without(self, gone: JobRecord) -> Evidence:
        return replace(self.e, jobs=[job for job in self.e.jobs if job is not gone])

    def changed(self, old: JobRecord, **changes: Any) -> Evidence:
        return replace(self.e, jobs=[*self.without(old).jobs, replace(old, **changes)])

    def early(self, run: Run) -> Evidence:
        """Add a copy of the run, long before any other."""
        return self.repeated([run._replace(entered=1, started=1, ended=2)])

    def repeated(self, runs: Iterable[Run]) -> Evidence:
        return replace(self.e, runs=[*self.e.runs, *elsewhere(runs)])


def elsewhere(runs: Iterable[Run]) -> list[Run]:
    return [
        run._replace(supervisor=NOBODY, runner=NOBODY, thread=copy) for copy, run in enumerate(runs)
    ]
