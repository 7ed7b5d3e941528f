"""Gives each run its own Sentry scope, and turns a failed attempt into an event."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import sentry_sdk
from sentry_sdk.scope import use_isolation_scope
from sentry_sdk.utils import event_from_exception

from queuety_core import JobFailed, current

_MECHANISM = {"type": "queuety", "handled": False}

# A failure is reported after the middleware has returned, but still in the run's own context.
_scope: ContextVar[sentry_sdk.Scope | None] = ContextVar("queuety_sentry_scope", default=None)


class JobScope:
    """Middleware that keeps one job's tags, user and breadcrumbs out of the next job's events."""

    def handle(self, job: Any, next: Callable[[Any], Any]) -> Any:
        _scope.set(scope := _new_scope())
        with use_isolation_scope(scope):
            return next(job)


def report(error: JobFailed, exception: BaseException | None) -> None:
    name = current().name
    with use_isolation_scope(_scope.get() or _new_scope()):
        event: Any
        if exception is None:
            value = {"type": error.error_class, "value": error.message, "mechanism": _MECHANISM}
            event, hint = {"level": "error", "exception": {"values": [value]}}, None
            # With no frames to go by, Sentry would group the crashes of all jobs together.
            event["fingerprint"] = ["queuety", name, error.error_class]
            if error.traceback:
                event["extra"] = {"stack": error.traceback}
        else:
            event, hint = event_from_exception(exception, mechanism=_MECHANISM)
        event.setdefault("transaction", name)
        sentry_sdk.capture_event(event, hint)


def _new_scope() -> sentry_sdk.Scope:
    run, scope = current(), sentry_sdk.get_isolation_scope().fork()
    scope.clear_breadcrumbs()
    facts = {"job": run.name, "id": run.id, "attempt": run.attempt, "queue": run.queue}
    for name, value in facts.items():
        scope.set_tag(f"queuety.{name}", value)
    return scope
