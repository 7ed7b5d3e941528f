"""Turns a job's fields into JSON and back by their annotations. Refuses what would not survive."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, NoReturn, NotRequired

import pydantic
import pydantic_core
from typing_extensions import TypedDict

from queuety_core.base.arguments import one_line
from queuety_core.base.errors import PayloadError
from queuety_core.jobs.field_marks import marks_of, read_marked, write_marked
from queuety_core.jobs.json_values import UNWRITABLE, check_size
from queuety_core.jobs.lossy_values import find_lost_state
from queuety_core.jobs.nested_records import NestedRecords
from queuety_core.jobs.nested_values import (
    MAX_DEPTH,
    SIMPLE,
    Pairs,
    first_changed,
    is_same,
    is_too_deep,
    may_be_too_deep,
)
from queuety_core.jobs.payload_errors import (
    field_error,
    validation_error,
    why_changed,
    why_unreadable,
)
from queuety_core.jobs.payload_reader import PayloadReader
from queuety_core.jobs.record_layouts import Layouts
from queuety_core.jobs.subclass_values import as_annotated

_WRITING: Any = {"ser_json_inf_nan": "strings", "ser_json_bytes": "base64"}
_CONFIG: Any = {"extra": "forbid", "val_json_bytes": "base64", **_WRITING}
_UNUSABLE = (pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation)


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


@dataclasses.dataclass(frozen=True)
class _Form:
    """One way to write the models in a payload."""

    by_name: bool = False
    """Without aliases, for a model that cannot read the aliases that it writes."""
    omit_defaults: bool = False
    """Without unset fields that hold their default, for a model that refuses to be given it."""


# The first is the form that version 0.1.0 writes and reads. The others are for what it refused.
_FORMS = (_Form(), _Form(by_name=True), _Form(omit_defaults=True), _Form(True, True))


class PayloadCodec:
    """Encodes and decodes the fields of one job type."""

    def __init__(
        self,
        job_name: str,
        fields: list[Field],
        as_received: Callable[[dict[str, Any]], Mapping[str, Any]] = dict,
    ) -> None:
        """`as_received` gives the values that a job holds once it is built from decoded ones."""
        self._job_name = job_name
        self._as_received = as_received
        self._fields = fields
        self._annotations = {field.name: field.annotation for field in fields}
        try:
            self._adapter = calls = _adapter_for(fields)
        except _UNUSABLE:
            self._refuse_annotation()
        if any(field.may_be_injected for field in fields):
            calls = _adapter_for([dataclasses.replace(f, required=False) for f in fields])
        # A TypedDict's own config does not reach its serializer, so ours is given it directly.
        self._dump = pydantic_core.SchemaSerializer(calls.core_schema, _WRITING).to_json
        self._load = calls.validator.validate_json
        self._layouts = Layouts(calls.core_schema)
        self._has_records = bool(self._layouts)
        self._reader = PayloadReader(job_name, self._layouts, self._load, self._dump)
        # Values of exactly these types always survive, so they need no trial round trip.
        simple = all(field.annotation in SIMPLE and not field.may_be_injected for field in fields)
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
            if not self._has_records:
                self._refuse(error)
            try:  # It may be a stored payload, pushed again, that was written without aliases.
                values = self._adapter.validate_python(payload, by_alias=False, by_name=True)
            except pydantic.ValidationError:
                self._refuse(error)
        return values

    def encode(self, values: dict[str, Any], limit: int | None = None) -> str:
        """Return the JSON of `values`, in which any subclass's value is made its annotated type."""
        if self._simple == [*map(type, values.values())] and type(values) is dict:
            try:
                text = self._dump(values, warnings=False, round_trip=True, by_alias=True).decode()
            except UNWRITABLE as error:
                self._refuse_unwritable(values, error)
            if len(text) < 4096:  # A longer one could hold more digits than Python will read.
                return text
        try:
            text = self._write(values, _FORMS[0])
        except PayloadError:
            pass  # It may hold a value that must be converted first.
        else:
            self._check_size(text, limit)
            try:
                text, stateful = self._marked_and_checked(values, text, _FORMS[0])
            except PayloadError:
                pass  # It may need converting, or another form.
            else:
                return self._with_state_checked(values, text, stateful) if stateful else text
        self._check_depth(values)
        for name, value in values.items():
            values[name] = as_annotated(value, self._annotations.get(name, Any))
        return self._encode_in_any_form(values, limit)

    def decode(self, text: str) -> dict[str, Any]:
        try:
            if self._has_records or "\t" in text:
                return self._reader.read(text)
            values: dict[str, Any] = self._load(text)
        except pydantic.ValidationError as error:
            self._refuse(error)
        return values

    def check_rebuilt(self, sent: Mapping[str, Any], back: Mapping[str, Any]) -> None:
        """Refuse a job whose own code makes other values when it is built from these."""
        if name := first_changed(sent, back):
            self._refuse_field(
                name,
                "would not be the same once a worker builds the job again. Declare every "
                "field, and let validators and __post_init__ keep a value that they made",
            )

    def _encode_in_any_form(self, values: dict[str, Any], limit: int | None) -> str:
        refusals = []
        for form in _FORMS if self._has_records else _FORMS[:1]:
            text = self._write(values, form)
            self._check_size(text, limit)
            try:
                text, stateful = self._marked_and_checked(values, text, form)
            except PayloadError as error:
                refusals.append(error)
            else:
                return self._with_state_checked(values, text, stateful)
        raise refusals[0]

    def _write(self, values: dict[str, Any], form: _Form) -> str:
        try:
            data = self._dump(values, warnings=False, round_trip=True, by_alias=not form.by_name)
        except UNWRITABLE as error:
            self._refuse_unwritable(values, error)
        return data.decode()

    def _marked_and_checked(
        self, values: dict[str, Any], text: str, form: _Form
    ) -> tuple[str, Pairs]:
        if may_be_too_deep(text):
            self._check_depth(values)
        if (marks := marks_of(values)) or self._has_unset_fields(values, text, form):
            try:
                stored = read_marked(text)
            except ValueError as error:
                self._refuse_unwritable(values, error)
            stored.marks.update(marks)
            records = NestedRecords(self._layouts, values, stored, form.by_name)
            if records.mark_unset(form.omit_defaults) or marks:
                text = write_marked(stored)
        return text, self._check_round_trip(values, text)

    def _with_state_checked(self, values: dict[str, Any], text: str, stateful: Pairs) -> str:
        """Refuse a field that loses state which `==` ignores, unless the job puts it back."""
        if find_lost_state(stateful):
            for name, received in self._as_received(self.decode(text)).items():
                in_field: Pairs = []
                is_same(values.get(name), received, in_field)
                if loss := find_lost_state(in_field):
                    self._refuse_field(name, loss)
        return text

    def _has_unset_fields(self, values: dict[str, Any], text: str, form: _Form) -> bool:
        return self._has_records and text.encode() != self._dump(
            values, warnings=False, round_trip=True, by_alias=not form.by_name, exclude_unset=True
        )

    def _check_size(self, text: str, limit: int | None) -> None:
        if limit:
            check_size(text, f"The payload of {self._job_name}", limit)

    def _check_depth(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            if is_too_deep(value):
                self._refuse_field(name, f"is nested deeper than {MAX_DEPTH} levels")

    def _check_round_trip(self, values: dict[str, Any], text: str) -> Pairs:
        """Refuse values that come back different. Return the parts that `==` cannot judge."""
        try:
            back = self._reader.read(text) if self._has_records else self._load(text)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            if first["type"] == "json_invalid":
                self._refuse_unwritable(values, error)
            field = str(first["loc"][0]) if first["loc"] else ""
            if cause := why_unreadable(values.get(field), first):
                self._refuse_field(field, cause)
            self._refuse(error)
        stateful: Pairs = []
        if name := first_changed(values, back, stateful):
            self._refuse_field(name, why_changed(values[name]))
        return stateful

    def _refuse(self, error: pydantic.ValidationError) -> NoReturn:
        raise validation_error(self._job_name, [*self._annotations], error) from None

    def _refuse_annotation(self) -> NoReturn:
        for field in self._fields:
            if cause := why_unusable(field.annotation):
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
        raise field_error(self._job_name, name, problem) from None


def why_unusable(annotation: Any) -> str | None:
    """Return why a payload cannot hold this type, or None if it can."""
    try:
        _adapter_for([Field("value", annotation, required=True)])
    except _UNUSABLE as error:
        return error.message.split(". ")[0].rstrip(".")
    return None


def _adapter_for(fields: list[Field]) -> pydantic.TypeAdapter[Any]:
    shape = {f.name: f.annotation if f.required else NotRequired[f.annotation] for f in fields}
    payload = pydantic.with_config(_CONFIG)(TypedDict("Payload", shape))  # type: ignore[operator]
    adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(payload)
    adapter.rebuild()  # Raises now for a nested annotation that names nothing.
    return adapter
