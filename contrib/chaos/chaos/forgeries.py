"""Forgeries for the checks that hold for every job."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from chaos import checks, jobs
from chaos.evidence import Fault
from chaos.forging import NOBODY, Forger, Forgery, elsewhere
from chaos.plan import LEASE, FaultKind
from chaos.progress import Life
from queuety_core import State


class JobForger(Forger):
    def all(self) -> Iterator[Forgery]:
        yield from self._of_jobs()
        yield from self._of_pushes()
        yield from self._of_reruns()
        yield from self._of_workers()
        yield from self._of_standstills()
        if self.e.plan.on_hosts:
            yield self._of_resumption()

    def _of_jobs(self) -> Iterator[Forgery]:
        e, (job, run) = self.e, self.one(jobs.Async)
        check, ran = checks.no_job_is_lost, [each for each in e.runs if each.n != run.n]
        confirmed = [run.n, *e.confirmed]
        gone = replace(self.without(job), runs=ran, confirmed=confirmed)
        yield Forgery("a job vanished", check, gone)
        yield Forgery("a job never ran", check, replace(e, runs=ran, confirmed=confirmed))
        yield Forgery("a rolled-back job ran", check, replace(e, rolled_back=[run.n]))

        check = checks.each_job_ends_as_it_should
        yield Forgery("a job was skipped", check, self.changed(job, state=State.SKIPPED))
        yield Forgery("failed() was not called", check, replace(e, failed_hooks=set()))

        check = checks.a_lost_claim_changes_nothing
        yield Forgery("a stale result won", check, self.changed(job, worker="elsewhere:1:0"))
        if e.plan.has_sql:
            twice = {**e.effects, self.one(jobs.Committing)[1].n: 2}
            yield Forgery("a row was committed twice", check, replace(e, effects=twice))

        running = self.changed(job, state=State.PROCESSING)
        yield Forgery("a job was left running", checks.nothing_is_stuck, running)

    def _of_pushes(self) -> Iterator[Forgery]:
        e, (job, run), check = self.e, self.one(jobs.Crowded), checks.each_push_is_stored_once
        yield Forgery("a push was stored twice", check, replace(e, jobs=[*e.jobs, job]))
        yield Forgery("a push got another's id", check, replace(e, ids={run.n: job.id + 1}))

    def _of_reruns(self) -> Iterator[Forgery]:
        e, (job, run) = self.e, self.one(jobs.Async)
        check, again = checks.no_rerun_lacks_a_fault, self.repeated([run])
        yield Forgery("an attempt ran again", check, again)
        yield Forgery("a success was retried", check, self.repeated([run._replace(attempt=0)]))
        now = run.started
        for what, fault in {
            "another worker was killed": Fault("kill supervisor", now, now, NOBODY + 1),
            "its connections stalled": Fault("stall connections", now, now + 1, NOBODY),
            "it had been stored": Fault("kill supervisor", now, now, run.supervisor),
        }.items():
            yield Forgery(f"a job ran again after {what}", check, replace(again, faults=[fault]))

        freezes = [Fault("freeze worker", 0, 1e12, pid) for pid in {r.supervisor for r in e.runs}]
        yield Forgery(
            "all was excused", checks.few_runs_could_be_excused, replace(e, faults=freezes)
        )

        long_ago, worker = job.created_at - timedelta(minutes=1), f"host:{NOBODY}:0"
        rescue = replace(job.history[-1], outcome="lost", worker=worker, finished_at=long_ago)
        stale = replace(self.changed(job, history=(rescue, *job.history)), runs=again.runs)
        check = checks.a_thawed_worker_starts_no_rescued_job
        yield Forgery("a rescued job was started", check, stale)

    def _of_workers(self) -> Iterator[Forgery]:
        e, (job, run) = self.e, self.one(jobs.Async)
        check = checks.no_job_harms_another_or_its_worker
        yield Forgery("a supervisor exited", check, replace(e, exits={run.supervisor: 1}))
        for cause in ("RunnerCrashed", "Harmed"):
            charge = replace(job.history[-1], outcome="error", error_class=cause, worker=None)
            charged = self.changed(job, attempts=job.attempts + 1, history=(charge, *job.history))
            yield Forgery(f"a bystander was charged for {cause}", check, charged)

        killer = replace(e, runs=[*e.runs, run._replace(n=0, supervisor=NOBODY, how="crashed")])
        name, payload = f"{jobs.__name__}.{jobs.WorkerKiller.__name__}", job.payload | {"n": 0}
        loss = replace(job.history[-1], outcome="lost", worker=f"host:{NOBODY}:0")
        both = [
            replace(job, name=name, payload=payload, state=State.FAILED),
            replace(job, state=State.FAILED, history=(loss,) * 5),
        ]
        dragged = replace(killer, jobs=both, failed_hooks={0, run.n})
        yield Forgery("a bystander died with a killer", checks.each_job_ends_as_it_should, dragged)

    def _of_standstills(self) -> Iterator[Forgery]:
        _, run = self.one(jobs.Async)
        now, check = run.started, checks.no_healthy_worker_stands_still
        lives, backlog = {NOBODY: Life("", 4, now - 1)}, [(now, now + LEASE + 1)]
        runs = elsewhere([run._replace(ended=now)])
        still = replace(self.e, lives=lives, backlog=backlog, runs=runs, faults=[])
        yield Forgery("a worker stood still", check, still)
        long = [*runs, runs[0]._replace(thread=1, ended=now + 3600)]
        yield Forgery("a worker waited for one long job", check, replace(still, runs=long))
        probe, _ = self.one(jobs.Probe)
        own = {NOBODY: Life(probe.queue, 4, now - 1)}
        yield Forgery("a worker left its own queue", check, replace(still, lives=own, backlog=[]))
        kinds: list[FaultKind] = ["exhaust pool", "stall connections", "partition worker"]
        if self.e.plan.has_server:
            kinds += ["freeze worker", "freeze supervisor", "long transaction"]
        for kind in kinds:
            beside = replace(still, faults=[Fault(kind, now, now + LEASE, NOBODY + 1)])
            yield Forgery(f'a worker stood still for another\'s "{kind}"', check, beside)

    def _of_resumption(self) -> Forgery:
        e, (_, run) = self.e, self.one(jobs.Probe)
        pushed = e.job[run.n].created_at.timestamp()
        late = [report._replace(at=report.at + 2 * LEASE + 1) for report in e.reports]
        runs = [run._replace(n=0, id=0, started=0), run]
        slow = replace(e, faults=[Fault("fail over", pushed, pushed)], reports=late, runs=runs)
        return Forgery("work resumed late", checks.work_resumes_within_two_leases, slow)
