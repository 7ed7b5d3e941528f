"""The dashboard, behind Django's login and permissions."""

import contextlib
import functools
from typing import Any

from django.conf import global_settings, settings
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import ImproperlyConfigured, PermissionDenied
from django.db import connections
from django.http import HttpRequest, HttpResponse
from django.urls import NoReverseMatch, is_valid_path, reverse
from django.views.decorators.csrf import csrf_exempt

from queuety_core import Queuety, ambient_app
from queuety_dashboard import create_app
from queuety_django.asgi_bridge import respond
from queuety_django.project import APP

_ACCESS = "queuety_django.access"


@csrf_exempt  # The dashboard refuses changes from other sites by itself, and has no token.
def dashboard(request: HttpRequest, page: str = "") -> HttpResponse:
    if not hasattr(request, "user"):
        raise ImproperlyConfigured("The dashboard needs Django's AuthenticationMiddleware.")
    prefix = request.path.removesuffix(page).rstrip("/")
    if not request.user.is_authenticated:
        # A click cannot be repeated after the login, so go back to the page that had the button.
        sender = request.headers.get("referer", "").partition(f"://{request.get_host()}")[2]
        is_click = request.method == "POST" and sender.startswith(f"{prefix}/")
        return redirect_to_login(sender if is_click else request.get_full_path(), _login_url())
    user: Any = request.user
    may_change = user.has_perm(f"{APP}.change_queue")
    if not (may_change or user.has_perm(f"{APP}.view_queue")):
        raise PermissionDenied(f"The dashboard needs the permission {APP}.view_queue.")
    return respond(_site(ambient_app()), request, prefix, {_ACCESS: may_change or "read"})


@functools.lru_cache(maxsize=1)
def _site(app: Queuety) -> Any:
    return create_app(app, authorize=lambda request: request.scope[_ACCESS])


def _login_url() -> str:
    """Most projects leave `LOGIN_URL` at a page that they lack, and log in through the admin."""
    url = str(settings.LOGIN_URL)
    if url == global_settings.LOGIN_URL and not is_valid_path(url):
        with contextlib.suppress(NoReverseMatch):
            return reverse("admin:login")
    return url


# With ATOMIC_REQUESTS on SQLite, the request would hold the lock that the dashboard waits for.
vars(dashboard)["_non_atomic_requests"] = set(connections)
# The view sends strangers to log in by itself, so LoginRequiredMiddleware need not.
vars(dashboard)["login_required"] = False
