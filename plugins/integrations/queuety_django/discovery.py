"""Finds the modules that define a project's jobs and tasks."""

import sys

from django.apps import apps
from django.conf import settings
from django.utils.module_loading import module_has_submodule

from queuety_core import ConfigError
from queuety_django.source import our_backends


def job_modules() -> list[str]:
    if not apps.ready:
        raise ConfigError("Jobs cannot be imported while Django is still loading its apps.")
    found = [
        f"{config.name}.{name}"
        for config in apps.get_app_configs()
        for name in ("jobs", "tasks")
        if module_has_submodule(config.module, name)
    ]
    # Django lets a task live in any module. The URLs lead to all those that views use.
    urls = getattr(settings, "ROOT_URLCONF", None)
    return [*found, urls] if isinstance(urls, str) and our_backends() else found


def register_other_tasks() -> None:
    """Register the tasks of other backends, which `using(backend=...)` may send to ours."""
    if not our_backends() or len(our_backends()) == len(settings.TASKS):
        return
    from queuety_django.task_jobs import registered
    from queuety_django.task_library import library_of

    for module in job_modules():
        for found in list(getattr(sys.modules.get(module), "__dict__", {}).values()):
            if library_of(found):
                registered(found)
