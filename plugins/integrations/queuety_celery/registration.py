"""Teaches kombu `queuety://`. kombu imports this as it starts, so it must not import Celery."""

import functools
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from kombu.transport import TRANSPORT_ALIASES

NO_SERIALIZER = (None, None, "application/x-queuety")
"""What the entry point gives kombu to register: neither an encoder nor a decoder."""

_DJANGO_TASK = "celery.contrib.django.task"


class _DjangoTaskFinder:
    """Adapts `delay_on_commit` as Celery imports it. Nothing else of ours runs before a call."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != _DJANGO_TASK:
            return None
        sys.meta_path.remove(self)
        spec: Any = importlib.util.find_spec(name)
        spec.loader.exec_module = functools.partial(_load_and_adapt, spec.loader.exec_module)
        return spec  # type: ignore[no-any-return]


def _load_and_adapt(load: Any, module: ModuleType) -> None:
    from queuety_celery.sending import commit_with_django

    load(module)
    commit_with_django(module.DjangoTask)


TRANSPORT_ALIASES["queuety"] = "queuety_celery.transport:Transport"
sys.meta_path.insert(0, _DjangoTaskFinder())
