"""A web dashboard and a JSON API. Serving them needs the extra `web`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from queuety_core import ConfigError, Queuety, hookimpl
from queuety_dashboard import hookspecs
from queuety_dashboard.contract import FormError, Page, Redirect, Route, Text, Visit
from queuety_lazy import lazy_names

if TYPE_CHECKING:
    import click
    from starlette.requests import Request
    from starlette.types import ASGIApp

    from queuety_dashboard.actions import side_effects
    from queuety_dashboard.formats import by_queue
    from queuety_dashboard.streams import stream_panel, stream_route
    from queuety_search import Masker, counted

__all__ = [
    "FormError",
    "Page",
    "Redirect",
    "Route",
    "Text",
    "Visit",
    "by_queue",
    "counted",
    "create_app",
    "masker_of",
    "serve",
    "side_effects",
    "stream_panel",
    "stream_route",
]

if not TYPE_CHECKING:
    __getattr__ = lazy_names(
        __name__,
        {
            ".actions": ["side_effects"],
            ".formats": ["by_queue"],
            ".streams": ["stream_panel", "stream_route"],
            "queuety_search": ["counted"],
        },
    )


def create_app(
    app: Queuety, *, authorize: "Callable[[Request], Any]", read_only: bool = False
) -> "ASGIApp":
    """Return the dashboard as an ASGI application, to mount under any prefix.

    `authorize`, a function or coroutine function, gets each request. It returns True to let it
    in, `"read"` to let it in read-only, `"push"` to let it only push through the API, False to
    refuse it, or a response to send instead.
    """
    _need_web_extra()
    from queuety_dashboard.site import build

    return build(app, authorize, read_only)


def serve(
    app: Queuety, *, host: str | None = None, port: int | None = None, read_only: bool = False
) -> None:
    """Print a link to the dashboard, and serve it until SIGINT or SIGTERM."""
    _need_web_extra()
    from queuety_dashboard.server import run

    run(app, host, port, read_only)


def masker_of(app: Queuety) -> "Masker":
    """Return what hides secrets by this app's settings, for a route that answers without a page."""
    from queuety_search import Masker

    return Masker(app)


def _need_web_extra() -> None:
    try:
        import jinja2  # noqa: F401
        import starlette  # noqa: F401
        import uvicorn  # noqa: F401
    except ImportError:
        raise ConfigError(
            'The dashboard needs Starlette, Jinja and uvicorn. Install Queuety with its "web" '
            "extra, or run: pip install starlette jinja2 uvicorn"
        ) from None


@hookimpl
def queuety_hookspecs() -> list[object]:
    return [hookspecs]


@hookimpl
def queuety_settings() -> dict[str, type]:
    from queuety_dashboard.settings import DashboardSettings

    return {"dashboard": DashboardSettings}


@hookimpl
def queuety_commands() -> "list[click.Command]":
    from queuety_dashboard.command import web

    return [web]
