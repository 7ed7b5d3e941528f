"""Forgeries for the checks of Queuety's own features."""

from collections.abc import Iterator
from dataclasses import replace

from chaos import checks, chunks, feature_checks, jobs
from chaos.forging import Forger, Forgery, elsewhere
from chaos.plan import GROUP_CAP, QUEUE_CAP
from queuety_core import LimitInfo, State


class FeatureForger(Forger):
    def all(self) -> Iterator[Forgery]:
        yield from self._of_limits()
        yield from self._of_groups()
        yield from self._of_debounce_and_expiry()
        yield from self._of_flows()
        yield from self._of_events()
        yield from self._of_sequences()
        yield from self._of_chunks()

    def _of_limits(self) -> Iterator[Forgery]:
        e, (job, run) = self.e, self.one(jobs.Locked)
        shared = self.repeated([run] * 2)
        yield Forgery("a lock was shared", feature_checks.no_lock_is_exceeded, shared)
        held = LimitInfo("a", "a lock", 1, 1, (job.id,), 0)
        yield Forgery("a lock was left held", checks.nothing_is_stuck, replace(e, limits=[held]))
        crowd = self.repeated([self.quickest(jobs.Limited)] * e.plan.rate)
        yield Forgery("a rate was passed", feature_checks.no_rate_is_exceeded, crowd)
        run = self.quickest(jobs.Costly)
        crowd = self.repeated([run] * (e.plan.budget // e.job[run.n].payload["cost"]))
        yield Forgery("a budget was passed", feature_checks.no_budget_is_exceeded, crowd)

    def _of_groups(self) -> Iterator[Forgery]:
        e, (job, run) = self.e, self.one(jobs.Capped)
        check = feature_checks.groups_take_turns
        yield Forgery("a group was forgotten", check, self.changed(job, group=None))
        burst = e.families[job.payload["family"]]
        bursts = [
            replace(each, payload=each.payload | {"family": copy}, history=job.history[-1:])
            for copy in (1, 2, 3)
            for each in burst
        ]
        in_order = [run._replace(n=each.payload["n"], started=each.payload["n"]) for each in burst]
        yield Forgery("jobs went in plain order", check, replace(e, jobs=bursts, runs=in_order))

        check = feature_checks.no_cap_is_exceeded
        crowd = replace(e, runs=elsewhere([run] * (GROUP_CAP + 1)))
        yield Forgery("a group's cap was passed", check, crowd)
        tenants = [*{each.group: each.payload["n"] for each in burst}.values()] * GROUP_CAP
        crowd = replace(e, runs=elsewhere(run._replace(n=n) for n in tenants[: QUEUE_CAP + 1]))
        yield Forgery("a queue's cap was passed", check, crowd)

    def _of_debounce_and_expiry(self) -> Iterator[Forgery]:
        e, (job, run) = self.e, self.one(jobs.Debounced)
        check, family = feature_checks.the_last_debounced_push_wins, job.payload["family"]
        yield Forgery("the last push was dropped", check, replace(e, newest={family: 10**12}))
        yield Forgery("a key ran twice at once", check, self.repeated([run]))
        older = replace(job, payload=job.payload | {"n": 0})
        late = self.repeated([run._replace(n=0, started=1e12, ended=1e12 + 1)])
        yield Forgery("an older payload ran last", check, replace(late, jobs=[*e.jobs, older]))
        hasty = self.changed(job, payload=job.payload | {"not_before": run.started + 1})
        yield Forgery("a job did not wait", check, hasty)

        check, (job, run) = feature_checks.jobs_expire_on_time, self.one(jobs.Expiring)
        expired = self.changed(job, payload=job.payload | {"deadline": run.entered - 1})
        yield Forgery("an expired job ran", check, expired)
        early = self.changed(job, state=State.CANCELLED, payload=job.payload | {"deadline": 1e12})
        yield Forgery("a job expired early", check, early)

    def _of_flows(self) -> Iterator[Forgery]:
        e = self.e
        for what, check, kind in (
            ("a callback", feature_checks.each_batch_ends_once, jobs.Callback),
            ("a child", feature_checks.each_child_runs_once_for_its_parent, jobs.Child),
        ):
            job, _ = self.one(kind)
            yield Forgery(f"{what} was not pushed", check, self.without(job))
            yield Forgery(f"{what} was pushed twice", check, replace(e, jobs=[*e.jobs, job]))
        yield Forgery("a parent got another result", check, self.changed(job, result=[0, 0]))

    def _of_events(self) -> Iterator[Forgery]:
        e, (job, _) = self.e, self.one(jobs.Emitting)
        events = e.events[job.id]
        doubled = [replace(one, number=at) for at, one in enumerate([*events, *events], start=1)]
        for what, forged in {
            "the last event was lost": events[:-1],
            "events were stored twice": doubled,
            "an event's number was skipped": [*events[:-1], replace(events[-1], number=99)],
        }.items():
            changed = replace(e, events={**e.events, job.id: forged})
            yield Forgery(what, feature_checks.events_are_whole_and_in_order, changed)

    def _of_sequences(self) -> Iterator[Forgery]:
        e, (job, run) = self.e, self.one(jobs.Sequenced)
        check = feature_checks.sequences_keep_their_order
        yield Forgery("a sequence ran two at once", check, self.repeated([run]))
        later = replace(job, payload=job.payload | {"n": 0, "after": run.n})
        hasty = replace(self.early(run._replace(n=0)), jobs=[*e.jobs, later])
        yield Forgery("a job overtook its sequence", check, hasty)

    def _of_chunks(self) -> Iterator[Forgery]:
        e, (job, run) = self.e, self.one(chunks.MEMBER, fate="succeeds")
        check, runs = feature_checks.each_member_gets_its_own_result, e.runs_of_kind(chunks.MEMBER)
        other = next(each for each in runs if each.n != run.n)
        yield Forgery("a member got another's result", check, self.changed(job, result=other.mark))
        yield Forgery("members ran singly", check, replace(e, runs=elsewhere(runs)))
        charge = replace(job.history[-1], outcome="error", message=chunks.complaint(other.n))
        charged = self.changed(job, history=(charge, *job.history))
        yield Forgery("a member got another's error", check, charged)

        check = feature_checks.a_bad_member_costs_no_other_an_attempt
        yield Forgery("a member paid for another's error", check, charged)
        crash = replace(charge, error_class="RunnerCrashed", worker=None)
        charged = self.changed(job, history=(crash, *job.history))
        yield Forgery("a member paid for another's crash", check, charged)
