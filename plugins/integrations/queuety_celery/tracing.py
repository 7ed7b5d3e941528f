"""Runs one task through Celery's own tracer, and makes the job end as the task did."""

import functools
import json
import os
import time
from collections.abc import Callable
from typing import Any, NoReturn

from celery import _state, signals, states
from celery.app import trace
from celery.backends.base import DisabledBackend
from celery.exceptions import WorkerLostError
from celery.utils.imports import symbol_by_name
from celery.worker import state as worker_state
from kombu import serialization

from queuety_celery import sending
from queuety_celery.backend import Backend
from queuety_celery.keys import START, TASK_ID, WRITES, key
from queuety_celery.limits import limited, time_limits
from queuety_celery.messages import Message
from queuety_celery.nodes import node_name
from queuety_celery.permits import Permits
from queuety_celery.sending import Hold
from queuety_celery.starts import Answer
from queuety_core import Cancel, NewJob, Queuety, Run, Skip
from queuety_worker import RunnerHost

_PLAIN = (str, int, float, bool, list, dict)


class TaskRunner:
    """What a process keeps for one task."""

    def __init__(self, app: Queuety, task: Any) -> None:
        self.task = task
        self.may_run_again = bool(task.acks_late or app.settings.section("celery").redeliver)
        self._app = app
        self._permits = app.part(Permits)
        self._permits.names.add(task.name)

    def run(self, run: Run, job: Any) -> Any:
        answer = self._permits.take(run)
        began, message = time.monotonic(), Message(job, run.name, run.id, run.queue)
        if run.id in answer.started_before:
            if not self.may_run_again:
                raise WorkerLostError("Its worker was lost, and may have started it.")
            message.delivery_info["redelivered"] = True
        message.load(self.accept)
        with self.hold_for(message) as hold:
            try:
                return self._trace(run, message, answer, hold)
            finally:
                self._permits.observe(run.name, time.monotonic() - began)

    def _trace(self, run: Run, message: Message, answer: Answer, hold: Hold) -> Any:
        requeued: list[bool] = []
        request, tracer = self.request(message, requeued), self._tracer
        if _is_revoked(run, request, answer, hold):
            hold.writes.is_revocation = True
            run.attach(WRITES, hold.writes.body())
            raise Cancel("It has expired." if request.maybe_expire() else "It was revoked.")
        if signals.task_received.receivers:
            signals.task_received.send(sender=self._hostname, request=request)
        if isinstance(run.host, RunnerHost):
            _state._set_task_join_will_block(True)
        request.on_accepted(os.getpid(), time.monotonic())
        context = request.request_dict | {"is_eager": False} | (message.payload[2] or {})
        arguments = request.id, request.args, request.kwargs, context
        try:
            if any(limits := time_limits(request)):
                with limited(run, request, *limits):
                    value, failure, seconds, shown = tracer(*arguments)
            else:
                value, failure, seconds, shown = tracer(*arguments)
        except BaseException:
            worker_state.task_ready(request)
            raise
        hold.close()
        request.on_success((1, value, seconds) if failure else (0, shown, seconds))
        if failure and failure.state != states.IGNORED:
            _fail(run, hold, failure, _redelivery(run, message) if any(requeued) else None)
        self._permits.pass_on(run, hold.writes.jobs)
        run.attach(WRITES, hold.writes.body())
        return value if type(value) in _PLAIN and not request.ignore_result else None

    def request(self, message: Message, requeued: list[bool]) -> Any:
        """Return Celery's own view of a message, which stores and signals all but a plain end."""
        return self._request_class(
            message,
            app=self.task.app,
            task=self.task,
            hostname=self._hostname,
            on_reject=lambda logger, errors, requeue: requeued.append(requeue),
        )

    def hold_for(self, message: Message) -> Hold:
        """Return what gathers the run's writes.

        Another backend stores a result at once, so what the task sends on must not wait either.
        """
        serializer = serialization.registry.type_to_name.get(message.content_type)
        return Hold(self._held_task, key("id", message.headers["id"]), serializer)

    @functools.cached_property
    def accept(self) -> set[str]:
        return set(serialization.prepare_accept_content(self.task.app.conf.accept_content))

    @functools.cached_property
    def _hostname(self) -> str:
        return node_name(self._app)

    @functools.cached_property
    def _held_task(self) -> Any:
        return self.task if isinstance(self.task.backend, Backend | DisabledBackend) else None

    @functools.cached_property
    def _request_class(self) -> Any:
        return symbol_by_name(self.task.Request)

    @functools.cached_property
    def _tracer(self) -> Any:
        """Built late and through its module, since Sentry replaces `build_tracer`."""
        task, celery = self.task, self.task.app
        trace.setup_worker_optimizations(celery, self._hostname)
        task.run = _closing_the_hold(task, task.run)
        if trace.task_has_custom(task, "__call__"):  # Then the tracer calls that, and not `run`.
            type(task).__call__ = _closing_the_hold(task, type(task).__call__)
        task.on_replace = _holding(task, task.on_replace)
        return trace.build_tracer(task.name, task, celery.loader, self._hostname, app=celery)


def _is_revoked(run: Run, request: Any, answer: Answer, hold: Hold) -> bool:
    """Let Celery judge, store and signal. It keeps its lists in memory, and ours are stored."""
    if not (request.expires or answer.revoked or answer.revoked_stamps):
        return False
    if run.id in answer.revoked:
        worker_state.revoked.add(request.id)
    stamps = worker_state.revoked_stamps  # Never emptied, since another thread may be reading it.
    stamps.update({name: [] for name in [*stamps]} | answer.revoked_stamps)
    hold.close()
    is_revoked = bool(request.revoked())
    worker_state.revoked.discard(request.id)
    hold.is_closed &= is_revoked
    return is_revoked


def _fail(run: Run, hold: Hold, failure: Any, again: NewJob | None) -> NoReturn:
    """End the run with the task's exception. A retry is the next attempt of the same job."""
    error, writes = failure.retval, hold.writes
    if failure.state == states.RETRY:
        error = error.exc if isinstance(error.exc, Exception) else error
        sent = [job for job in writes.jobs if job.unique_key == hold.own_key]
        if sent and sent[0][1:4] != (run.name, run.queue, run.claim.priority):
            run.attach(WRITES, writes.body())
            raise Skip(f'It is retried as a new job, on the queue "{sent[0].queue}".')
        if again := sent[0] if sent else None:
            writes.jobs.remove(again)
    writes.retry = again and again._replace(meta=_meta_without_start(run, again))
    run.next_attempt(max((again.at or 0) - time.time(), 0) if again else None)
    run.attach(WRITES, writes.body())
    raise error


def _meta_without_start(run: Run, job: NewJob) -> str:
    meta = {name: value for name, value in run.meta.items() if name != START}
    return json.dumps(meta | json.loads(job.meta or "{}"))


def _redelivery(run: Run, message: Message) -> NewJob:
    payload = json.loads(run.claim.payload)
    properties = payload.setdefault("properties", {})
    properties["delivery_info"] = message.delivery_info | {"redelivered": True}
    meta = json.dumps({TASK_ID: message.headers["id"]})
    return NewJob(json.dumps(payload), run.name, run.queue, run.claim.priority, None, meta)


def _closing_the_hold(task: Any, function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        if (hold := sending.hold.get()) is None or hold.task is not task or hold.is_closed:
            return function(*args, **kwargs)
        hold.depth += 1
        try:
            return function(*args, **kwargs)
        finally:
            hold.depth -= 1
            hold.is_closed = not hold.depth

    return run


def _holding(task: Any, on_replace: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def replace(signature: Any) -> Any:
        if (hold := sending.hold.get()) and hold.task is task and not task.request.is_eager:
            hold.is_closed = True
        return on_replace(signature)

    return replace
