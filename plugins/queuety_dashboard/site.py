"""Puts the dashboard together: routes behind the guard, and answers turned into responses."""

import logging
from collections.abc import Awaitable, Callable
from pathlib import Path
from urllib.parse import parse_qsl

import anyio
from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from queuety_core import (
    ConfigError,
    DatabaseError,
    InvalidState,
    JobNotFound,
    Queuety,
    QueuetyError,
)
from queuety_dashboard.contract import Page, Route, Visit
from queuety_dashboard.counts import Counts
from queuety_dashboard.guard import Authorize, Guard
from queuety_dashboard.masking import Masker
from queuety_dashboard.responses import Responder
from queuety_dashboard.searches import NotReady
from queuety_dashboard.settings import DashboardSettings
from queuety_dashboard.views import api, changes, job, job_list, overview, pushing, workers

log = logging.getLogger("queuety")

_STATUSES = ((JobNotFound, 404), (InvalidState, 409), (DatabaseError, 503), (ConfigError, 500))


def build(app: Queuety, authorize: Authorize, read_only: bool) -> ASGIApp:
    if not callable(authorize):
        raise ConfigError(
            "create_app needs authorize=, a function that says whether to let a request in."
        )
    settings = settings_of(app)
    counts, masker = Counts(app), Masker(settings.mask)
    routes = [
        *overview.routes(counts),
        *job_list.routes(counts),
        *job.routes(masker),
        *changes.routes(counts),
        *pushing.routes(counts, masker),
        *workers.routes(),
        *api.routes(counts, masker),
        *(route for found in app.plugins.hook.queuety_dashboard_routes(app=app) for route in found),
    ]
    _check_paths(routes)
    responder = Responder(app, masker, [route for route in routes if route.nav])
    site = _Site(app, responder, counts)
    inner = Starlette(
        routes=[
            *(routing.Route(r.path, site.endpoint(r), methods=[r.method]) for r in routes),
            routing.Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        ],
        exception_handlers={HTTPException: site.refuse},
    )
    return Guard(inner, authorize, read_only or settings.read_only)


def settings_of(app: Queuety) -> DashboardSettings:
    if "dashboard" not in app.plugins.offered("queuety_settings"):
        raise ConfigError(f"The dashboard plugin is not loaded.{app.plugins.absences()}")
    settings: DashboardSettings = app.settings.section("dashboard")
    return settings


def _check_paths(routes: list[Route]) -> None:
    seen = set()
    for route in routes:
        if not route.path.startswith("/"):
            raise ConfigError(f'The dashboard route "{route.path}" must start with "/".')
        if (route.method, route.path) in seen:
            raise ConfigError(f"Two plugins offer the dashboard route {route.method} {route.path}.")
        seen.add((route.method, route.path))


class _Site:
    """Reads a request, calls its handler in a thread, and turns errors into responses."""

    def __init__(self, app: Queuety, responder: Responder, counts: Counts) -> None:
        self._app = app
        self._responder = responder
        self._counts = counts
        # Slow changes, such as running a job, must leave threads for pages and for the host.
        self._threads = {"GET": anyio.CapacityLimiter(16), "POST": anyio.CapacityLimiter(16)}
        # Percent-encoding can triple a payload.
        self._most_bytes = 3 * app.settings.max_payload_bytes + 65536

    def endpoint(self, route: Route) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            body = await self._body(request) if route.method == "POST" else b""
            return await anyio.to_thread.run_sync(
                lambda: self._answer(route, request, body),
                limiter=self._threads[route.method],
                abandon_on_cancel=True,
            )

        return respond

    def refuse(self, request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        message = "There is no such page." if error.status_code == 404 else error.detail
        response = self._responder.error(request, error.status_code, message)
        response.headers.update(error.headers or {})
        return response

    def _answer(self, route: Route, request: Request, body: bytes) -> Response:
        query = dict(request.query_params)
        visit = Visit(self._app, request.path_params, query, _form(request, body), body)
        try:
            return self._responder.respond(request, route.handler(visit))
        except NotReady:
            return self._responder.respond(request, Page("searching.html", status=202))
        except QueuetyError as error:
            status = next((code for kind, code in _STATUSES if isinstance(error, kind)), 400)
            return self._responder.error(request, status, str(error))
        except Exception as error:
            log.exception("The dashboard could not answer %s %s", route.method, route.path)
            message = f"The page raised {type(error).__name__}. The server's log has the traceback."
            return self._responder.error(request, 500, message)
        finally:
            if route.method == "POST":
                self._counts.expire()

    async def _body(self, request: Request) -> bytes:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > self._most_bytes:
                raise HTTPException(413, f"A request may have at most {self._most_bytes:,} bytes.")
        return bytes(body)


def _form(request: Request, body: bytes) -> dict[str, str]:
    if not request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded"):
        return {}
    # Browsers send every line break as CRLF, whatever was typed.
    pairs = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
    return {name: value.replace("\r\n", "\n") for name, value in pairs}
