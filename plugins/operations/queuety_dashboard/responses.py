"""Turns a handler's answer into an HTTP response."""

import functools
import importlib.resources
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, unquote, urlencode

import jinja2
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from queuety_core import JobRecord, Queuety, UnstoredResult
from queuety_dashboard import formats, matches
from queuety_dashboard.contract import Answer, Page, Redirect, Route, Text
from queuety_dashboard.guard import READ_ONLY, is_api, own_path, refusal
from queuety_dashboard.navigation import BACK, form_page, prefix_of
from queuety_search import Masker, counted, job_detail, percent, span
from queuety_streams import run_of

log = logging.getLogger("queuety")

# A cookie, not a query parameter, or anyone's link could make the dashboard show a notice.
_NOTICE = "queuety_notice"
_NOTICE_CHARACTERS = 300


@dataclass(frozen=True)
class RefusedForm:
    """A form that is shown again on its `page`. The problem under "" belongs to no one field."""

    page: str = ""
    typed: Mapping[str, str] = field(default_factory=dict)
    problems: Mapping[str, str] = field(default_factory=dict)

    def where(self, fields: Mapping[str, str] | None = None) -> "RefusedForm":
        """Tell apart the forms of one page: return an empty one unless it sent these values."""
        return self if (fields or {}).items() <= self.typed.items() else RefusedForm()


class Responder:
    """Owns the templates, and gives every page the same frame, filters and macros."""

    def __init__(self, app: Queuety, masker: Masker, nav: Sequence[Route]) -> None:
        self._app = app
        self._nav = nav
        self._templates = jinja2.Environment(
            loader=jinja2.FunctionLoader(_source),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.filters |= {
            "ago": formats.ago,
            "duration": formats.duration,
            "span": span,
            "percent": percent,
            "detail": lambda job: job_detail(job, formats.clock.get()()),
            "counted": counted,
            "number": formats.number,
            "json": functools.partial(_json, masker),
            "preview": lambda value: formats.preview(masker.value(value)),
            "run": run_of,
            "elided": formats.elided,
            "masked": masker.job,
            "masked_summary": masker.summary,
            "records": functools.partial(matches.records, app),
        }

    def respond(
        self,
        request: Request,
        answer: Answer,
        form: Mapping[str, str] | None = None,
        refused: RefusedForm | None = None,
    ) -> Response:
        back = form_page(request, form or {}) or "/"
        if isinstance(answer, Redirect):
            response = _redirect(request, answer, back)
        elif isinstance(answer, Text):
            response = Response(answer.body, answer.status, media_type=answer.media_type)
        else:
            response = self._page(request, answer, back, refused)
        response.headers["cache-control"] = "no-store"
        return response

    def error(self, request: Request, status: int, message: str) -> Response:
        if is_api(request):
            return refusal(request, status, message.encode(errors="backslashreplace").decode())
        context = {"heading": HTTPStatus(status).phrase, "message": message}
        return self.respond(request, Page("error.html", context, status))

    def _page(
        self, request: Request, page: Page, back: str, refused: RefusedForm | None
    ) -> Response:
        prefix = prefix_of(request)
        path = refused.page.partition("?")[0] if refused else quote(own_path(request))
        # A page that refreshes itself must not use up a notice meant for another.
        notice = "" if "queuety-live" in request.headers else request.cookies.get(_NOTICE, "")
        formats.clock.set(functools.cache(self._app.now))
        shared: dict[str, Any] = {
            "url": functools.partial(_url, prefix),
            "read_only": request.scope[READ_ONLY],
            "site": {
                "nav": self._nav,
                "section": "/" + path.lstrip("/").partition("/")[0],
                "path": path,
                "query": dict(request.query_params),
                "back": {BACK: refused.page if refused else back},
                "sent": (refused or RefusedForm()).where,
                "back_path": back,
                "notice": unquote(notice),
                "location": self._app.driver.location,
            },
        }
        shared["ui"] = self._templates.get_template("ui.html").make_module(shared)
        shared["embed"] = functools.partial(self._embed, shared)
        html = self._render(page, shared).encode(errors="backslashreplace")
        response = HTMLResponse(html, page.status)
        if notice:
            response.delete_cookie(_NOTICE, path=prefix or "/")
        return response

    def _render(self, page: Page, shared: dict[str, Any]) -> str:
        return self._templates.get_template(page.template).render({**shared, **page.context})

    def _embed(self, shared: dict[str, Any], panel: Page) -> Markup:
        try:
            return Markup(self._render(panel, shared))
        except Exception as error:
            log.exception("The dashboard could not draw %s", panel.template)
            return Markup(self._render(broken_panel(panel.template, error), shared))


def broken_panel(name: str, error: Exception) -> Page:
    """Stand in for a plugin's panel, so that its fault does not hide the job."""
    return Page("broken_panel.html", {"name": name, "error": type(error).__name__})


def _json(masker: Masker, value: Any, name: str = "", job: JobRecord | None = None) -> str:
    clean = masker.cleaner(job) if job else None
    if isinstance(value, UnstoredResult):
        return f"Not stored: {masker.value(value, clean).unstored}"
    return formats.indented(*masker.value({name: value}, clean).values())


def _source(name: str) -> str | None:
    package, _, file = name.rpartition(":")
    path = importlib.resources.files(package or "queuety_dashboard") / "templates" / file
    return path.read_text("utf-8") if path.is_file() else None


def _url(prefix: str, path: str, /, **query: Any) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return prefix + path + (f"?{urlencode(given)}" if given else "")


def _redirect(request: Request, answer: Redirect, back: str) -> Response:
    prefix = prefix_of(request)
    response = RedirectResponse(prefix + (back if answer.to is None else answer.to), 303)
    if answer.notice:
        notice = quote(formats.cut(answer.notice, _NOTICE_CHARACTERS), "", errors="replace")
        response.set_cookie(_NOTICE, notice, max_age=60, path=prefix or "/", httponly=True)
    return response
