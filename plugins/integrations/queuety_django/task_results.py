"""Describes jobs as Django's `TaskResult`s."""

import builtins
import contextlib
import dataclasses
import functools
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from django.conf import settings
from django.utils import timezone

import queuety_core
from queuety_core import Attempt, JobFailed, JobRecord, QueuetyError, State, current
from queuety_django.task_library import Library

META = "django_task"
"""The key in a job's `meta` for what `using()` changed."""

_STATUSES = {State.PENDING: "READY", State.PROCESSING: "RUNNING", State.DONE: "SUCCESSFUL"}
_ENDINGS = {State.CANCELLED: "queuety_core.Cancel", State.SKIPPED: "queuety_core.Skip"}
_STORED_FIELDS = ("enqueued_at", "started_at", "last_attempted_at", "errors", "worker_ids")


def meta_for(task: Any, declared: Any) -> dict[str, Any] | None:
    names = [
        name for name in ("backend", "priority") if getattr(task, name) != getattr(declared, name)
    ]
    changes = {name: getattr(task, name) for name in names}
    if task.run_after:
        changes["run_after"] = task.run_after.isoformat()
    return {META: changes} if changes else None


def of_push(
    library: Library, task: Any, args: Any, kwargs: Any, read: Callable[[int], JobRecord | None]
) -> Any:
    """Describe a new job. Its time is the database's, so it is read only if it is used."""
    called_at = timezone.now()

    def load(result: Any) -> dict[str, Any]:
        with contextlib.suppress(QueuetyError):
            if int(result.id) and (job := read(int(result.id))):
                update(result, enqueued_at=(stored := _local(job.created_at)))
                return {"enqueued_at": stored}
        return {"enqueued_at": called_at}  # It is not committed yet, is gone, or is out of reach.

    return update(
        object.__new__(_lazy_class(library)),
        task=task,
        id="0",
        status=library.base.TaskResultStatus.READY,
        started_at=None,
        last_attempted_at=None,
        finished_at=None,
        args=args,
        kwargs=kwargs,
        backend=task.backend,
        errors=[],
        worker_ids=[],
        _return_value=None,
        _load=load,
    )


def of_record(library: Library, declared: Any, job: JobRecord) -> Any:
    task = _as_pushed(declared, job.queue, job.meta)
    # A run that was handed back, or that gave way, used no attempt.
    used = [run for run in job.history if run.outcome in ("done", "error", "failed")]
    workers, starts = [run.worker or "" for run in used], [run.started_at for run in job.history]
    if job.state is State.PROCESSING and job.started_at:
        workers.append(job.worker or "")
        starts.append(job.started_at)
    errors = [_error(library, run) for run in used if run.outcome != "done"]
    status = _STATUSES.get(job.state, "FAILED")
    if job.state in _ENDINGS or (status == "FAILED" and not errors):
        path = _ENDINGS.get(job.state, "queuety_core.JobFailed")
        text = job.reason or job.error or f"The job was {job.state}."
        errors.append(library.base.TaskError(exception_class_path=path, traceback=text))
    result = library.base.TaskResult(
        task=task,
        id=str(job.id),
        status=library.base.TaskResultStatus(status),
        enqueued_at=_local(job.created_at),
        started_at=_local(min(starts, default=None)),
        last_attempted_at=_local(max(starts, default=None)),
        finished_at=_local(job.finished_at),
        args=job.payload.get("args", []),
        kwargs=job.payload.get("kwargs", {}),
        backend=task.backend,
        errors=errors,
        worker_ids=workers,
    )
    return update(result, _return_value=job.result)


def of_run(library: Library, declared: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """Describe the current job. Its history costs two queries, so is read only if it is used."""
    run = current()
    task = _as_pushed(declared, run.queue, run.meta)
    read = functools.partial(run.app.get, run.id)

    def load(result: Any) -> dict[str, Any]:
        stored = of_record(library, declared, read())
        update(result, **(values := {name: getattr(stored, name) for name in _STORED_FIELDS}))
        return values

    return update(
        object.__new__(_lazy_class(library)),
        task=task,
        id=str(run.id),
        status=library.base.TaskResultStatus.RUNNING,
        finished_at=None,
        args=args,
        kwargs=kwargs,
        backend=task.backend,
        _return_value=None,
        _load=load,
    )


def succeed(library: Library, result: Any, value: Any) -> None:
    status = library.base.TaskResultStatus.SUCCESSFUL
    update(result, status=status, finished_at=timezone.now(), _return_value=value)


def of_failure(library: Library, declared: Any, attempts: int, error: JobFailed) -> Any:
    """Describe the current job as it will be once its failed attempt is stored."""
    run = current()
    job, now = run.app.get(run.id), datetime.now(UTC)
    is_last = error.error_class == "Fail" or run.attempt >= (job.max_attempts or attempts)
    details = (error.error_class, error.message, error.traceback)
    attempt = Attempt(run.attempt, job.worker, job.started_at or now, now, "error", *details)
    after = dataclasses.replace(
        job,
        state=State.FAILED if is_last else State.PENDING,
        finished_at=now if is_last else None,
        history=(*job.history, attempt),
    )
    return of_record(library, declared, after)


def update(frozen: Any, **values: Any) -> Any:
    for name, value in values.items():
        object.__setattr__(frozen, name, value)
    return frozen


@functools.cache
def _lazy_class(library: Library) -> type:
    def load(self: Any, name: str) -> Any:
        if name not in _STORED_FIELDS:
            raise AttributeError(name)
        return self._load(self)[name]

    def values(result: Any) -> dict[str, Any]:
        return {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}

    def reduce(self: Any) -> Any:
        return _rebuilt, (library.base.TaskResult, values(self))

    def equals(self: Any, other: Any) -> Any:
        # A dataclass equals only instances of the very same class.
        is_result = isinstance(other, library.base.TaskResult)
        return values(self) == values(other) if is_result else NotImplemented

    methods = {"__getattr__": load, "__reduce__": reduce, "__eq__": equals}
    return type("TaskResult", (library.base.TaskResult,), methods)


def _rebuilt(kind: type, values: dict[str, Any]) -> Any:
    return update(object.__new__(kind), **values)


def _as_pushed(declared: Any, queue: str, meta: dict[str, Any]) -> Any:
    """Return the task with its changes. `using()` would refuse a queue that `TASKS` now lacks."""
    if META not in meta and queue == declared.queue_name:
        return declared
    values = {field.name: getattr(declared, field.name) for field in dataclasses.fields(declared)}
    changes = meta.get(META, {})
    values |= {name: changes[name] for name in ("backend", "priority") if name in changes}
    if moment := changes.get("run_after"):
        values["run_after"] = datetime.fromisoformat(moment)
    return _rebuilt(type(declared), values | {"queue_name": queue})


def _error(library: Library, attempt: Attempt) -> Any:
    text = attempt.traceback or f"{attempt.error_class}: {attempt.message}"
    return library.base.TaskError(exception_class_path=_class_path(attempt), traceback=text)


def _class_path(attempt: Attempt) -> str:
    """Only a class's own name is stored, but the traceback also has its module."""
    name, message = attempt.error_class or "", (attempt.message or "").partition("\n")[0][:40]
    line = rf"^(?:  \| )?([\w.<>]+\.)?{re.escape(name)}(?:: {re.escape(message)}|$)"
    modules = re.findall(line, attempt.traceback or "", re.MULTILINE)
    if modules and modules[-1]:
        return f"{modules[-1]}{name}"
    if hasattr(builtins, name):
        return f"builtins.{name}"
    # A crash has no class of its own.
    return f"queuety_core.{name if name in queuety_core.__all__ else 'JobFailed'}"


def _local(moment: datetime | None) -> datetime | None:
    return moment if moment is None or settings.USE_TZ else timezone.make_naive(moment)
