"""Reads the text of queries and forms, and says what is wrong with it."""

import json
import re
from collections.abc import Mapping
from typing import Any, NoReturn
from urllib.parse import parse_qsl, urlencode

from queuety_core import InvalidArgument, as_seconds, parse_seconds, parse_time
from queuety_dashboard.matches import MAX_ID

FILTERS = (
    "state",
    "queue",
    "name",
    "error",
    "error_class",
    "since",
    "payload",
    "meta",
    "text",
    "words",
    "group",
    "pending",
)


def filter_texts(given: Mapping[str, str]) -> dict[str, str]:
    given = {"words": given.get("q", "").strip(), **given}
    return {name: given[name] for name in FILTERS if given.get(name)}


def list_path(given: Mapping[str, str]) -> str:
    """Return the address of a list. It has no `q`, which may lead on to the job with that id."""
    kept = filter_texts(given) | ({"before": given["before"]} if given.get("before") else {})
    return f"/jobs?{urlencode(kept)}" if kept else "/jobs"


def filters(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments for `app.jobs` and its like. Empty fields filter nothing."""
    found: dict[str, Any] = filter_texts(given)
    if isinstance(since := found.get("since"), str):
        found["since"] = parse_time(since, "since")
    for name in ("payload", "meta"):
        if isinstance(found.get(name), str):
            found[name] = _values(found[name], name)
    return found


def whole_number(text: str, what: str) -> int:
    if not re.fullmatch(r"[0-9]{1,30}", text):
        raise InvalidArgument(f"{what} must be a whole number, not {text!r:.60}.")
    return int(text)


def seconds(text: str, what: str) -> float:
    return as_seconds(parse_seconds(text, what), what)


def job_id(text: str) -> int:
    return min(whole_number(text, "An id"), MAX_ID - 1)


def query_values(query: str) -> dict[str, str]:
    return dict(parse_qsl(query.removeprefix("?"), keep_blank_values=True))


def json_value(text: str | bytes, what: str) -> Any:
    def refuse(word: str) -> NoReturn:
        raise ValueError(f"JSON has no {word}")

    try:
        return json.loads(text, parse_constant=refuse)
    except RecursionError:
        raise InvalidArgument(f"{what} is nested too deeply.") from None
    except ValueError as error:
        raise InvalidArgument(f"{what} is not valid JSON: {error}.") from None


def _values(text: str, what: str) -> dict[str, Any]:
    """Read a JSON object, or one `name=value` whose value is JSON, or else text."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if name.startswith("{"):
        if values := json_value(text, what):
            return dict(values)
    elif name and equals:
        try:
            return {name: json_value(value, what)}
        except InvalidArgument:
            return {name: value}
    raise InvalidArgument(
        f'{what} must name a value, as in order=4711 or {{"order": 4711}}, not {text!r:.60}.'
    )
