"""Serves the dashboard by itself, to this machine alone or to those who have the token."""

import base64
import contextlib
import hmac
import ipaddress
import os
import socket
from urllib.parse import urlsplit

import uvicorn
from starlette.requests import Request
from starlette.responses import Response

from queuety_core import ConfigError, Queuety, QueuetyError, one_line
from queuety_dashboard.guard import Authorize, refusal
from queuety_dashboard.site import build, settings_of

_SET_A_TOKEN = "Set QUEUETY_DASHBOARD__TOKEN, or token under [dashboard], to 16 or more characters."


def run(app: Queuety, host: str | None, port: int | None, read_only: bool) -> None:
    settings = settings_of(app)
    host = settings.host if host is None else host
    if not settings.token and not _is_loopback(host):
        raise ConfigError(f'Listening on "{one_line(host)}" needs a token. {_SET_A_TOKEN}')
    if settings.push_token and settings.token in (None, settings.push_token):
        raise ConfigError(f"push_token also needs token, and the two must differ. {_SET_A_TOKEN}")
    site = build(app, authorizer(settings.token, settings.push_token), read_only)
    config = uvicorn.Config(
        site, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=5
    )
    with _listen(host, settings.port if port is None else port) as listener:
        address = f"[{host}]" if ":" in host else host
        print(f"Dashboard: http://{address}:{listener.getsockname()[1]}/", flush=True)
        # uvicorn raises the signal again once it has shut down.
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def authorizer(token: str | None, push_token: str | None = None) -> Authorize:
    """Return the standalone server's check: of the token, or without one of the host name."""

    async def by_host(request: Request) -> bool | Response:
        # Another site can point its DNS name at 127.0.0.1, but the Host header gives it away.
        with contextlib.suppress(ValueError):
            if _is_loopback(urlsplit(f"//{request.headers.get('host', '')}").hostname or ""):
                return True
        return refusal(request, 403, f"Only localhost is served without a token. {_SET_A_TOKEN}")

    async def by_token(request: Request) -> bool | str | Response:
        offered = _offered_token(request)
        if token and hmac.compare_digest(offered, token.encode()):
            return True
        if push_token and hmac.compare_digest(offered, push_token.encode()):
            return "push"
        response = refusal(request, 401, "Give the token as the password, or as a bearer token.")
        response.headers["www-authenticate"] = 'Basic realm="Queuety", charset="UTF-8"'
        return response

    return by_token if token else by_host


def _offered_token(request: Request) -> bytes:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.encode("latin-1")
    try:
        return base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        code = error.errno or 0
        cause = os.strerror(code) if code > 0 else "the host is not known"
        raise QueuetyError(
            f"Cannot listen on {one_line(host)}, port {port}: {cause}. Give another host or port."
        ) from None
    # Connections inherit this. Without it, each answer on a kept connection waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
