"""Puts the dashboard together: its own routes and the plugins', behind the guard."""

from pathlib import Path

from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from queuety_core import ConfigError, Queuety
from queuety_dashboard.contract import Route
from queuety_dashboard.counts import Counts
from queuety_dashboard.endpoints import Endpoints
from queuety_dashboard.guard import Authorize, Guard
from queuety_dashboard.responses import Responder
from queuety_dashboard.settings import DashboardSettings
from queuety_dashboard.views import (
    api,
    groups,
    job,
    job_actions,
    job_list,
    overview,
    pushing,
    queue_actions,
    workers,
)
from queuety_search import Masker


def build(app: Queuety, authorize: Authorize, read_only: bool) -> ASGIApp:
    if not callable(authorize):
        raise ConfigError(
            "create_app needs authorize=, a function that says whether to let a request in."
        )
    settings = settings_of(app)
    counts, masker = Counts(app), Masker(app)
    routes = [
        *overview.routes(counts),
        *job_list.routes(counts),
        *job.routes(masker),
        *job_actions.routes(counts),
        *queue_actions.routes(counts),
        *pushing.routes(counts, masker),
        *groups.routes(counts),
        *workers.routes(counts),
        *api.routes(counts, masker),
        *(route for found in app.plugins.hook.queuety_dashboard_routes(app=app) for route in found),
    ]
    _check_paths(routes)
    responder = Responder(app, masker, [route for route in routes if route.nav])
    endpoints = Endpoints(app, routes, responder, counts)
    inner = Starlette(
        routes=[
            *(routing.Route(r.path, endpoints.for_route(r), methods=[r.method]) for r in routes),
            routing.Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        ],
        exception_handlers={HTTPException: endpoints.refuse},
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
