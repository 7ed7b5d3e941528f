"""Gives jobs values that are no part of their payloads, such as a session or a model."""

import sys
import weakref
from typing import TYPE_CHECKING

from queuety_core import Queuety, hookimpl
from queuety_lazy import lazy_names

if TYPE_CHECKING:
    from queuety_injection.container import override
    from queuety_injection.definitions import Inject, injecting
    from queuety_injection.providers import ProviderFailed

__all__ = ["Inject", "ProviderFailed", "injecting", "override"]

if not TYPE_CHECKING:
    __getattr__ = lazy_names(
        __name__,
        {
            ".container": ["override"],
            ".definitions": ["Inject", "injecting"],
            ".providers": ["ProviderFailed"],
        },
    )

_of_runners = weakref.WeakSet[Queuety]()


@hookimpl
def queuety_check(app: Queuety) -> None:
    if module := sys.modules.get("queuety_injection.container"):
        app.part(module.Container).check()


@hookimpl
def queuety_runner_started(app: Queuety) -> None:
    _of_runners.add(app)


@hookimpl
def queuety_runner_stopped(app: Queuety) -> None:
    _close(app)


@hookimpl
def queuety_app_closing(app: Queuety) -> None:
    if app not in _of_runners:  # There, a job has left `with app:`, and more jobs follow.
        _close(app)


def _close(app: Queuety) -> None:
    if module := sys.modules.get("queuety_injection.process_scope"):
        app.part(module.ProcessScope).close()
