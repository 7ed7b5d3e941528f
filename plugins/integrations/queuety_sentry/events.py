"""Gives each run its own Sentry scope, and turns a failed attempt into an event."""

import contextlib
import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import sentry_sdk
from sentry_sdk.scope import use_isolation_scope
from sentry_sdk.utils import event_from_exception

from queuety_core import JobFailed, Run, current
from queuety_masking import masker_for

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
            event, hint = event_from_exception(exception, mechanism=_MECHANISM, **_options())
        event.setdefault("transaction", name)
        sentry_sdk.capture_event(event, hint)


def _options() -> dict[str, Any]:
    """Without these, version 2 sends frames' variables even if told not to."""
    is_needed = sentry_sdk.VERSION.startswith("2.")
    return {"client_options": sentry_sdk.get_client().options} if is_needed else {}


def _new_scope() -> sentry_sdk.Scope:
    run, scope = current(), sentry_sdk.get_isolation_scope().fork()
    scope.clear_breadcrumbs()
    facts = {"job": run.name, "id": run.id, "attempt": run.attempt, "queue": run.queue}
    for name, value in facts.items():
        scope.set_tag(f"queuety.{name}", value)
    scope.add_event_processor(functools.partial(_masked, run))
    return scope


def _masked(run: Run, event: Any, hint: object) -> Any:
    """Sentry sends the event as it was if this raises, so a part with a cycle is left out."""
    masker, masked = masker_for(run.app.settings), {}
    for name, part in event.items():
        with contextlib.suppress(Exception):
            masked[name] = masker.value(part, run.filtered)
    return masked
