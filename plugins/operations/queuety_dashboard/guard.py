"""The checks that every request passes before it reaches a route."""

import inspect
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

Authorize = Callable[[Request], Any]

READ_ONLY = "queuety.read_only"
"""The key in a request's scope that says whether it may change nothing."""

_PUSHES = (("POST", "/api/jobs"), ("POST", "/api/jobs/bulk"))
_LONGEST_PATH = 2000
_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "private, no-cache",
}


class Guard:
    """ASGI middleware that refuses requests that are not allowed, and adds security headers."""

    def __init__(self, inner: ASGIApp, authorize: Authorize, read_only: bool) -> None:
        self._inner = inner
        self._authorize = authorize
        self._read_only = read_only

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._inner(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        target = await self._refusal(Request(scope)) or self._inner
        await target(scope, receive, send_with_headers)

    async def _refusal(self, request: Request) -> Response | None:
        decision = await run_in_threadpool(self._authorize, request)
        if inspect.isawaitable(decision):
            decision = await decision
        if isinstance(decision, Response):
            return decision
        # A callback may return an object by mistake, so being truthy is not enough.
        if decision is not True and decision not in ("read", "push"):
            return refusal(request, 403, "You are not allowed to use this dashboard.")
        if decision == "push" and (request.method, own_path(request)) not in _PUSHES:
            return refusal(request, 403, "You may only push: POST to /api/jobs or /api/jobs/bulk.")
        request.scope[READ_ONLY] = read_only = self._read_only or decision == "read"
        if len(request.scope["path"]) > _LONGEST_PATH:
            return refusal(request, 414, f"A path may have at most {_LONGEST_PATH} characters.")
        if request.method in ("GET", "HEAD"):
            return None
        if _is_cross_site(request.headers):
            return refusal(request, 403, "Another site may not make changes here.")
        return refusal(request, 403, "This dashboard is read-only.") if read_only else None


def refusal(request: Request, status: int, message: str) -> Response:
    """Refuse in plain text or JSON, since a page's footer shows the database's location."""
    if is_api(request):
        return JSONResponse({"error": message}, status)
    return PlainTextResponse(message, status)


def is_api(request: Request) -> bool:
    return own_path(request).startswith("/api/")


def own_path(request: Request) -> str:
    """Return the path without the prefix that the dashboard is mounted under."""
    path: str = request.scope["path"]
    return path.removeprefix(request.scope.get("root_path", "").rstrip("/"))


def _is_cross_site(headers: Headers) -> bool:
    """Browsers send one of these two headers with every write; other clients need neither."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    try:
        return "origin" in headers and urlsplit(headers["origin"]).netloc != headers.get("host")
    except ValueError:
        return True
