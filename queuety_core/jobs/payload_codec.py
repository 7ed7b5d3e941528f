"""Turns a job's fields into JSON and back by their annotations. Refuses what would not survive."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NoReturn, NotRequired

import pydantic
import pydantic_core
from typing_extensions import TypedDict

from queuety_core.base.arguments import one_line
from queuety_core.base.errors import PayloadError, suggestion
from queuety_core.jobs.json_values import UNWRITABLE, check_size
from queuety_core.jobs.nested_values import MAX_DEPTH, SIMPLE, is_same, is_too_deep, may_be_too_deep

_WRITING: Any = {"ser_json_inf_nan": "strings", "ser_json_bytes": "base64"}
_CONFIG: Any = {"extra": "forbid", "val_json_bytes": "base64", **_WRITING}
_UNUSABLE = (pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation)


@dataclasses.dataclass(frozen=True)
class Field:
    name: str
    annotation: Any
    required: bool
    default: Any = None
    """Only for showing. A job's class applies its own defaults."""


class PayloadCodec:
    """Encodes one job's fields."""

    def __init__(self, job_name: str, fields: list[Field]) -> None:
        self._job_name = job_name
        self._fields = fields
        try:
            self._adapter = _adapter_for(fields)
        except _UNUSABLE:
            self._refuse_annotation()
        # A TypedDict's own config does not reach its serializer, so ours is given it directly.
        self._dump = pydantic_core.SchemaSerializer(self._adapter.core_schema, _WRITING).to_json
        self._load = self._adapter.validator.validate_json
        # Values of exactly these types always survive, so they need no trial round trip.
        simple = all(field.annotation in SIMPLE for field in fields)
        self._simple = [field.annotation for field in fields] if simple else None

    def schema(self) -> dict[str, Any]:
        try:
            schema = self._adapter.json_schema()
        except pydantic.PydanticUserError as error:
            problem = f"has a field that cannot be made JSON: {error.message}"
            raise PayloadError(f"{self._job_name} {problem}.") from None
        for field in self._fields:
            if type(field.default) in SIMPLE and field.name in schema["properties"]:
                schema["properties"][field.name]["default"] = field.default
        return schema

    def coerce(self, payload: Mapping[str, Any]) -> dict[str, Any]:
        """Convert loosely typed values, such as text for a date, to the fields' types."""
        try:
            values: dict[str, Any] = self._adapter.validate_python(payload)
        except pydantic.ValidationError as error:
            self._refuse(error)
        return values

    def encode(self, values: dict[str, Any], limit: int | None = None) -> str:
        try:
            text = self._dump(values, warnings=False, round_trip=True, by_alias=True).decode()
        except UNWRITABLE as error:
            self._refuse_unwritable(values, error)
        # A longer text could hold an integer with more digits than Python will read.
        if len(text) < 4096 and self._simple == [*map(type, values.values())]:
            return text
        if limit:
            check_size(text, f"The payload of {self._job_name}", limit)  # Before the slow checks.
        if may_be_too_deep(text):
            self._check_depth(values)
        self._check_round_trip(values, text)
        return text

    def decode(self, text: str | bytes) -> dict[str, Any]:
        try:
            values: dict[str, Any] = self._load(text)
        except pydantic.ValidationError as error:
            self._refuse(error)
        return values

    def check_rebuilt(self, sent: Mapping[str, Any], back: Mapping[str, Any]) -> None:
        """Refuse a job whose own code makes other values when it is built from these."""
        if name := _first_changed(sent, back):
            self._refuse_field(
                name,
                "would not be the same once a worker builds the job again. Declare every "
                "field, and let validators and __post_init__ keep a value that they made",
            )

    def _check_depth(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            if is_too_deep(value):
                self._refuse_field(name, f"is nested deeper than {MAX_DEPTH} levels")

    def _check_round_trip(self, values: dict[str, Any], text: str) -> None:
        try:
            back = self._load(text)
        except pydantic.ValidationError as error:
            if error.errors()[0]["type"] == "json_invalid":
                self._refuse_unwritable(values, error)
            self._refuse(error)
        if name := _first_changed(values, back):
            self._refuse_field(
                name,
                f"holds a value of type {type(values[name]).__name__} that would not come back "
                "from JSON as the same value and type. Annotate it exactly, or convert the value",
            )

    def _refuse(self, error: pydantic.ValidationError) -> NoReturn:
        # A misspelt field also shows as a missing one; the misspelling is the cause.
        items = sorted(error.errors(include_input=False), key=lambda i: i["type"] == "missing")
        fields: dict[str, str] = {}
        for item in items:
            if item["loc"]:
                inner = ".".join(map(str, item["loc"][1:]))
                fields.setdefault(str(item["loc"][0]), f"{inner}{': ' * bool(inner)}{item['msg']}.")
        problems = " ".join(map(self._describe, items[:5]))
        raise PayloadError(one_line(f"{self._job_name}: {problems}"), fields) from None

    def _describe(self, item: pydantic_core.ErrorDetails) -> str:
        path = ".".join(map(str, item["loc"]))[:200]
        if item["type"] == "extra_forbidden":
            hint = suggestion(path, [field.name for field in self._fields])
            return f'There is no field "{path}".{hint}'
        if item["type"] == "missing":
            return f'Field "{path}" is missing.'
        return f'Field "{path}": {item["msg"]}.' if path else f"{item['msg']}."

    def _refuse_annotation(self) -> NoReturn:
        for field in self._fields:
            try:
                _adapter_for([field])
            except _UNUSABLE as error:
                cause = error.message.split(". ")[0].rstrip(".")
                self._refuse_field(field.name, f"has a type that cannot be made JSON ({cause})")
        raise PayloadError(f"The fields of {self._job_name} cannot be made JSON.")

    def _refuse_unwritable(self, values: dict[str, Any], error: Exception) -> NoReturn:
        self._check_depth(values)
        for name, value in values.items():
            try:
                pydantic_core.from_json(self._dump({name: value}, warnings=False, round_trip=True))
            except UNWRITABLE as cause:
                self._refuse_field(name, f"cannot be written as JSON ({cause})")
        raise PayloadError(one_line(f"{self._job_name}: {error}")) from None

    def _refuse_field(self, name: str, problem: str) -> NoReturn:
        message = one_line(f'{self._job_name}: field "{name}" {problem}.')
        raise PayloadError(message, {name: f"It {problem}."}) from None


def _adapter_for(fields: list[Field]) -> pydantic.TypeAdapter[Any]:
    shape = {f.name: f.annotation if f.required else NotRequired[f.annotation] for f in fields}
    payload = pydantic.with_config(_CONFIG)(TypedDict("Payload", shape))  # type: ignore[operator]
    adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(payload)
    adapter.rebuild()  # Raises now for a nested annotation that names nothing.
    return adapter


def _first_changed(sent: Mapping[str, Any], back: Mapping[str, Any]) -> str | None:
    for name, value in sent.items():
        if name not in back or not is_same(value, back[name]):
            return name
    return None
