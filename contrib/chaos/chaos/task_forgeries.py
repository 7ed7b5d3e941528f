"""Forgeries for the checks of Celery's tasks."""

from collections.abc import Iterator
from dataclasses import replace

from chaos import checks, task_checks
from chaos.evidence import Fault
from chaos.forging import NOBODY, Forger, Forgery
from chaos.tasks import LATE, ONCE, Answer
from queuety_core import State


class TaskForger(Forger):
    def all(self) -> Iterator[Forgery]:
        yield from self._of_tasks()
        yield from self._of_chains()
        yield from self._of_chords()

    def _of_tasks(self) -> Iterator[Forgery]:
        e, (job, run) = self.e, self.one(ONCE, fate="succeeds")
        check = task_checks.no_task_is_lost_in_silence
        others = {n: answer for n, answer in e.answers.items() if n != run.n}
        yield Forgery("a task's result was lost", check, replace(e, answers=others))
        stale = others | {run.n: Answer("SUCCESS", [0, 0])}
        yield Forgery("a task had a stale result", check, replace(e, answers=stale))
        lost = replace(job.history[-1], outcome="error", error_class="WorkerLostError")
        failed = self.changed(job, state=State.FAILED, attempts=1, history=(lost,))
        yield Forgery("a task failed in silence", check, replace(failed, answers=others))
        errands = [replace(job, state=State.FAILED)]
        yield Forgery("an ending was not reported", check, replace(e, errands=errands))
        check = checks.no_job_harms_another_or_its_worker
        yield Forgery("a task was given up with no fault", check, failed)
        late, _ = self.one(LATE)
        failed = self.changed(late, state=State.FAILED, history=(lost,))
        yield Forgery("acks_late was ignored", checks.each_job_ends_as_it_should, failed)

        kill = Fault("kill supervisor", run.started, run.started, NOBODY)
        again = replace(self.repeated([run]), faults=[kill])
        check = task_checks.no_task_without_acks_late_runs_twice
        yield Forgery("a task ran again after its worker was killed", check, again)

    def _of_chains(self) -> Iterator[Forgery]:
        e, check = self.e, task_checks.chains_keep_their_order
        step, _ = self.one(LATE, role="step")
        first, *_, last = e.families[step.payload["family"]]
        yield Forgery("a chain stopped short", check, self.without(last))
        yield Forgery("a step was sent twice", check, replace(e, jobs=[*e.jobs, last]))
        yield Forgery("a chain passed a failure", check, self.changed(first, state=State.FAILED))
        yield Forgery("a step got another result", check, self.changed(first, result=[0, 0]))
        yield Forgery("a step ran early", check, self.early(e.runs_of[last.payload["n"]][0]))

    def _of_chords(self) -> Iterator[Forgery]:
        e, check = self.e, task_checks.each_chord_calls_back_once
        callback, run = self.one(LATE, role="callback")
        member, lost = e.families[run.n][0], self.without(callback)
        yield Forgery("a chord's callback was lost", check, lost)
        yield Forgery("a chord called back twice", check, replace(e, jobs=[*e.jobs, callback]))
        yield Forgery("a chord called back early", check, self.early(run))
        yield Forgery("a chord gave another result", check, self.changed(member, result=[0, 0]))
        failed = TaskForger(lost).changed(member, state=State.FAILED)
        yield Forgery("a chord failed in silence", check, replace(failed, answers={}))
