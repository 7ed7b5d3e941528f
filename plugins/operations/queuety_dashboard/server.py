"""Serves the dashboard by itself, to those who have a token."""

import contextlib
import ipaddress
import os
import secrets
import socket

import uvicorn

from queuety_core import ConfigError, Queuety, QueuetyError, one_line
from queuety_dashboard.sign_in import SET_A_TOKEN, by_link, by_token
from queuety_dashboard.site import build, settings_of


def run(app: Queuety, host: str | None, port: int | None, read_only: bool) -> None:
    settings = settings_of(app)
    host = settings.host if host is None else host
    if not settings.token and not _is_loopback(host):
        raise ConfigError(f'Listening on "{one_line(host)}" needs a token. {SET_A_TOKEN}')
    if settings.push_token and settings.token in (None, settings.push_token):
        raise ConfigError(f"push_token also needs token, and the two must differ. {SET_A_TOKEN}")
    with _listen(host, settings.port if port is None else port) as listener:
        port = listener.getsockname()[1]
        link = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        if settings.token:
            authorize = by_token(settings.token, settings.push_token)
        else:
            # Loopback keeps out neither this machine's other users, nor a proxy's visitors.
            token = secrets.token_hex(24)
            authorize, link = by_link(token, port), f"{link}?token={token}"
        config = uvicorn.Config(
            build(app, authorize, read_only),
            log_level="warning",
            access_log=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=5,
        )
        print(f"Dashboard: {link}", flush=True)
        # uvicorn raises the signal again once it has shut down.
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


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
