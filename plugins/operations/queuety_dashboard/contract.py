"""What a page is made of. The dashboard's own pages and those of other plugins both use these."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from queuety_core import InvalidArgument, Queuety


@dataclass(frozen=True)
class Visit:
    """A request that has passed every guard."""

    app: Queuety
    params: Mapping[str, Any]
    """The values of the path's placeholders."""
    query: Mapping[str, str]
    form: Mapping[str, str]
    body: bytes = b""

    def confirm(self, action: str, warnings: Sequence[str]) -> "Page | None":
        """Return a page that asks before a POST goes ahead, or None if it may go ahead.

        The page posts the same form again, and its answer counts only for the same words. If
        the warnings have changed by then, it asks again. With no warnings, it never asks.
        """
        words = hashlib.sha256(ascii([action, *warnings]).encode()).hexdigest()
        if not warnings or self.form.get("_confirmed") == words:
            return None
        fields = {**self.form, "_confirmed": words}
        return Page("question.html", {"action": action, "warnings": warnings, "fields": fields})


class FormError(InvalidArgument):
    """What is wrong with each field of a form. The form's page is shown again, with its input.

    `page` is that page's path and query. By default it is the page that the browser came from.
    """

    def __init__(self, problems: Mapping[str, str], *, page: str | None = None) -> None:
        super().__init__(" ".join(problems.values()))
        self.problems = dict(problems)
        self.page = page


@dataclass(frozen=True)
class Page:
    """A template and its variables. `"pkg:x.html"` is the file `templates/x.html` in `pkg`."""

    template: str
    context: Mapping[str, Any] = field(default_factory=dict)
    status: int = 200


@dataclass(frozen=True)
class Redirect:
    """Sends the browser to a path of the dashboard, or back if None, and shows `notice` there."""

    to: str | None = None
    notice: str = ""


@dataclass(frozen=True)
class Text:
    """A body that is sent as it is."""

    body: str | bytes
    media_type: str = "text/plain; charset=utf-8"
    status: int = 200


Answer = Page | Redirect | Text


@dataclass(frozen=True)
class Route:
    """A path and its handler, which runs in a thread. `nav` is its label in the navigation."""

    path: str
    handler: Callable[[Visit], Answer]
    method: Literal["GET", "POST"] = "GET"
    nav: str | None = None
