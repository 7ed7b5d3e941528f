"""The codec of one job's fields. Its errors name the job and the field, but never a value."""

import contextlib
import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import pydantic
import pydantic_core

from queuety_codec.codec import UNREADABLE, UNUSABLE, Codec, Rebuild, adapter_for
from queuety_codec.marks import Marks
from queuety_codec.refusals import Refusal, TooLarge, UnknownKey
from queuety_codec.secret_values import without_secrets
from queuety_codec.shapes import Shape
from queuety_codec.vault import NO_VAULT, Vault
from queuety_core import ForeignPayload, PayloadError, StoredValue, one_line, suggestion


@dataclasses.dataclass(frozen=True)
class Field:
    """One field of a payload."""

    name: str
    annotation: Any
    required: bool
    default: Any = None
    """Only for showing. A job's class applies its own defaults."""
    may_be_injected: bool = False
    """Whether a decorator may supply it, so that a call can leave it out though it is required."""


class PayloadCodec:
    """Encodes and decodes the fields of one job type."""

    def __init__(self, job_name: str, fields: list[Field]) -> None:
        self._job_name = job_name
        self._fields = fields
        self._annotations = {field.name: field.annotation for field in fields}
        optional = {field.name for field in fields if not field.required}
        try:
            self._adapter = calls = adapter_for(self._annotations, optional)
        except UNUSABLE:
            raise self._unusable() from None
        if any(field.may_be_injected for field in fields):
            calls = adapter_for(self._annotations, self._annotations)
        self._codec = Codec(calls)

    def schema(self) -> dict[str, Any]:
        try:
            schema = self._adapter.json_schema()
        except pydantic.PydanticUserError as error:
            problem = f"has a field that cannot be made JSON: {error.message}"
            raise PayloadError(f"{self._job_name} {problem}.") from None
        for field in self._fields:
            if type(field.default) in (str, int, bool) and field.name in schema["properties"]:
                schema["properties"][field.name]["default"] = field.default
        return schema

    def fits(self, name: str, value: Any) -> bool:
        """Whether the value would keep its type in this field, as far as its outside shows."""
        place = self._codec.fields.places[name]
        kinds = place.kinds - ({int} if int not in place.plain and float in place.tests else set())
        return place.is_untyped or not kinds or isinstance(value, tuple(kinds))

    def coerce(self, payload: Mapping[str, Any]) -> dict[str, Any]:
        """Convert loosely typed values, such as text for a date, to the fields' types."""
        try:
            return self._validated(payload)
        except pydantic.ValidationError as error:
            try:  # It may be a stored payload, pushed again, that was written without aliases.
                return self._validated(payload, by_alias=False, by_name=True)
            except pydantic.ValidationError:
                raise self._error_for(error) from None

    def encode(
        self,
        values: dict[str, Any],
        limit: int,
        call: Marks,
        rebuild: Rebuild | None = None,
        vault: Vault = NO_VAULT,
    ) -> StoredValue:
        """Write the values. `call` holds the marks that say how they were given."""
        if not (call or rebuild) and (text := self._codec.write_if_simple(values, limit)):
            return tuple.__new__(StoredValue, (text, None))
        try:
            text, found, hidden = self._codec.encode(values, limit, rebuild, vault)
        except TooLarge as error:
            raise error.error(f"The payload of {self._job_name}", limit) from None
        except Refusal as refusal:
            raise self._error_for(refusal) from None
        marks = {**call, "in": found} if found else call
        if hidden is not None:
            marks = vault.sealed(hidden, marks)
        stored = text, pydantic_core.to_json(marks).decode() if marks else None
        return tuple.__new__(StoredValue, stored)  # Twice as quick as calling the class.

    def decode(self, text: str | bytes, marks: Marks) -> dict[str, Any]:
        try:
            return self._codec.decode(text, marks)
        except UNREADABLE as error:
            raise self._error_for(error) from None

    def discreet(self, error: PayloadError, payload: Mapping[str, Any]) -> PayloadError:
        """Return the error, or a copy that quotes nothing given for a field that has secrets."""
        if not self._codec.shape.has_secrets:
            return error
        given = [value for name, value in payload.items() if name in self._secret_fields]
        discreet = without_secrets(error, given)
        discreet.__suppress_context__ = True
        return discreet

    @functools.cached_property
    def _secret_fields(self) -> set[str]:
        schemas = {n: adapter_for({n: hint}).core_schema for n, hint in self._annotations.items()}
        return {name for name, schema in schemas.items() if Shape(schema).has_secrets}

    def field_error(self, name: str, problem: str) -> PayloadError:
        message = one_line(f'{self._job_name}: field "{name}" {problem}.')
        return PayloadError(message, {name: f"It {problem}."})

    @functools.cached_property
    def _lenient_adapter(self) -> pydantic.TypeAdapter[Any]:
        optional = {field.name for field in self._fields if not field.required}
        return adapter_for(self._annotations, optional, extra="ignore")

    def _validated(self, payload: Mapping[str, Any], **how: Any) -> dict[str, Any]:
        adapter = self._lenient_adapter if isinstance(payload, ForeignPayload) else self._adapter
        try:
            values: dict[str, Any] = adapter.validate_python(payload, **how)
        except pydantic.ValidationError:
            raise
        except Exception as error:  # pydantic passes on most of what a validator may raise.
            problem = f"was refused ({type(error).__name__}: {error})"
            raise self.field_error(self._field_that_raises(payload, how), problem) from error
        return values

    def _field_that_raises(self, payload: Mapping[str, Any], how: Mapping[str, Any]) -> str:
        name = ""
        with contextlib.suppress(Exception):
            for name, value in payload.items():
                with contextlib.suppress(pydantic.ValidationError):
                    self._adapter.validate_python({name: value}, **how)
        return name

    def _unusable(self) -> PayloadError:
        for field in self._fields:
            if cause := why_unusable(field.annotation):
                return self.field_error(
                    field.name, f"has a type that cannot be made JSON ({cause})"
                )
        return PayloadError(f"The fields of {self._job_name} cannot be made JSON.")

    def _error_for(self, error: pydantic.ValidationError | UnknownKey | Refusal) -> PayloadError:
        if isinstance(error, Refusal):
            return self.field_error(error.field, error.problem)
        if isinstance(error, UnknownKey):
            return PayloadError(one_line(f'{self._job_name}: There is no field "{error}".'))
        # A misspelt field also shows as a missing one. The misspelling is the cause, so goes first.
        items = sorted(error.errors(include_input=False), key=lambda it: it["type"] == "missing")
        fields: dict[str, str] = {}
        for item in items:
            if item["loc"]:
                inner = ".".join(map(str, item["loc"][1:]))
                fields.setdefault(str(item["loc"][0]), f"{inner}{': ' * bool(inner)}{item['msg']}.")
        problems = " ".join(map(self._describe, items[:5]))
        return PayloadError(one_line(f"{self._job_name}: {problems}"), fields)

    def _describe(self, item: pydantic_core.ErrorDetails) -> str:
        path = ".".join(map(str, item["loc"]))[:200]
        if item["type"] == "extra_forbidden":
            return f'There is no field "{path}".{suggestion(path, self._annotations)}'
        if item["type"] == "missing":
            return f'Field "{path}" is missing.'
        return f'Field "{path}": {item["msg"]}.' if path else f"{item['msg']}."


def why_unusable(annotation: Any) -> str | None:
    """Return why a payload cannot hold this type, or None if it can."""
    try:
        adapter_for({"value": annotation})
    except UNUSABLE as error:
        return error.message.split(". ")[0].rstrip(".")
    return None
