"""Where a request is within the dashboard, and which page its form came from."""

from collections.abc import Mapping
from urllib.parse import quote, urlsplit

from starlette.requests import Request

BACK = "_back"
"""The field that names a form's page, where the browser's Referer header would name a POST."""


def prefix_of(request: Request) -> str:
    """Return the path that the dashboard is mounted under, as it is written in a link."""
    return quote(request.scope.get("root_path", "").rstrip("/"))


def form_page(request: Request, form: Mapping[str, str]) -> str | None:
    """Return the path and query, without the prefix, of the page that sent this form."""
    prefix = prefix_of(request)
    sender = prefix + form[BACK] if BACK in form else request.headers.get("referer", "")
    try:
        _, _, path, query, _ = urlsplit(sender)
    except ValueError:
        return None
    # Browsers read a path that starts with two slashes as another host.
    if not path.startswith(f"{prefix}/") or path[1:2] in ("/", "\\"):
        return None
    return path.removeprefix(prefix) + (f"?{query}" if query else "")
