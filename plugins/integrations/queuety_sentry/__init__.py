"""Reports each failed attempt to Sentry, where the application has called `sentry_sdk.init`."""

import sys

from queuety_core import JobFailed, Middleware, hookimpl

__all__: list[str] = []


def _is_on() -> bool:
    sdk = sys.modules.get("sentry_sdk")
    # Versions before 2.0 lack `get_client`, and the scopes that we use.
    return hasattr(sdk, "get_client") and sdk is not None and bool(sdk.get_client().is_active())


@hookimpl
def queuety_global_middleware() -> list[Middleware]:
    if not _is_on():
        return []
    from queuety_sentry.events import JobScope

    return [JobScope()]


# First, since Sentry keeps only the first event of an exception, and another plugin may log it.
@hookimpl(tryfirst=True)
def queuety_attempt_failed(error: JobFailed, exception: BaseException | None) -> None:
    if _is_on():
        from queuety_sentry.events import report

        report(error, exception)


@hookimpl
def queuety_runner_stopped() -> None:
    if _is_on():
        sys.modules["sentry_sdk"].flush()  # A runner may exit without calling `atexit` functions.
