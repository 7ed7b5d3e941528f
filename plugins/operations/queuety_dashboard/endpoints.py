"""Reads a request, calls its route's handler, and turns what that raises into a response."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote, unquote

import anyio
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import compile_path

from queuety_core import (
    ConfigError,
    DatabaseError,
    InvalidState,
    JobNotFound,
    Queuety,
    QueuetyError,
)
from queuety_dashboard import inputs
from queuety_dashboard.contract import FormError, Page, Redirect, Route, Visit
from queuety_dashboard.counts import Counts
from queuety_dashboard.guard import is_api, own_path
from queuety_dashboard.navigation import form_page
from queuety_dashboard.responses import RefusedForm, Responder
from queuety_dashboard.searches import NotReady

log = logging.getLogger("queuety")

_STATUSES = ((JobNotFound, 404), (InvalidState, 409), (DatabaseError, 503), (ConfigError, 500))


class Endpoints:
    """Makes a Starlette endpoint of each route. Handlers block, so each runs in a thread."""

    def __init__(
        self, app: Queuety, routes: Sequence[Route], responder: Responder, counts: Counts
    ) -> None:
        self._app = app
        self._pages = [route for route in routes if route.method == "GET"]
        self._responder = responder
        self._counts = counts
        # Slow changes, such as running a job, must leave threads for pages and for the host.
        self._threads = {"GET": anyio.CapacityLimiter(16), "POST": anyio.CapacityLimiter(16)}
        # Percent-encoding can triple a payload.
        self._most_bytes = max(3 * app.settings.max_payload_bytes, 2**20) + 65536

    def for_route(self, route: Route) -> Callable[[Request], Awaitable[Response]]:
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
        if error.status_code == 405 and request.method == "GET" and not is_api(request):
            # A login form sends the browser on to the address of the button that was clicked.
            above = PurePosixPath(quote(own_path(request))).parents
            page = next(str(path) for path in above if self._match(str(path)))
            notice = "Nothing was changed. If you had clicked a button, click it again."
            return self._responder.respond(request, Redirect(page, notice))
        message = "There is no such page." if error.status_code == 404 else error.detail
        response = self._responder.error(request, error.status_code, message)
        response.headers.update(error.headers or {})
        return response

    def _answer(self, route: Route, request: Request, body: bytes) -> Response:
        query = dict(request.query_params)
        for name, times in Counter(name for name, _ in request.query_params.multi_items()).items():
            if times > 1:  # Only the last value would count.
                return self._responder.error(request, 400, f'"{name:.60}" can be given only once.')
        visit = Visit(self._app, request.path_params, query, _form(request, body), body)
        try:
            return self._call(route, request, visit)
        except NotReady as waiting:
            page = Page("searching.html", {"progress": waiting.progress}, 202)
            return self._responder.respond(request, page)
        except Exception as error:
            log.exception("The dashboard could not answer %s %s", route.method, route.path)
            message = f"The page raised {type(error).__name__}. The server's log has the traceback."
            return self._responder.error(request, 500, message)
        finally:
            if route.method == "POST":
                self._counts.expire()

    def _call(self, route: Route, request: Request, visit: Visit) -> Response:
        try:
            return self._responder.respond(request, route.handler(visit), visit.form)
        except QueuetyError as error:
            status = next((code for kind, code in _STATUSES if isinstance(error, kind)), 400)
            is_form = route.method == "POST" and not is_api(request)
            again = self._form_again(request, visit, error, status) if is_form else None
            if is_form and status == 503 and not again:
                context = {"action": "Try again", "warnings": [str(error)], "fields": visit.form}
                page = Page("question.html", context, status)
                return self._responder.respond(request, page, visit.form)
            return again or self._responder.error(request, status, str(error))

    def _form_again(
        self, request: Request, visit: Visit, error: QueuetyError, status: int
    ) -> Response | None:
        """Draw the page that sent a refused form, with the error and with what was typed."""
        page, problems = form_page(request, visit.form), {"": str(error)}
        if isinstance(error, FormError):
            page, problems = error.page or page, error.problems
        try:
            if page is None or (drawn := self._visit(page)) is None:
                return None
            answer = dataclasses.replace(drawn, status=status)
            refused = RefusedForm(page, visit.form, problems)
            return self._responder.respond(request, answer, visit.form, refused)
        except (QueuetyError, NotReady):
            return None  # The page's job is gone, or the database is. The error still shows.

    def _visit(self, page: str) -> Page | None:
        """Call the handler of a path and query, as a GET would."""
        path, _, query = page.partition("?")
        if not (found := self._match(path)):
            return None
        answer = found[0].handler(Visit(self._app, found[1], inputs.query_values(query), {}))
        return answer if isinstance(answer, Page) else None

    def _match(self, path: str) -> tuple[Route, dict[str, Any]] | None:
        for route in self._pages:
            pattern, _, converters = compile_path(route.path)
            if match := pattern.match(unquote(path)):
                return route, {name: converters[name].convert(match[name]) for name in converters}
        return None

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
    values = inputs.query_values(body.decode(errors="replace"))
    return {name: value.replace("\r\n", "\n") for name, value in values.items()}
