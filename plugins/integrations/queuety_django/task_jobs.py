"""Makes a job class for each task, and runs the task as Django's own backends do."""

import contextlib
import dataclasses
import inspect
import json
from collections.abc import Coroutine, Mapping, Sequence
from typing import Any, ClassVar

from queuety_core import (
    Dispatchable,
    InvalidArgument,
    JobFailed,
    Middleware,
    Queuety,
    QueuetyError,
    current,
    job,
)
from queuety_django import task_results
from queuety_django.task_library import Library, library_of
from queuety_django.task_options import check_options, options_of

_classes: dict[str, type["TaskJob"]] = {}


class TaskJob:
    """What the job classes of all tasks share."""

    task: ClassVar[Any]
    library: ClassVar[Library]
    sender: ClassVar[type]
    """The backend's class, which Django names as the sender of signals."""
    attempts: ClassVar[int]
    key_fields: ClassVar[Mapping[str, str]]
    """For "group" and "sequence", if it has them, the parameter that gives the key."""
    args: list[Any]
    kwargs: dict[str, Any]

    @classmethod
    def for_call(cls, args: Sequence[Any], kwargs: Mapping[str, Any]) -> "TaskJob":
        values = _as_json(cls.library, {"args": args, "kwargs": kwargs})
        if cls.key_fields:
            context = [None] * cls.task.takes_context
            call = inspect.signature(cls.task.func).bind(*context, *args, **kwargs)
            call.apply_defaults()
            values |= {key: call.arguments[name] for key, name in cls.key_fields.items()}
        return cls(**values)

    def run(self) -> Any:
        result = task_results.of_run(self.library, self.task, self.args, self.kwargs)
        context = [self.library.base.TaskContext(task_result=result)] * self.task.takes_context
        if inspect.iscoroutinefunction(self.task.func):
            return self._run_async(result, context)
        # A receiver that raises is logged. It must not fail, or repeat, the task's own work.
        self.library.signals.task_started.send_robust(self.sender, task_result=result)
        value = _as_json(self.library, self.task.func(*context, *self.args, **self.kwargs))
        task_results.succeed(self.library, result, value)
        self.library.signals.task_finished.send_robust(self.sender, task_result=result)
        return value

    async def _run_async(self, result: Any, context: list[Any]) -> Any:
        await self.library.signals.task_started.asend_robust(self.sender, task_result=result)
        call: Coroutine[Any, Any, Any] = self.task.func(*context, *self.args, **self.kwargs)
        value = _as_json(self.library, await call)
        task_results.succeed(self.library, result, value)
        await self.library.signals.task_finished.asend_robust(self.sender, task_result=result)
        return value


def as_job(task: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Return a call of a task as a job object, to push with options or to put in a flow."""
    _refuse_job(task)
    return registered(task).for_call(args, kwargs)


def registered(task: Any, backend: Any = None) -> type[TaskJob]:
    """Return the job class of a task's function, and make it if there is none yet."""
    if not (library := library_of(task)):
        raise InvalidArgument(f"{task!r:.100} is not a task. Decorate its function with @task.")
    found = _classes.get(task.module_path)
    if found is None or found.task.func is not task.func:
        found = _classes[task.module_path] = _job_class(
            task, library, backend or _our_backend(library)
        )
    return found


def named(name: str, app: Queuety) -> type[TaskJob] | None:
    if name not in _classes:
        app.import_jobs()
    return _classes.get(name)


def signal_failure(error: JobFailed) -> None:
    """Send `task_finished` for the current job's failed attempt, even if its process died."""
    run = current()
    if kind := _classes.get(run.name):
        with contextlib.suppress(QueuetyError):  # The result cannot be read during an outage.
            result = task_results.of_failure(kind.library, kind.task, kind.attempts, error)
            kind.library.signals.task_finished.send_robust(kind.sender, task_result=result)


def _refuse_job(given: Any) -> None:
    if hasattr(given, "dispatch") and not library_of(given):
        if name := getattr(given, "__name__", None):
            call = f"{name}(...)" if isinstance(given, type) else f"{name}.job(...)"
            raise InvalidArgument(f"{name} is a job, not a task. Write {call} in place of as_job.")
        raise InvalidArgument(f"{given!r:.100} is a job object already. Leave as_job out.")


def _our_backend(library: Library) -> Any:
    from queuety_django.backend import Backend

    ours = (found for found in library.package.task_backends.all() if isinstance(found, Backend))
    if backend := next(ours, None):
        return backend
    raise InvalidArgument('No entry of TASKS has the BACKEND "queuety_django.Backend". Add one.')


def _job_class(task: Any, library: Library, backend: Any) -> type[TaskJob]:
    check_options(backend.options)
    # Whoever writes a task for Django expects it to run once, so retries must be asked for.
    options: dict[str, Any] = {"max_attempts": 1, **backend.options, **options_of(task.func)}
    layers = options.pop("middleware", ())
    key_fields = {key: it for key in ("group", "sequence") if (it := options.get(f"{key}_by"))}
    for key, name in key_fields.items():
        if name not in inspect.signature(task.func).parameters:
            raise InvalidArgument(f'{task.module_path} has no parameter "{name}" to {key} by.')

    def middleware(self: TaskJob) -> Sequence[Middleware]:
        return layers(*self.args, **self.kwargs)  # type: ignore[no-any-return]

    fields: dict[str, Any] = {"args": list[Any], "kwargs": dict[str, Any]}
    namespace = {
        "__module__": task.func.__module__,
        "__qualname__": task.func.__qualname__,
        "__doc__": task.func.__doc__ or "",
        "__annotations__": fields,
        "args": dataclasses.field(default_factory=list),
        "kwargs": dataclasses.field(default_factory=dict),
        "handle": TaskJob.run,
        "task": task,
        "library": library,
        "sender": type(backend),
        "attempts": options["max_attempts"],
        "key_fields": key_fields,
    }
    if callable(layers):
        namespace["middleware"] = middleware
    for key in key_fields:
        fields[key], namespace[key], options[f"{key}_by"] = Any, None, key
    options |= {"name": task.module_path, "queue": task.queue_name, "priority": int(task.priority)}
    made = type(task.func.__name__, (TaskJob, Dispatchable), namespace, **options)
    return made if callable(layers) or not layers else job(middleware=layers)(made)


def _as_json(library: Library, value: Any) -> Any:
    """Return a value as it comes back from Django's JSON, where keys are text and tuples lists."""
    return None if value is None else json.loads(json.dumps(library.normalize_json(value)))
