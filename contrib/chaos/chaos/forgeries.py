"""Doctored copies of a trial's own evidence. A check that passes one of them proves nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any, NamedTuple

from chaos import checks, feature_checks, jobs
from chaos.evidence import Evidence, Fault, grouped
from chaos.journal import Run
from chaos.plan import GROUP_CAP, LEASE, QUEUE_CAP, FaultKind
from chaos.progress import Life
from queuety_core import JobRecord, LimitInfo, State

_SAMPLE = 200
_NOBODY = 1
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


class Forger:
    def __init__(self, honest: Evidence) -> None:
        self.e = honest

    def all(self) -> Iterator[Forgery]:
        yield from self._of_jobs()
        yield from self._of_reruns()
        yield from self._of_workers()
        yield from self._of_standstills()
        yield from self._of_limits()
        yield from self._of_groups()
        yield from self._of_debounce_and_expiry()
        yield from self._of_flows()
        yield from self._of_events()
        if self.e.plan.on_hosts:
            yield self._of_resumption()

    def _of_jobs(self) -> Iterator[Forgery]:
        e, (job, run) = self.e, self._one(jobs.Async)
        check, ran = checks.no_job_is_lost, [each for each in e.runs if each.n != run.n]
        confirmed = [run.n, *e.confirmed]
        gone = replace(self._without(job), runs=ran, confirmed=confirmed)
        yield Forgery("a job vanished", check, gone)
        yield Forgery("a job never ran", check, replace(e, runs=ran, confirmed=confirmed))
        yield Forgery("a rolled-back job ran", check, replace(e, rolled_back=[run.n]))

        check = checks.each_job_ends_as_it_should
        yield Forgery("a job was skipped", check, self._changed(job, state=State.SKIPPED))
        yield Forgery("failed() was not called", check, replace(e, failed_hooks=set()))

        check = checks.a_lost_claim_changes_nothing
        yield Forgery("a stale result won", check, self._changed(job, worker="elsewhere:1:0"))
        if e.plan.has_sql:
            twice = {**e.effects, self._one(jobs.Committing)[1].n: 2}
            yield Forgery("a row was committed twice", check, replace(e, effects=twice))

        running = self._changed(job, state=State.PROCESSING)
        yield Forgery("a job was left running", checks.nothing_is_stuck, running)

    def _of_reruns(self) -> Iterator[Forgery]:
        e, (job, run) = self.e, self._one(jobs.Async)
        check, again = checks.no_rerun_lacks_a_fault, self._repeated([run])
        yield Forgery("an attempt ran again", check, again)
        yield Forgery("a success was retried", check, self._repeated([run._replace(attempt=0)]))
        now = run.started
        for what, fault in {
            "another worker was killed": Fault("kill supervisor", now, now, _NOBODY + 1),
            "its connections stalled": Fault("stall connections", now, now + 1, _NOBODY),
            "it had been stored": Fault("kill supervisor", now, now, run.supervisor),
        }.items():
            yield Forgery(f"a job ran again after {what}", check, replace(again, faults=[fault]))

        freezes = [Fault("freeze worker", 0, 1e12, pid) for pid in {r.supervisor for r in e.runs}]
        yield Forgery(
            "all was excused", checks.few_runs_could_be_excused, replace(e, faults=freezes)
        )

        long_ago, worker = job.created_at - timedelta(minutes=1), f"host:{_NOBODY}:0"
        rescue = replace(job.history[-1], outcome="lost", worker=worker, finished_at=long_ago)
        stale = replace(self._changed(job, history=(rescue, *job.history)), runs=again.runs)
        check = checks.a_thawed_worker_starts_no_rescued_job
        yield Forgery("a rescued job was started", check, stale)

    def _of_workers(self) -> Iterator[Forgery]:
        e, (job, run) = self.e, self._one(jobs.Async)
        check = checks.no_job_harms_another_or_its_worker
        yield Forgery("a supervisor exited", check, replace(e, exits={run.supervisor: 1}))
        for cause in ("RunnerCrashed", "Harmed"):
            charge = replace(job.history[-1], outcome="error", error_class=cause, worker=None)
            charged = self._changed(job, attempts=job.attempts + 1, history=(charge, *job.history))
            yield Forgery(f"a bystander was charged for {cause}", check, charged)

        killer = replace(e, runs=[*e.runs, run._replace(n=0, supervisor=_NOBODY, how="crashed")])
        name, payload = f"{jobs.__name__}.{jobs.WorkerKiller.__name__}", job.payload | {"n": 0}
        loss = replace(job.history[-1], outcome="lost", worker=f"host:{_NOBODY}:0")
        both = [
            replace(job, name=name, payload=payload, state=State.FAILED),
            replace(job, state=State.FAILED, history=(loss,) * 5),
        ]
        dragged = replace(killer, jobs=both, failed_hooks={0, run.n})
        yield Forgery("a bystander died with a killer", checks.each_job_ends_as_it_should, dragged)

    def _of_standstills(self) -> Iterator[Forgery]:
        _, run = self._one(jobs.Async)
        now, check = run.started, checks.no_healthy_worker_stands_still
        lives, backlog = {_NOBODY: Life("", 4, now - 1)}, [(now, now + LEASE + 1)]
        runs = _elsewhere([run._replace(ended=now)])
        still = replace(self.e, lives=lives, backlog=backlog, runs=runs, faults=[])
        yield Forgery("a worker stood still", check, still)
        long = [*runs, runs[0]._replace(thread=1, ended=now + 3600)]
        yield Forgery("a worker waited for one long job", check, replace(still, runs=long))
        probe, _ = self._one(jobs.Probe)
        own = {_NOBODY: Life(probe.queue, 4, now - 1)}
        yield Forgery("a worker left its own queue", check, replace(still, lives=own, backlog=[]))
        kinds: list[FaultKind] = ["exhaust pool", "stall connections", "partition worker"]
        if self.e.plan.has_server:
            kinds += ["freeze worker", "freeze supervisor", "long transaction"]
        for kind in kinds:
            beside = replace(still, faults=[Fault(kind, now, now + LEASE, _NOBODY + 1)])
            yield Forgery(f'a worker stood still for another\'s "{kind}"', check, beside)

    def _of_limits(self) -> Iterator[Forgery]:
        e, (job, run) = self.e, self._one(jobs.Locked)
        shared = self._repeated([run] * 2)
        yield Forgery("a lock was shared", feature_checks.no_lock_is_exceeded, shared)
        held = LimitInfo("a", "a lock", 1, 1, (job.id,), 0)
        yield Forgery("a lock was left held", checks.nothing_is_stuck, replace(e, limits=[held]))
        crowd = self._repeated([self._quickest(jobs.Limited)] * e.plan.rate)
        yield Forgery("a rate was passed", feature_checks.no_rate_is_exceeded, crowd)
        run = self._quickest(jobs.Costly)
        crowd = self._repeated([run] * (e.plan.budget // e.job[run.n].payload["cost"]))
        yield Forgery("a budget was passed", feature_checks.no_budget_is_exceeded, crowd)

    def _of_groups(self) -> Iterator[Forgery]:
        e, (job, run) = self.e, self._one(jobs.Capped)
        check = feature_checks.groups_take_turns
        yield Forgery("a group was forgotten", check, self._changed(job, group=None))
        burst = e.families[job.payload["family"]]
        bursts = [
            replace(each, payload=each.payload | {"family": copy}, history=job.history[-1:])
            for copy in (1, 2, 3)
            for each in burst
        ]
        in_order = [run._replace(n=each.payload["n"], started=each.payload["n"]) for each in burst]
        yield Forgery("jobs went in plain order", check, replace(e, jobs=bursts, runs=in_order))

        check = feature_checks.no_cap_is_exceeded
        crowd = replace(e, runs=_elsewhere([run] * (GROUP_CAP + 1)))
        yield Forgery("a group's cap was passed", check, crowd)
        tenants = [*{each.group: each.payload["n"] for each in burst}.values()] * GROUP_CAP
        crowd = replace(e, runs=_elsewhere(run._replace(n=n) for n in tenants[: QUEUE_CAP + 1]))
        yield Forgery("a queue's cap was passed", check, crowd)

    def _of_debounce_and_expiry(self) -> Iterator[Forgery]:
        e, (job, run) = self.e, self._one(jobs.Debounced)
        check, family = feature_checks.the_last_debounced_push_wins, job.payload["family"]
        yield Forgery("the last push was dropped", check, replace(e, newest={family: 10**12}))
        yield Forgery("a key ran twice at once", check, self._repeated([run]))
        older = replace(job, payload=job.payload | {"n": 0})
        late = self._repeated([run._replace(n=0, started=1e12, ended=1e12 + 1)])
        yield Forgery("an older payload ran last", check, replace(late, jobs=[*e.jobs, older]))
        hasty = self._changed(job, payload=job.payload | {"not_before": run.started + 1})
        yield Forgery("a job did not wait", check, hasty)

        check, (job, run) = feature_checks.jobs_expire_on_time, self._one(jobs.Expiring)
        expired = self._changed(job, payload=job.payload | {"deadline": run.entered - 1})
        yield Forgery("an expired job ran", check, expired)
        early = self._changed(job, state=State.CANCELLED, payload=job.payload | {"deadline": 1e12})
        yield Forgery("a job expired early", check, early)

    def _of_flows(self) -> Iterator[Forgery]:
        e = self.e
        for what, check, kind in (
            ("a callback", feature_checks.each_batch_ends_once, jobs.Callback),
            ("a child", feature_checks.each_child_runs_once_for_its_parent, jobs.Child),
        ):
            job, _ = self._one(kind)
            yield Forgery(f"{what} was not pushed", check, self._without(job))
            yield Forgery(f"{what} was pushed twice", check, replace(e, jobs=[*e.jobs, job]))
        yield Forgery("a parent got another result", check, self._changed(job, result=[0, 0]))

    def _of_events(self) -> Iterator[Forgery]:
        e, (job, _) = self.e, self._one(jobs.Emitting)
        events = e.events[job.id]
        doubled = [replace(one, number=at) for at, one in enumerate([*events, *events], start=1)]
        for what, forged in {
            "the last event was lost": events[:-1],
            "events were stored twice": doubled,
            "an event's number was skipped": [*events[:-1], replace(events[-1], number=99)],
        }.items():
            changed = replace(e, events={**e.events, job.id: forged})
            yield Forgery(what, feature_checks.events_are_whole_and_in_order, changed)

    def _of_resumption(self) -> Forgery:
        e, (_, run) = self.e, self._one(jobs.Probe)
        pushed = e.job[run.n].created_at.timestamp()
        late = [report._replace(at=report.at + 2 * LEASE + 1) for report in e.reports]
        runs = [run._replace(n=0, id=0, started=0), run]
        slow = replace(e, faults=[Fault("fail over", pushed, pushed)], reports=late, runs=runs)
        return Forgery("work resumed late", checks.work_resumes_within_two_leases, slow)

    def _one(self, kind: type) -> tuple[JobRecord, Run]:
        """Return a job that is done, and its run. Where there is a choice, no fault came near."""
        e = self.e
        runs = [run for run in e.runs_of_kind(kind) if run.mark == e.job[run.n].result]
        run = max(runs, key=lambda run: (run in e.settled_at, len(e.job[run.n].history) == 1))
        return e.job[run.n], run

    def _quickest(self, kind: type) -> Run:
        return min(self.e.runs_of_kind(kind), key=lambda run: run.started - run.entered)

    def _without(self, gone: JobRecord) -> Evidence:
        return replace(self.e, jobs=[job for job in self.e.jobs if job is not gone])

    def _changed(self, old: JobRecord, **changes: Any) -> Evidence:
        return replace(self.e, jobs=[*self._without(old).jobs, replace(old, **changes)])

    def _repeated(self, runs: Iterable[Run]) -> Evidence:
        return replace(self.e, runs=[*self.e.runs, *_elsewhere(runs)])


def _elsewhere(runs: Iterable[Run]) -> list[Run]:
    return [
        run._replace(supervisor=_NOBODY, runner=_NOBODY, thread=copy)
        for copy, run in enumerate(runs)
    ]
