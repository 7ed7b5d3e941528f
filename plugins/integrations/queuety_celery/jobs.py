"""A job type for each task, and the two jobs that do Celery's work between tasks."""

import dataclasses
import types
from typing import Any, ClassVar

from billiard.einfo import ExceptionInfo
from celery import states
from celery.exceptions import WorkerLostError

from queuety_celery import chords, sending
from queuety_celery.keys import ENDING_JOB, JOIN_JOB, WRITES
from queuety_celery.limits import WorkersRateLimit, time_limits
from queuety_celery.loading import celery_app
from queuety_celery.messages import Message
from queuety_celery.tracing import TaskRunner
from queuety_core import ENDED, Dispatchable, JobFailed, Query, Queuety, current

_DIED = ("RunnerCrashed", "WorkerLost", "WorkerLostError", "SystemExit", "KeyboardInterrupt")
_TIMED_OUT = "JobTimeout"
_LONGEST_BACKOFF = 60


class TaskJob(Dispatchable, max_attempts=1):
    """The fields of a task's message. `messages.py` describes them."""

    runner: ClassVar[TaskRunner]
    args: list[Any] = dataclasses.field(default_factory=list)
    kwargs: dict[str, Any] = dataclasses.field(default_factory=dict)
    canvas: dict[str, Any] = dataclasses.field(default_factory=dict)
    body: dict[str, Any] | None = None
    headers: dict[str, Any] = dataclasses.field(default_factory=dict)
    properties: dict[str, Any] = dataclasses.field(default_factory=dict)


def _runners(app: Queuety) -> dict[str, TaskRunner]:
    return {}


def register_tasks(app: Queuety) -> None:
    celery = celery_app(app)
    for name, task in list(celery.tasks.items()):
        if name in app.part(_runners):
            continue
        runner = app.part(_runners)[name] = TaskRunner(app, task)
        queue = getattr(task, "queue", None) or celery.conf.task_default_queue
        namespace: dict[str, Any] = {
            "__module__": __name__,
            "__qualname__": name,
            "__doc__": task.__doc__ or "",
            "runner": runner,
            "handle": lambda self: self.runner.run(current(), self),
        }
        if layers := WorkersRateLimit.of(task):
            namespace["middleware"] = lambda self, layers=layers: layers
        options = {"name": name, "queue": getattr(queue, "name", queue)}
        type(type(task).__name__, (TaskJob,), namespace, **options)


def after_failure(error: JobFailed) -> None:
    """Decide what follows a run whose task could not say, as when its process died."""
    run = current()
    if runner := run.app.part(_runners).get(run.name):
        task, is_again = runner.task, False
        if error.error_class in _DIED:
            redelivers = run.app.settings.section("celery").redeliver
            is_again = redelivers or (task.acks_late and task.reject_on_worker_lost)
        elif error.error_class == _TIMED_OUT and task.acks_late:
            is_again = not getattr(task, "acks_on_timeout", task.acks_on_failure_or_timeout)
        run.next_attempt(min((run.attempt - 1) ** 2, _LONGEST_BACKOFF) if is_again else None)


class JoinChord(Dispatchable, name=JOIN_JOB, max_attempts=20):
    """Sends a chord's callback, which commits with this job's ending and so is sent once."""

    group: str
    callback: dict[str, Any]
    last: dict[str, Any]

    def handle(self) -> None:
        run = current()
        celery = celery_app(run.app)
        backend = celery.tasks.get(self.last["task"], celery).backend
        with sending.Hold() as hold:
            hold.is_closed = True
            chords.join(run.app, backend, self.group, self.callback, self.last)
        run.attach(WRITES, hold.writes.body())


class ReportEnding(Dispatchable, name=ENDING_JOB, max_attempts=20):
    """Tells Celery of a job that has ended without its task's knowing.

    So its result is stored, its errbacks and signals are called, and its chord goes on.
    """

    job: int
    task: str
    message: dict[str, Any]
    error_class: str | None
    """None if it was cancelled or skipped."""
    reason: str
    was_started: bool

    def handle(self) -> None:
        run = current()
        if any(row.status not in ENDED for row in run.app.select(Query(ids=[self.job]))):
            return  # It was retried meanwhile.
        runners = run.app.part(_runners)
        runner = runners.get(self.task) or runners["celery.accumulate"]
        fields = {
            name: self.message.get(name, default) for name, default in vars(TaskJob()).items()
        }
        message = Message(types.SimpleNamespace(**fields), self.task, self.job, run.queue)
        error: Exception | None = None
        try:
            message.load(runner.accept)
        except Exception as unreadable:
            error = unreadable
        with runner.hold_for(message) as hold:
            hold.close()
            # Another backend may have stored its result before its worker was lost.
            if hold.task or runner.task.backend.get_state(message.headers["id"]) != states.SUCCESS:
                self._report(runner, message, error)
        run.attach(WRITES, hold.writes.body())

    def _report(self, runner: TaskRunner, message: Message, error: Exception | None) -> None:
        requeued: list[bool] = []
        request, backend = runner.request(message, requeued), runner.task.backend
        if self.error_class is None:
            signal = 15 if self.was_started else None
            reason = "terminated" if self.was_started else "revoked"
            request._announce_revoked(reason, self.was_started, signal, False)
        elif self.error_class == _TIMED_OUT:
            request.on_timeout(False, time_limits(request)[0])
        else:
            kind = WorkerLostError if self.error_class in _DIED else RuntimeError
            try:
                raise error or kind(self.reason)
            except Exception as raised:
                request.on_failure(ExceptionInfo())
                if any(requeued):  # The worker has given up on it, so Celery must too.
                    backend.mark_as_failure(request.id, raised, request=request._context)
