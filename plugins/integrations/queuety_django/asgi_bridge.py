"""Answers a Django request with an ASGI application, under WSGI and ASGI alike."""

import asyncio
import contextvars
import functools
import os
import threading
from typing import Any

from django.http import HttpRequest, HttpResponse

_CHUNK_BYTES = 1 << 16

_lock = threading.Lock()


@functools.cache
def _loop_of(pid: int) -> asyncio.AbstractEventLoop:
    """`async_to_sync` would make a loop for each request, and the dashboard's limits need one."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="queuety-dashboard", daemon=True).start()
    return loop


def respond(site: Any, request: HttpRequest, prefix: str, extra: dict[str, Any]) -> HttpResponse:
    """`prefix` is the path that `site` is mounted under, and `extra` is added to its scope."""
    headers = {name.lower(): value for name, value in request.headers.items()}
    headers["host"] = request.get_host()  # As Django sees it, behind a proxy too.
    scope = {
        "type": "http",
        "asgi": {"version": "3.0"},
        "http_version": "1.1",
        "method": request.method,
        "scheme": request.scheme,
        "path": request.path,
        "root_path": prefix,
        "query_string": _bytes(request.META.get("QUERY_STRING", "")),
        "headers": [(_bytes(name), _bytes(value)) for name, value in headers.items()],
        **extra,
    }
    with _lock:
        loop = _loop_of(os.getpid())
    # In an empty context, so that the dashboard's threads take none of this request's state.
    exchange = _exchange(site, scope, request)
    return contextvars.Context().run(asyncio.run_coroutine_threadsafe, exchange, loop).result()


async def _exchange(site: Any, scope: dict[str, Any], request: HttpRequest) -> HttpResponse:
    response, has_read_all = HttpResponse(), False
    del response["Content-Type"]

    async def receive() -> dict[str, Any]:
        nonlocal has_read_all
        if has_read_all:
            await asyncio.Event().wait()  # The only message left would be a disconnection.
        chunk = await asyncio.to_thread(request.read, _CHUNK_BYTES)
        has_read_all = not chunk
        return {"type": "http.request", "body": chunk, "more_body": bool(chunk)}

    async def send(message: dict[str, Any]) -> None:
        if message["type"] == "http.response.start":
            response.status_code = message["status"]
            for name, value in message["headers"]:
                if name == b"set-cookie":
                    response.cookies.load(value.decode("latin-1"))
                else:
                    response[name] = value
        else:
            response.write(message.get("body", b""))

    await site(scope, receive, send)
    return response


def _bytes(text: str) -> bytes:
    return text.encode("latin-1", "replace")
