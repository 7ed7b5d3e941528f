"""Figures that are worked out from the evidence, for the checks to compare with their bounds."""

import bisect
import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from chaos import chunks, jobs, progress
from chaos.evidence import CLOCK_GRAIN, Evidence, Fault, grouped, is_a, thread_of
from chaos.journal import Run
from chaos.plan import LEASE, RATE_WINDOW
from queuety_core import JobRecord

_NETWORK_FAULTS = ("fail over", "partition worker", "partition standby")
_DATABASE_FAULTS = (
    "restart database",
    "fill disk",
    "refuse clients",
    "fail over",
    "partition standby",
)
_HOLD_THE_WRITER = ("freeze worker", "freeze supervisor", "long transaction")
"""SQLite has one write lock, and no server that could take it from a client."""
_START_SECONDS = 5 * LEASE
"""For a new worker's first job, since its processes import everything on a crowded machine."""


class Resumption(NamedTuple):
    fault: Fault
    queue: str
    seconds: float


class Standstill(NamedTuple):
    seconds: float
    supervisor: int
    began: float


def peaks(e: Evidence, kind: type, field: str | None = None) -> Counter[object]:
    """Return the most runs at once, for each value of a field. A run counts until it is cut."""
    most, running, steps = Counter[object](), Counter[object](), []
    for run in e.runs_of_kind(kind):
        job = e.job[run.n]
        if (end := _counts_until(e, run)) > run.started:
            key = job.payload[field] if field else job.queue
            steps += [(run.started, 1, key), (end, -1, key)]
    for _, step, key in sorted(steps):
        running[key] += step
        most[key] = max(most[key], running[key])
    return most


def overtook(e: Evidence, job: JobRecord, earlier: JobRecord) -> bool:
    """Whether the job began while a run of the earlier one was under way, or still to come."""
    began = min((run.started for run in e.runs_of[job.payload["n"]]), default=math.inf)
    return any(_counts_until(e, run) > began for run in e.runs_of[earlier.payload["n"]])


def largest_call(e: Evidence) -> int:
    calls = Counter((thread_of(run), run.entered) for run in e.runs_of_kind(chunks.MEMBER))
    return max(calls.values(), default=0)


def rate_peak(e: Evidence) -> int:
    return _most_in_a_window(e, jobs.Limited, lambda job: 1)


def cost_peak(e: Evidence) -> int:
    return _most_in_a_window(e, jobs.Costly, lambda job: job.payload["cost"])


def places_of_small_tenants(e: Evidence) -> Iterator[int]:
    """For each burst whose small tenant's job was never taken back, how many started before it."""
    bursts = grouped(e.jobs_of_kind(jobs.Capped), lambda job: job.payload["family"])
    for burst in bursts.values():
        small = max(burst, key=lambda job: job.payload["n"])
        starts = [runs[0].started for job in burst if (runs := e.runs_of[job.payload["n"]])]
        if len(small.history) == 1 and (own := e.runs_of[small.payload["n"]]):
            yield sum(start < own[0].started for start in starts)


def resumptions(e: Evidence) -> Iterator[Resumption]:
    """After each network fault, how long each worker took to finish a job that was pushed since."""
    probes = grouped(e.runs_of_kind(jobs.Probe), lambda run: e.job[run.n].queue)
    first_runs = {run.process: run.started for run in reversed(e.runs)}
    for fault in (fault for fault in e.faults if fault.kind in _NETWORK_FAULTS):
        for queue, runs in probes.items():
            later = (run for run in runs if e.job[run.n].created_at.timestamp() >= fault.ended)
            run = next((run for run in later if run in e.settled_at), None)
            # The time that a killed process takes to start is not the network's doing.
            if run and first_runs[run.process] < fault.began:
                yield Resumption(fault, queue, _longest_calm(e, fault.ended, e.settled_at[run]))


def standstills(e: Evidence) -> Iterator[Standstill]:
    """The times in which a healthy worker had a free thread and ready jobs, and did nothing."""
    runs = grouped(e.runs, lambda run: run.supervisor)
    reports = grouped(e.reports, lambda report: report.supervisor)
    probes = grouped(e.jobs_of_kind(jobs.Probe), lambda job: job.queue)
    locked = [
        (f.began, f.ended) for f in e.faults if f.kind in _HOLD_THE_WRITER and not e.plan.has_server
    ]
    for pid, life in e.lives.items():
        # A job that a limit turns away has no run, but its outcome is reported.
        work = [(run.entered, run.ended or run.started) for run in runs[pid]]
        work += [(report.at, report.at) for report in reports[pid]]
        faults = [f for f in e.faults if f.supervisor == pid or f.kind in _DATABASE_FAULTS]
        hits = [(fault.began, fault.ended) for fault in faults]
        hits += [(run.started, run.started) for run in runs[pid] if _costs_its_runner(e, run)]
        # It has a lease to connect again, or to replace a runner.
        excused = [*locked, *((began, ended + LEASE) for began, ended in hits)]
        excused.append((life.began, min([life.began + _START_SECONDS, *(at for at, _ in work)])))
        # The others would hide a worker's standstill by doing its share, but not its probes.
        backlog = progress.joined(
            [*e.backlog, *(_wait_of(e, job) for job in probes[life.own_queue])]
        )
        for start, end in progress.standstills(life, work, excused, backlog):
            yield Standstill(end - start, pid, start)


def _counts_until(e: Evidence, run: Run) -> float:
    # A run that went on to give the result kept its claim, whatever hit its worker.
    cut = None if run.mark == e.job[run.n].result else e.cut_at(run)
    return min(filter(None, [run.ended, cut]), default=math.inf)


def _wait_of(e: Evidence, job: JobRecord) -> progress.Span:
    runs, pushed = e.runs_of[job.payload["n"]], job.created_at.timestamp()
    # A job that a lost worker had claimed was not ready for the next one until it was rescued.
    lost = [each.started_at.timestamp() for each in job.history if each.outcome == "lost"]
    return pushed, max(pushed, min([*lost, *(run.entered for run in runs)], default=math.inf))


def _costs_its_runner(e: Evidence, run: Run) -> bool:
    job = e.job.get(run.n)
    return run.how in ("crashed", "harmed") or (job is not None and is_a(job, jobs.Vandal))


def _longest_calm(e: Evidence, start: float, end: float) -> float:
    """Return the longest time between two moments in which no fault was under way."""
    longest = 0.0
    for fault in e.faults:
        if fault.began < end and fault.ended > start and not fault.kind.startswith("kill"):
            longest, start = max(longest, fault.began - start), fault.ended
    return max(longest, end - start)


def _most_in_a_window(e: Evidence, kind: type, cost: Callable[[JobRecord], int]) -> int:
    """Return the most that runs must have spent within one window.

    A slot is taken between `entered` and `started`, so this needs no allowance for slowness.
    """
    runs = sorted(e.runs_of_kind(kind), key=lambda run: run.entered)
    entries, peak = [run.entered for run in runs], 0
    for first, opens in enumerate(entries):
        closes = opens + RATE_WINDOW - CLOCK_GRAIN
        inside = runs[first : bisect.bisect(entries, closes)]
        peak = max(peak, sum(cost(e.job[run.n]) for run in inside if run.started < closes))
    return peak
