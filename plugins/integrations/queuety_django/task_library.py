"""The two libraries that define tasks: Django's own, and the package that it came from.

They have the same design but separate classes, signals and errors. A project may use both at once.
"""

import functools
import importlib
import importlib.util
import sys
from dataclasses import dataclass
from typing import Any

NAMES = ("django.tasks", "django_tasks")


@dataclass(frozen=True)
class Library:
    """The parts of one library that the backend uses. Each but the last is a module."""

    package: Any
    base: Any
    backends: Any
    signals: Any
    exceptions: Any
    normalize_json: Any


@functools.cache
def load(name: str) -> Library:
    parts = ("", ".base", ".backends.base", ".signals", ".exceptions")
    package, base, backends, signals, errors = (importlib.import_module(name + p) for p in parts)
    return Library(package, base, backends, signals, errors, base.normalize_json)


def installed() -> list[str]:
    return [name for name in NAMES if importlib.util.find_spec(name)]


def library_of(task: object) -> Library | None:
    """Return the library that made a task, or None for any other object."""
    for name in NAMES:
        if (base := sys.modules.get(f"{name}.base")) and issubclass(type(task), base.Task):
            return load(name)
    return None
