"""One trace from a push to its runs, switched on under `[otel]`. It needs the extra `otel`."""

from collections.abc import Callable, Mapping
from typing import Any

from queuety_core import ConfigError, JobFailed, Middleware, Queuety, current, hookimpl

__all__: list[str] = []


def _is_on(app: Queuety) -> bool:
    if not app.settings.section("otel").enabled:
        return False
    try:
        import opentelemetry.trace  # noqa: F401
    except ImportError:
        raise ConfigError(
            '[otel] needs opentelemetry-api. Install Queuety with its "otel" extra, or run: '
            "pip install opentelemetry-api"
        ) from None
    return True


@hookimpl
def queuety_settings() -> dict[str, type]:
    from queuety_otel.settings import OtelSettings

    return {"otel": OtelSettings}


@hookimpl
def queuety_check(app: Queuety) -> None:
    _is_on(app)


@hookimpl
def queuety_push_meta(app: Queuety) -> Callable[[str, str], Mapping[str, Any]] | None:
    if not _is_on(app):
        return None
    from queuety_otel.spans import trace_push

    return trace_push


@hookimpl
def queuety_global_middleware(app: Queuety) -> list[Middleware]:
    if not _is_on(app):
        return []
    from queuety_otel.spans import TraceRun

    return [TraceRun()]


@hookimpl
def queuety_runner_stopped(app: Queuety) -> None:
    """A forked runner does not call the exit function with which the SDK sends its last spans."""
    if _is_on(app):
        from opentelemetry.trace import get_tracer_provider

        if flush := getattr(get_tracer_provider(), "force_flush", None):  # Only the SDK's has it.
            flush()


@hookimpl
def queuety_attempt_failed(error: JobFailed, exception: BaseException | None) -> None:
    if exception is None and _is_on(current().app):
        from queuety_otel.spans import trace_crash

        trace_crash(error)
