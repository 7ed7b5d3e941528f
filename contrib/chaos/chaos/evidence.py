"""All that a trial leaves to be judged, and which runs a fault can explain."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar

from chaos import chunks, tasks
from chaos.jobs import Vandal, WorkerKiller
from chaos.journal import Run, Settled
from chaos.plan import LEASE, FaultKind, Plan
from chaos.progress import Life, Span
from queuety_core import Attempt, JobRecord, LimitInfo
from queuety_events import Event

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
Kind: TypeAlias = type | str
"""A job's class, or its name."""

CLOCK_GRAIN = 0.005

_LOSSES: set[FaultKind] = {
    "kill supervisor",
    "freeze worker",
    "freeze supervisor",
    "exhaust pool",
    "partition worker",
}
"""The faults that may cost a worker its claims. It must ride out all the others."""
_OUTCOMES = {"returned": ("done",), "raised": ("error", "failed"), "waited": ("deferred",)}


class Fault(NamedTuple):
    kind: FaultKind
    began: float
    ended: float
    supervisor: int | None = None
    runner: int | None = None


@dataclass(frozen=True)
class Evidence:
    plan: Plan
    is_complete: bool
    """Whether all the plan's pushes and faults were made."""
    confirmed: Sequence[int]
    rolled_back: Sequence[int]
    ids: Mapping[int, int]
    newest: Mapping[int, int]
    runs: Sequence[Run]
    """In the order they started."""
    reports: Sequence[Settled]
    sights: Sequence[tuple[int, Any]]
    failed_hooks: Set[int]
    effects: Mapping[int, int]
    faults: Sequence[Fault]
    replies_lost: int
    exits: Mapping[int, int]
    lives: Mapping[int, Life]
    backlog: Sequence[Span]
    """The times in which the queue that all workers serve, and no cap holds, had a ready job."""
    jobs: Sequence[JobRecord]
    errands: Sequence[JobRecord]
    """The jobs that Queuety pushes to do Celery's work between tasks. They record no runs."""
    answers: Mapping[int, tasks.Answer]
    events: Mapping[int, Sequence[Event]]
    limits: Sequence[LimitInfo]

    @cached_property
    def job(self) -> dict[int, JobRecord]:
        return {job.payload["n"]: job for job in self.jobs}

    @cached_property
    def runs_of(self) -> defaultdict[int, list[Run]]:
        return grouped(self.runs, lambda run: run.n)

    @cached_property
    def families(self) -> defaultdict[int, list[JobRecord]]:
        members = (job for job in self.jobs if job.payload["family"])
        return grouped(members, lambda job: job.payload["family"])

    @cached_property
    def seen_by(self) -> defaultdict[int, list[Any]]:
        """What the runs of each job were given."""
        sights = grouped(self.sights, lambda sight: sight[0])
        return defaultdict(list, {n: [value for _, value in own] for n, own in sights.items()})

    def jobs_of_kind(self, *kinds: Kind) -> list[JobRecord]:
        return [job for kind in kinds for job in self._by_name[_name_of(kind)]]

    def runs_of_kind(self, kind: Kind) -> list[Run]:
        runs = (run for job in self.jobs_of_kind(kind) for run in self.runs_of[job.payload["n"]])
        return sorted(runs, key=lambda run: run.started)

    @cached_property
    def settled_at(self) -> dict[Run, float]:
        """When its worker said that it had stored a run's outcome, for those where it did."""
        runs, found = grouped(self.runs, lambda run: run.id), dict[Run, float]()
        for report in self.reports:
            for run in reversed(runs[report.id]):
                if run.supervisor == report.supervisor and run.started <= report.at:
                    if report.outcome in _OUTCOMES.get(run.how or "", ()):
                        found.setdefault(run, report.at)
                    break
        return found

    @cached_property
    def exposed(self) -> dict[Run, float]:
        """The runs whose outcome a fault could have taken, and when it struck."""
        found: dict[Run, float] = {}
        for runs in grouped(self.runs, thread_of).values():
            # A runner reports each outcome before its thread takes the next job.
            death = self._deaths.get(runs[0].process, math.inf)
            _, last_call = next(itertools.groupby(reversed(runs), lambda run: run.entered))
            found |= {run: death for run in last_call if self.settled_at.get(run, math.inf) > death}
            for loss in self._losses[runs[0].supervisor]:
                for run in self._unsettled(runs, loss):
                    found[run] = min(loss.began, found.get(run, math.inf))
        return found

    @cached_property
    def killed_by_jobs(self) -> dict[int, float]:
        """The supervisors that a job killed, and when."""
        return {run.supervisor: run.ended for run in self.runs_of_kind(WorkerKiller) if run.ended}

    def cut_at(self, run: Run) -> float | None:
        """Return when a fault may have taken this run's outcome from it, or None if none did."""
        return None if run in self.settled_at else self.exposed.get(run)

    def killed_its_runner(self, attempt: Attempt) -> bool:
        """Whether the attempt is put down to a crash, which was our kill."""
        began, ended = attempt.started_at.timestamp(), attempt.finished_at.timestamp()
        return attempt.error_class == "RunnerCrashed" and any(
            fault.runner
            and fault.supervisor == supervisor_of(attempt.worker)
            and began - 1 <= fault.began <= ended + 1
            for fault in self.faults
        )

    def was_cut_short(self, attempt: Attempt) -> bool:
        """Whether it has no outcome, and its worker was lost or had a dead or damaged runner."""
        pid = supervisor_of(attempt.worker)
        struck = [*self._deaths.items(), *self._damaged_at.items()]
        troubles = [(at, at) for (supervisor, _), at in struck if supervisor == pid]
        troubles += [(fault.began, fault.ended) for fault in self._losses[pid]]
        return attempt.outcome not in ("done", "error", "failed") and any(
            began - 1 <= attempt.finished_at.timestamp()
            and attempt.started_at.timestamp() <= ended + LEASE
            for began, ended in troubles
        )

    def failed_amid_damage(self, run: Run) -> bool:
        """Whether the run failed after a job had damaged its process, so that it does not count."""
        return (
            run.how in ("raised", "harmed")
            and run not in self.settled_at
            and self._damaged_at.get(run.process, math.inf) <= (run.ended or 0)
        )

    def began_after_rescue(self, run: Run) -> bool:
        """Whether a worker took the job up under a claim that had been taken from it."""
        job = self.job.get(run.n)
        if job is None or len(job.history) < 2 or run.is_free:
            return False
        # Every claim that ran leaves an entry. Without one, the run was under an older claim.
        own = [entry for entry in job.history if supervisor_of(entry.worker) == run.supervisor]
        return (
            bool(own)
            and own[-1].outcome == "lost"
            and own[-1].finished_at.timestamp() < run.entered
        )

    def _unsettled(self, runs: Sequence[Run], loss: Fault) -> Iterable[Run]:
        """Yield the runs of one thread that were not safe while its worker was out of action."""
        for run in reversed(runs):
            settled_at = self.settled_at.get(run)
            if settled_at and settled_at < loss.began:
                return  # A thread's outcomes are stored in order, so the earlier ones were too.
            # A worker needs a moment to learn that it is back, and which claims it has lost.
            if run.entered <= loss.ended + (0 if settled_at else LEASE):
                yield run

    @cached_property
    def _by_name(self) -> defaultdict[str, list[JobRecord]]:
        return grouped(self.jobs, lambda job: job.name)

    @cached_property
    def _losses(self) -> defaultdict[int | None, list[Fault]]:
        kills = [Fault("kill supervisor", at, at, pid) for pid, at in self.killed_by_jobs.items()]
        losses = (fault for fault in [*self.faults, *kills] if fault.kind in _LOSSES)
        return grouped(losses, lambda fault: fault.supervisor)

    @cached_property
    def _deaths(self) -> dict[tuple[int, int], float]:
        crashes = {r.process: r.ended for r in self.runs if r.how == "crashed" and r.ended}
        return crashes | {(f.supervisor or 0, f.runner): f.began for f in self.faults if f.runner}

    @cached_property
    def _damaged_at(self) -> dict[tuple[int, int], float]:
        return {run.process: run.started for run in reversed(self.runs_of_kind(Vandal))}


def is_a(job: JobRecord, *kinds: Kind) -> bool:
    return job.name in map(_name_of, kinds)


def is_errand(job: JobRecord) -> bool:
    return job.name.startswith("queuety:celery-")


def with_plain_payload(job: JobRecord) -> JobRecord:
    """Put the fields of a chunk's item or a task's message where other jobs have theirs."""
    if is_a(job, chunks.MEMBER):
        return replace(job, payload=job.payload["items"][0])
    return replace(job, payload=job.payload["kwargs"]) if is_a(job, *tasks.KINDS) else job


def named(job: JobRecord) -> str:
    return f"Job {job.id} ({job.name.rpartition('.')[2]}, n={job.payload['n']})"


def supervisor_of(worker: str | None) -> int | None:
    return int(worker.split(":")[-2]) if worker else None


def thread_of(run: Run) -> tuple[int, int, int]:
    return run.supervisor, run.runner, run.thread


def grouped(items: Iterable[V], key: Callable[[V], K]) -> defaultdict[K, list[V]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _name_of(kind: Kind) -> str:
    return kind if isinstance(kind, str) else f"{kind.__module__}.{kind.__name__}"
