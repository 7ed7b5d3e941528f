"""What a page is made of. The dashboard's own pages and those of other plugins both use these."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, is_dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from queuety_core import InvalidArgument, Queuety

if TYPE_CHECKING:
    from pydantic import BaseModel

M = TypeVar("M", bound="BaseModel")


@dataclass(frozen=True)
class Visit:
    """A request that has passed every guard."""

    app: Queuety
    params: Mapping[str, Any]
    """The values of the path's placeholders."""
    query: Mapping[str, str]
    form: Mapping[str, str]
    body: bytes = b""

    def query_as(self, model: type[M]) -> M:
        """Return the query as a pydantic model, or raise `InvalidArgument`."""
        from queuety_dashboard.validation import validated

        return validated(model, self.query, strict=False)

    def body_as(self, model: type[M]) -> M:
        """Return a POST's JSON object as a pydantic model. No value changes its type."""
        from queuety_dashboard.inputs import json_value
        from queuety_dashboard.validation import validated

        if self.query:
            raise InvalidArgument("A POST takes a JSON body, and no query parameters.")
        if not isinstance(body := json_value(self.body or "{}", "The body"), dict):
            raise InvalidArgument("The body must be a JSON object.")
        return validated(model, body, strict=True)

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

    @classmethod
    def json(cls, value: Any, status: int = 200) -> "Text":
        """Answer with JSON. The value may hold dataclasses and datetimes."""
        return cls(json.dumps(value, default=_plain), "application/json", status)


def _plain(value: Any) -> Any:
    return vars(value) if is_dataclass(value) else value.isoformat()


Answer = Page | Redirect | Text


@dataclass(frozen=True)
class Route:
    """A path and its handler, which runs in a thread. `nav` is its label in the navigation."""

    path: str
    handler: Callable[[Visit], Answer]
    method: Literal["GET", "POST"] = "GET"
    nav: str | None = None
