"""The promises to every job. Each check reads the evidence and yields a sentence per breach."""

import signal
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TypeAlias

from chaos import feature_checks, jobs, measures, task_checks, tasks
from chaos.evidence import CLOCK_GRAIN, Evidence, grouped, is_a, named, supervisor_of, thread_of
from chaos.plan import LEASE
from queuety_core import Attempt, JobRecord

Check: TypeAlias = Callable[[Evidence], Iterator[str]]

_MOST_EXPOSED = 0.1
# One fault can catch a claim of several hundred jobs, which is a large share of a short run.
_SHORT_RUN_JOBS, _MOST_EXPOSED_IF_SHORT = 20_000, 0.25
_LOSSES_TO_FAIL = 5


def no_job_is_lost(e: Evidence) -> Iterator[str]:
    for n in e.confirmed:
        if n not in e.job:
            yield f"The push of n={n} was confirmed, but it is not stored."
        elif not e.runs_of[n] and e.job[n].state != "cancelled" and not _was_given_up(e.job[n]):
            yield f"{named(e.job[n])} never ran."
    for n in e.rolled_back:
        if n in e.job or e.runs_of[n]:
            yield f"The push of n={n} was rolled back or refused, but it took effect."
    for n in {run.n for run in e.runs} - e.job.keys():
        yield f"n={n} ran, but it is not stored."


def each_push_is_stored_once(e: Evidence) -> Iterator[str]:
    for n, count in Counter(job.payload["n"] for job in e.jobs).items():
        if count > 1:
            yield f"n={n} is stored {count} times."
        if e.ids.get(n, e.job[n].id) != e.job[n].id:
            yield f"The push of {named(e.job[n])} returned the id {e.ids[n]}."


def each_job_ends_as_it_should(e: Evidence) -> Iterator[str]:
    for n, job in e.job.items():
        if job.state.ended and job.state not in _endings(job) and not _was_lost_too_often(e, job):
            yield f"{named(job)} ended as {job.state}: {job.error or job.reason}"
        if job.state == "failed" and n not in e.failed_hooks and not is_a(job, *tasks.KINDS):
            yield f"{named(job)} failed, but its failed() was never called."


def no_rerun_lacks_a_fault(e: Evidence) -> Iterator[str]:
    for n, runs in e.runs_of.items():
        if len(runs) < 2:
            continue
        whole = [run for run in runs if e.cut_at(run) is None and not run.is_free]
        whole = [run for run in whole if not e.failed_amid_damage(run)]
        attempts = [run.attempt for run in whole]
        after_success = any(
            run.how == "returned" and run.attempt < max(other.attempt for other in runs)
            for run in whole
        )
        if len(set(attempts)) < len(attempts) or after_success:
            yield f"n={n} ran again with no fault to explain it: {runs}"


def few_runs_could_be_excused(e: Evidence) -> Iterator[str]:
    most = _MOST_EXPOSED_IF_SHORT if e.plan.jobs < _SHORT_RUN_JOBS else _MOST_EXPOSED
    if len(e.exposed) >= most * len(e.runs):
        yield f"{len(e.exposed)} of {len(e.runs)} runs were exposed, so little is proved."


def a_thawed_worker_starts_no_rescued_job(e: Evidence) -> Iterator[str]:
    freezes = Counter(fault.supervisor for fault in e.faults if fault.kind.startswith("freeze"))
    late = grouped(filter(e.began_after_rescue, e.runs), thread_of)
    for runs in late.values():
        # A freeze can fall between a thread's look at the lease and the job's first line.
        if len({run.entered for run in runs}) > freezes[runs[0].supervisor]:
            yield f"One thread began {len(runs)} jobs that had been rescued, such as {runs[0]}."


def a_lost_claim_changes_nothing(e: Evidence) -> Iterator[str]:
    for n, job in e.job.items():
        done = job.state == "done"
        if is_a(job, jobs.Committing) and e.effects.get(n, 0) != done:
            yield f"{named(job)} is {job.state}, and wrote {e.effects.get(n, 0)} row(s)."
        if not done:
            continue
        rescues = [a.finished_at.timestamp() for a in job.history if a.outcome == "lost"]
        if not any(
            run.mark == job.result
            and run.supervisor == supervisor_of(job.worker)
            and run.started >= max(rescues, default=0) - CLOCK_GRAIN
            for run in e.runs_of[n]
        ):
            yield f"{named(job)} has a result that is not from its last claim."


def no_job_harms_another_or_its_worker(e: Evidence) -> Iterator[str]:
    for supervisor in e.exits.keys() & {run.supervisor for run in e.runs}:
        if supervisor not in e.killed_by_jobs or e.exits[supervisor] != -signal.SIGKILL:
            yield f"Supervisor {supervisor} exited by itself, with status {e.exits[supervisor]}."
    for job in e.jobs:
        charged = [attempt for attempt in job.history if attempt.outcome in ("error", "failed")]
        if job.attempts != len(charged) + (job.state == "done"):
            yield f"{named(job)} counts {job.attempts} attempts, which its history does not show."
        for attempt in charged:
            if not _is_deserved(e, job, attempt):
                yield f"{named(job)} was charged for what it did not do: {attempt}"


def nothing_is_stuck(e: Evidence) -> Iterator[str]:
    for job in e.jobs:
        if not job.state.ended:
            yield f"{named(job)} is still {job.state}. {job.reason or ''}"
    for limit in e.limits:
        if limit.holders or limit.waiting:
            yield f"A limit is still in use: {limit}"


def no_healthy_worker_stands_still(e: Evidence) -> Iterator[str]:
    for seconds, supervisor, began in measures.standstills(e):
        if seconds > LEASE:
            yield (
                f"Supervisor {supervisor} did nothing for {seconds:.1f} s from {began:.1f}, "
                "with jobs ready and a thread free."
            )


def work_resumes_within_two_leases(e: Evidence) -> Iterator[str]:
    for fault, queue, seconds in measures.resumptions(e):
        if seconds > 2 * LEASE:
            yield f'The worker of "{queue}" took {seconds:.1f} s to finish a job after {fault}.'


_CHECKS: tuple[Check, ...] = (
    no_job_is_lost,
    each_push_is_stored_once,
    each_job_ends_as_it_should,
    no_rerun_lacks_a_fault,
    few_runs_could_be_excused,
    a_thawed_worker_starts_no_rescued_job,
    a_lost_claim_changes_nothing,
    no_job_harms_another_or_its_worker,
    *feature_checks.CHECKS,
    *task_checks.CHECKS,
    nothing_is_stuck,
    no_healthy_worker_stands_still,
)


def checks_for(e: Evidence) -> list[Check]:
    return [*_CHECKS, *[work_resumes_within_two_leases] * e.plan.on_hosts]


def _endings(job: JobRecord) -> tuple[str, ...]:
    if is_a(job, jobs.Expiring):
        return ("done", "cancelled")
    if is_a(job, jobs.Abandoned):
        return ("cancelled",)
    is_doomed = is_a(job, *jobs.FAIL_FOR_GOOD) or job.payload.get("fate") == "fails"
    return ("failed",) if is_doomed or _was_given_up(job) else ("done",)


def _was_given_up(job: JobRecord) -> bool:
    """Whether a task that must not run twice has failed, because it may have started."""
    return (
        is_a(job, tasks.ONCE)
        and job.state == "failed"
        and job.history[-1].error_class in ("WorkerLostError", "RunnerCrashed")
    )


def _was_lost_too_often(e: Evidence, job: JobRecord) -> bool:
    """Whether we lost its worker five times. Another job must never be what did so last."""
    losses = [attempt for attempt in job.history if attempt.outcome == "lost"]
    return (
        len(losses) >= _LOSSES_TO_FAIL and supervisor_of(losses[-1].worker) not in e.killed_by_jobs
    )


def _is_deserved(e: Evidence, job: JobRecord, attempt: Attempt) -> bool:
    """Whether the job failed by itself, or we killed its runner, which looks like its crash."""
    if is_a(job, jobs.Hang) and attempt.error_class == "JobTimeout":
        return True
    if is_a(job, tasks.ONCE) and attempt.error_class == "WorkerLostError":
        return any(map(e.was_cut_short, job.history))
    runs = e.runs_of[job.payload["n"]]
    if any(run.attempt == attempt.number and run.how in ("raised", "crashed") for run in runs):
        return True
    return e.killed_its_runner(attempt)
