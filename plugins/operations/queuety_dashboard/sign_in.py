"""Who may use the dashboard when it is served by itself."""

import base64
import hmac
import secrets

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from queuety_dashboard.guard import Authorize, refusal

SET_A_TOKEN = "Set QUEUETY_DASHBOARD__TOKEN, or token under [dashboard], to 16 or more characters."


def by_token(token: str, push_token: str | None = None) -> Authorize:
    """Check the configured tokens. They last, so neither is ever taken from an address."""

    async def authorize(request: Request) -> bool | str | Response:
        offered = _offered_token(request)
        if _is_same(offered, token):
            return True
        if push_token and _is_same(offered, push_token):
            return "push"
        response = refusal(request, 401, "Give the token as the password, or as a bearer token.")
        response.headers["www-authenticate"] = 'Basic realm="Queuety", charset="UTF-8"'
        return response

    return authorize


def by_link(token: str, port: int) -> Authorize:
    """Check a token that ends with this process, and let a link trade it for a cookie."""
    # A browser shares cookies between a host's ports, and each may have a dashboard.
    cookie, session = f"queuety_session_{port}", secrets.token_urlsafe(24)

    async def authorize(request: Request) -> bool | Response:
        response: Response
        linked = request.query_params.get("token", "").encode()
        if request.scope["path"] == "/" and _is_same(linked, token):
            # No page is ever at the link's address, so no Referer or bookmark has the token.
            response = RedirectResponse("./", 303, {"cache-control": "no-store"})
            response.set_cookie(cookie, session, httponly=True, samesite="lax")
            return response
        has_session = _is_same(request.cookies.get(cookie, "").encode(), session)
        if has_session or _is_same(_offered_token(request), token):
            return True
        message = (
            "Open the link that the dashboard printed when it last started, or send that link's "
            f"token as a bearer token. For a token that lasts: {SET_A_TOKEN}"
        )
        response = refusal(request, 401, message)
        response.headers["www-authenticate"] = 'Bearer realm="Queuety"'
        return response

    return authorize


def _is_same(offered: bytes, secret: str) -> bool:
    return hmac.compare_digest(offered, secret.encode())


def _offered_token(request: Request) -> bytes:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.encode("latin-1")
    try:
        return base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""
