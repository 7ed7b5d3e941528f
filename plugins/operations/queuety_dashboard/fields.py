"""Makes a form's fields from a payload's JSON Schema, and a payload from what was typed."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from queuety_core import InvalidArgument, parse_moment, parse_seconds
from queuety_dashboard.inputs import json_value

Kind = Literal["text", "scalar", "choice", "json"]

_EXAMPLES = {
    "date-time": "2030-01-31T09:00:00Z",
    "date": "2030-01-31",
    "time": "09:00:00",
    "duration": "90, 5m, 2h",
}
_SHAPES = {"JSON array": "[]", "JSON object": "{}"}


@dataclass(frozen=True)
class Field:
    """The input for one top-level field of a payload."""

    name: str
    kind: Kind
    """`text` is sent as typed; a `scalar`, such as a number, is trimmed and left to the job."""
    hint: str
    placeholder: str
    required: bool
    nullable: bool
    choices: Mapping[str, Any]

    @property
    def key(self) -> str:
        """The input's name, which cannot clash with those of the push's options."""
        return f"payload.{self.name}"


def fields_of(schema: Mapping[str, Any]) -> list[Field]:
    return [
        _field(name, part, name in schema.get("required", ()), schema.get("$defs", {}))
        for name, part in schema.get("properties", {}).items()
    ]


def read(fields: list[Field], form: Mapping[str, str]) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the payload, and the problem of each input that could not be read."""
    payload: dict[str, Any] = {}
    problems = {}
    for field in fields:
        text = form.get(field.key, "")
        if text := text if field.kind == "text" else text.strip():
            try:
                payload[field.name] = _value(field, text)
            except InvalidArgument as error:
                problems[field.key] = str(error)
        elif field.required and field.nullable:
            payload[field.name] = None
        elif field.required:
            problems[field.key] = "This field needs a value."
    return payload, problems


def _value(field: Field, text: str) -> Any:
    if field.kind == "json":
        return json_value(text, "This")
    if field.hint == "duration" and not text.lstrip("+-").startswith("P"):  # Else it is ISO 8601.
        return f"PT{parse_seconds(text, 'This'):f}S"
    if field.hint in ("date-time", "date"):
        parse_moment(text, "This")  # The job's own check would read digits as a Unix time.
    return field.choices.get(text, text)


def _field(name: str, part: Mapping[str, Any], required: bool, known: Mapping[str, Any]) -> Field:
    def resolved(option: Mapping[str, Any]) -> Mapping[str, Any]:
        return known.get(option["$ref"].rpartition("/")[2], {}) if "$ref" in option else option

    everything = [resolved(option) for option in resolved(part).get("anyOf", [part])]
    options = [option for option in everything if option.get("type") != "null"]
    kind, hint, choices = _kind(options)
    placeholder = _EXAMPLES.get(hint) or _SHAPES.get(hint)
    if "default" in part:
        placeholder = _label(part["default"])
    nullable = len(options) < len(everything)
    return Field(name, kind, hint, placeholder or "", required, nullable, choices)


def _kind(options: list[Mapping[str, Any]]) -> tuple[Kind, str, dict[str, Any]]:
    types = [option.get("type") for option in options]
    if types == ["number", "string"]:  # A Decimal, whose digits a float would lose.
        return "scalar", "number", {}
    if len(options) != 1:
        return "json", 'JSON, so "text" needs its quotes' if "string" in types else "JSON", {}
    option = options[0]
    values = [option["const"]] if "const" in option else option.get("enum")
    if values := [True, False] if types == ["boolean"] and not values else values:
        return "choice", "", {_label(value): value for value in values}
    if types == ["string"]:
        hint = option.get("format", "text")
        return "scalar" if hint in (*_EXAMPLES, "uuid") else "text", hint, {}
    if types in (["integer"], ["number"]):
        return "scalar", option["type"], {}
    return "json", f"JSON {types[0] or ''}".strip(), {}


def _label(value: Any) -> str:
    return value if isinstance(value, str) and value else json.dumps(value)
