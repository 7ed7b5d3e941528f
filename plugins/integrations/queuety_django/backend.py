"""The backend for `django.tasks`, and for the `django_tasks` package."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.utils import timezone

from queuety_core import AmbientTransaction, JobNotFound, JobRecord, Queuety, ambient_app
from queuety_django import task_jobs, task_library, task_results
from queuety_django.project import APP, has_our_app

if not (_installed := task_library.installed()):
    raise ImportError("Before Django 6, tasks need a package. Run: pip install django-tasks")

_Base: Any = task_library.load(_installed[0]).backends.BaseTaskBackend
_NOT_INSTALLED = f'Add "{APP}" to INSTALLED_APPS, and run "python manage.py migrate".'


class Backend(_Base):  # type: ignore[misc]
    """Stores each task as a job under the task's dotted name."""

    supports_defer = True
    supports_async_task = True
    supports_get_result = True
    supports_priority = True

    def __init__(self, alias: str, params: dict[str, Any]) -> None:
        # This runs while apps are imported, so it must not build a Queuety app.
        super().__init__(alias, params)
        self._library = task_library.load(_calling_library())
        self._is_installed = has_our_app()
        self.task_class = self._library.base.Task

    def validate_task(self, task: Any) -> None:
        # Django calls this for each task that it defines, which is our chance to hear of them.
        self._library.backends.BaseTaskBackend.validate_task(self, task)
        task_jobs.registered(task, self)

    def enqueue(self, task: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        self.validate_task(task)
        app, kind = self._app(), task_jobs.registered(task)
        job = kind.for_call(args, kwargs)
        options = _push_options(task, kind.task)
        read = functools.partial(self._read, app)
        result = task_results.of_push(self._library, task, job.args, job.kwargs, read)

        def stored(id: int) -> None:
            task_results.update(result, id=str(id))
            self._library.signals.task_enqueued.send(type(self), task_result=result)

        if (ambient := _ambient(app)) and (ambient.connection is None or ambient.has_others):
            # A push would wait for the commit too, but could not give the result its id then.
            row = app.prepare(job, **options)
            ambient.on_commit(lambda *_: stored(app.insert([row])[0]))
        else:
            stored(app.push(job, **options))
        return result

    def get_result(self, result_id: str) -> Any:
        app, text = self._app(), str(result_id)
        is_id = text.isascii() and text.isdigit() and len(text) < 19
        job = self._read(app, int(text)) if is_id and int(text) else None
        if not job or not (kind := task_jobs.named(job.name, app)):
            raise self._library.exceptions.TaskResultDoesNotExist(result_id)
        return task_results.of_record(kind.library, kind.task, job)

    def check(self, **kwargs: Any) -> list[checks.CheckMessage]:
        if self._is_installed:
            return []
        problem = f'TASKS["{self.alias}"] needs the app {APP}.'
        return [checks.Error(problem, hint=_NOT_INSTALLED, id=f"{APP}.E002")]

    def _app(self) -> Queuety:
        if not self._is_installed:
            raise ImproperlyConfigured(_NOT_INSTALLED)
        return ambient_app()

    def _read(self, app: Queuety, id: int) -> JobRecord | None:
        try:
            return app.get(id)
        except JobNotFound:
            if not _ambient(app):
                return None
            # Until the caller commits, only its own transaction sees the job.
            return next(iter(app.transact(lambda tx: tx.jobs([id]))), None)


def _ambient(app: Queuety) -> AmbientTransaction | None:
    find = app.part(_finder)
    return find() if find else None


def _finder(app: Queuety) -> Callable[[], AmbientTransaction | None] | None:
    return app.plugins.hook.queuety_ambient_transaction(app=app)  # type: ignore[no-any-return]


def _push_options(task: Any, declared: Any) -> dict[str, Any]:
    """Return only what differs from the job's class, since a push without options is quickest."""
    options: dict[str, Any] = {}
    if task.queue_name != declared.queue_name:
        options["queue"] = task.queue_name
    if task.priority != declared.priority:
        options["priority"] = int(task.priority)
    if moment := task.run_after:
        options["at"] = moment if timezone.is_aware(moment) else timezone.make_aware(moment)
    if meta := task_results.meta_for(task, declared):
        options["meta"] = meta
    return options


def _calling_library() -> str:
    """Both libraries build their backends from the one `TASKS` setting, and in the same way."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") not in task_library.NAMES:
        frame = frame.f_back
    return str(frame.f_globals["__name__"]) if frame else _installed[0]
