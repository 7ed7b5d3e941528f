"""Takes the values out of a job object and builds one again, for each way of defining a job."""

import dataclasses
import sys
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Optional

import pydantic
import pydantic_core

from queuety_codec.hints import UNRESOLVED, parameter_hint, type_hints
from queuety_codec.marks import Marks
from queuety_codec.payload_codec import Field, PayloadCodec, why_unusable
from queuety_codec.shapes import Shape
from queuety_codec.wrapped_calls import CALL_SHAPE, NOT_GIVEN, CallShape
from queuety_core import PayloadError, StoredValue, one_line

_NO_MARKS: Marks = {}


class JobFields:
    """The fields of one job type."""

    _may_change_values = False
    """Whether the class runs code of its own on the values that it is built from."""

    def __init__(self, cls: Any, name: str, fields: list[Field]) -> None:
        unstored = getattr(cls, "__queuety_unstored__", ())
        fields = [field for field in fields if field.name not in unstored]
        self.codec = PayloadCodec(name, fields)
        self._cls = cls
        self._name = name
        self._names = [field.name for field in fields]

    def values_of(self, job: Any) -> dict[str, Any]:
        return {name: getattr(job, name) for name in self._names}

    def encode(self, job: Any, values: dict[str, Any], limit: int, codec: Any) -> StoredValue:
        """Write a job, given what `values_of` took from it."""
        rebuild = self._rebuilt if self._may_change_values else None
        return self.codec.encode(values, limit, self._marks_of(job), rebuild, codec.vault)

    def decode(self, text: str | bytes, marks: str | None, codec: Any) -> Any:
        """Make the job that was written."""
        parsed = pydantic_core.from_json(marks) if marks else _NO_MARKS
        if "encrypted" in parsed:
            return codec.vault.read(text, parsed, self.codec.decode, self.build)
        return self.build(self.codec.decode(text, parsed), parsed)

    def from_mapping(self, payload: Mapping[str, Any]) -> Any:
        """Make a job from loosely typed values, such as text for a date."""
        try:
            return self.build(self.codec.coerce(payload))
        except PayloadError as error:
            raise self.codec.discreet(error, payload)  # noqa: B904 - It sets its own cause.

    def schema(self) -> dict[str, Any]:
        return self.codec.schema()

    def build(self, values: Mapping[str, Any], marks: Marks = _NO_MARKS) -> Any:
        """Make a job from checked values. Fields that are left out take their defaults."""
        try:
            return self._new(values, marks)
        except Exception as error:
            raise PayloadError(f"{self._name} refused its payload: {_cause(error)}") from None

    def _new(self, values: Mapping[str, Any], marks: Marks) -> Any:
        return self._cls(**values)

    def _marks_of(self, job: Any) -> Marks:
        """Return the marks that say how the job's fields were given."""
        return _NO_MARKS

    def _rebuilt(self, values: dict[str, Any]) -> dict[str, Any]:
        return self.values_of(self.build(values))


class ModelFields(JobFields):
    """The fields of a pydantic model, which also knows which of them were set."""

    def __init__(self, cls: Any, name: str) -> None:
        cls.model_rebuild(raise_errors=False)  # Its annotations may name later classes.
        fields = [
            Field(key, Annotated[f.annotation, *f.metadata, None], f.is_required(), f.default)
            for key, f in cls.model_fields.items()
        ]
        super().__init__(cls, name, fields)
        self._may_change_values = bool(Shape(cls.__pydantic_core_schema__).trial)

    def values_of(self, job: Any) -> dict[str, Any]:
        for name in job.model_extra or ():
            raise self.codec.field_error(name, "would not be the same, since it is not declared")
        return super().values_of(job)

    def _new(self, values: Mapping[str, Any], marks: Marks) -> Any:
        job = self._cls.model_validate(dict(values), by_alias=False, by_name=True)
        job.model_fields_set.difference_update(marks.get("unset", ()))
        return job

    def _marks_of(self, job: Any) -> Marks:
        given = job.model_fields_set
        unset = [name for name in self._names if name not in given]
        return {"unset": unset} if unset else _NO_MARKS


class DataclassFields(JobFields):
    """The fields of a dataclass, which a `Dispatchable` and a plain function's job class are."""

    def __init__(
        self,
        cls: type,
        name: str,
        declared: Sequence[dataclasses.Field[Any]],
        local_names: Mapping[str, Any],
    ) -> None:
        try:
            hints = type_hints(cls, local_names)
        except UNRESOLVED as error:
            raise PayloadError(f"An annotation of {name} is not usable: {error}.") from None
        super().__init__(cls, name, [_field(f, hints[f.name]) for f in declared if f.init])
        hooks = ("__post_init__", "__pydantic_validator__")
        self._may_change_values = any(hasattr(cls, hook) for hook in hooks)


class WrappedFunctionFields(JobFields):
    """The parameters of a function behind a decorator, which may supply any of them."""

    def __init__(
        self,
        cls: type,
        name: str,
        declared: Sequence[dataclasses.Field[Any]],
        local_names: Mapping[str, Any],
    ) -> None:
        hints = {f.name: _storable_hint(cls, f.name, local_names) for f in declared}
        fields = [_field(f, hints[f.name] or Any) for f in declared]
        self._not_given = {field.name: NOT_GIVEN for field in fields if field.required}
        self._unstorable = {name for name, hint in hints.items() if hint is None}
        # A push with a mapping must still give what has a payload's type, as in `order: int`.
        fields = [
            dataclasses.replace(
                f, required=f.required and f.annotation is not Any, may_be_injected=True
            )
            for f in fields
        ]
        super().__init__(cls, name, fields)
        self._needed = {field.name for field in fields if field.required}
        defaults = vars(cls(**self._not_given))
        self._unstorable_defaults = {key for key in defaults if not self._can_store(key, defaults)}

    def skipped_by(self, args: Sequence[Any], names: Sequence[str]) -> list[int]:
        """Return how many parameters a decorator may supply ahead of these positional arguments.

        `names` are those that the call does not give by keyword. The likeliest answer is first,
        and any others are as likely: they leave out no more that is needed, and fit as well.
        """

        def doubts(skipped: int) -> tuple[int, bool, int]:
            given = dict(zip(names[skipped:], args, strict=False))
            return (
                len(self._needed.intersection(names).difference(given)),
                not all(self.codec.fits(name, value) for name, value in given.items()),
                len(self._unstorable.intersection(given)),
            )

        spare = range(len(names) - len(args) + 1 if args else 1)
        ranked = {n: doubts(n) for n in spare if self._not_given.keys() >= set(names[:n])}
        return [n for n, found in ranked.items() if found == min(ranked.values())] or [0]

    def values_of(self, job: Any) -> dict[str, Any]:
        left_out = self._unstorable_defaults & getattr(job, CALL_SHAPE, CallShape()).left_out
        return {name: getattr(job, name) for name in self._names if name not in left_out}

    def _new(self, values: Mapping[str, Any], marks: Marks) -> Any:
        job = self._cls(**{**self._not_given, **values})
        left_out = frozenset(marks.get("unset", ())).union(self._names - values.keys())
        setattr(job, CALL_SHAPE, CallShape(frozenset(marks.get("positional", ())), left_out))
        return job

    def _marks_of(self, job: Any) -> Marks:
        shape = getattr(job, CALL_SHAPE, CallShape())
        marks = {
            "unset": shape.left_out - self._unstorable_defaults,
            "positional": shape.positional,
        }
        return {key: sorted(names) for key, names in marks.items() if names}

    def _can_store(self, name: str, values: Mapping[str, Any]) -> bool:
        try:
            self.codec.encode({name: values[name]}, sys.maxsize, _NO_MARKS)
        except PayloadError:
            return False
        return True


def _field(declared: dataclasses.Field[Any], hint: Any) -> Field:
    if declared.default is None and hint is not Any:  # As in `limit: int = None`.
        hint = Optional[hint]  # noqa: UP045
    required = declared.default is declared.default_factory is dataclasses.MISSING
    return Field(declared.name, hint, required, declared.default)


def _storable_hint(cls: type, name: str, local_names: Mapping[str, Any]) -> Any:
    """Return a parameter's type, or None for one such as a session, which a decorator supplies."""
    try:
        hint = parameter_hint(cls, name, local_names)
    except UNRESOLVED:
        return None
    return None if why_unusable(hint) else hint


def _cause(error: Exception) -> str:
    """Describe an error in one line. pydantic's own text has many, and repeats the values."""
    if not isinstance(error, pydantic.ValidationError):
        return one_line(f"{type(error).__name__}: {error}")
    problems = [": ".join([*map(str, item["loc"]), item["msg"]]) for item in error.errors()]
    return one_line("; ".join(problems[:5]))
