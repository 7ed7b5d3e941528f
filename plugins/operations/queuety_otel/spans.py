"""The spans, as OpenTelemetry's messaging conventions name them. None holds a payload."""

import contextlib
import traceback
from collections.abc import Callable, Iterator
from typing import Any

from opentelemetry import context, propagate, trace
from opentelemetry.trace import Link, Span, SpanKind, StatusCode

from queuety_core import Defer, JobFailed, Skip, Wait, current

_META_KEY = "otel"

_tracer = trace.get_tracer("queuety")


def trace_push(name: str, queue: str) -> dict[str, Any]:
    """Return the `meta` that carries the trace to the job's runs.

    The operation is `create`, not `send`: the job is stored later, perhaps by the caller's commit.
    """
    carrier: dict[str, str] = {}
    with _tracer.start_as_current_span(
        f"create {queue}", kind=SpanKind.PRODUCER, attributes=_attributes("create", name, queue)
    ):
        propagate.inject(carrier)
    return {_META_KEY: carrier} if carrier else {}


class TraceRun:
    """Wraps each run in a span."""

    def handle(self, job: Any, next: Callable[[Any], Any]) -> None:
        with _process_span() as span:
            try:
                next(job)
            except (Defer, Wait, Skip) as choice:
                span.add_event("skipped" if isinstance(choice, Skip) else "deferred")
                raise
            except BaseException as error:
                # Describing an exception runs its code. If that raises, the job's own error stands.
                _mark_failed(span, type(error).__name__, None)
                with contextlib.suppress(Exception):
                    filtered = current().filtered
                    _mark_failed(span, type(error).__name__, message := filtered(str(error)))
                    stack = filtered("".join(traceback.format_exception(error)))
                    details = {"exception.message": message, "exception.stacktrace": stack}
                    span.record_exception(error, details)
                raise


def trace_crash(error: JobFailed) -> None:
    """Record a span for a run whose process died, and took the run's own span with it."""
    with _process_span() as span:
        _mark_failed(span, error.error_class, error.message)
        details = {
            "exception.type": error.error_class,
            "exception.message": error.message,
            "exception.stacktrace": error.traceback,
        }
        span.add_event("exception", details)


@contextlib.contextmanager
def _process_span() -> Iterator[Span]:
    run = current()
    pushed_in = propagate.extract(_carrier(run.meta.get(_META_KEY)))
    creation = trace.get_current_span(pushed_in).get_span_context()
    attributes = _attributes("process", run.name, run.queue)
    attributes |= {"messaging.message.id": str(run.id), "queuety.job.attempt": run.attempt}
    token = context.attach(pushed_in)  # This brings the push's baggage too.
    try:
        with _tracer.start_as_current_span(
            f"process {run.queue}",
            kind=SpanKind.CONSUMER,
            attributes=attributes,
            links=[Link(creation)] if creation.is_valid else [],
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            yield span
    finally:
        context.detach(token)


def _carrier(stored: object) -> dict[str, str]:
    """Anyone may push any `meta`, and a malformed one must not fail the job."""
    items = stored.items() if isinstance(stored, dict) else ()
    return {key: value for key, value in items if isinstance(value, str)}


def _attributes(operation: str, name: str, queue: str) -> dict[str, Any]:
    return {
        "messaging.system": "queuety",
        "messaging.operation.name": operation,
        "messaging.operation.type": operation,
        "messaging.destination.name": queue,
        "queuety.job.name": name,
    }


def _mark_failed(span: Span, error_class: str, message: str | None) -> None:
    span.set_attribute("error.type", error_class)
    span.set_status(StatusCode.ERROR, message)
