"""Takes the values out of a job object and builds one again, for each way of defining a job."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Optional

from queuety_core.base.errors import PayloadError
from queuety_core.jobs.annotations import parameter_hint, type_hints
from queuety_core.jobs.field_marks import Mark, MarkedFields, marks_of
from queuety_core.jobs.payload_codec import Field, PayloadCodec, why_unusable
from queuety_core.jobs.wrapped_calls import CALL_SHAPE, NOT_GIVEN, CallShape

_UNRESOLVED = (NameError, AttributeError, TypeError)


class JobFields:
    """The fields of one job type."""

    may_change_values = False
    """Whether the class runs code of its own on the values that it is built from."""

    def __init__(self, cls: Any, name: str, fields: list[Field]) -> None:
        self.codec = PayloadCodec(name, fields, self._as_received)
        self._cls = cls
        self._names = [field.name for field in fields]

    def values_of(self, job: Any) -> dict[str, Any]:
        return {name: getattr(job, name) for name in self._names}

    def build(self, values: Mapping[str, Any]) -> Any:
        return self._cls(**values)

    def _as_received(self, values: dict[str, Any]) -> Mapping[str, Any]:
        if not self.may_change_values:
            return values
        try:
            return self.values_of(self.build(values))
        except Exception:
            return values  # The job's own code needs what was lost, and the codec will name that.


class ModelFields(JobFields):
    """The fields of a pydantic model, which also knows which of them were set."""

    may_change_values = True

    def __init__(self, cls: Any, name: str) -> None:
        cls.model_rebuild(raise_errors=False)  # Its annotations may name later classes.
        fields = [
            Field(key, Annotated[f.annotation, *f.metadata, None], f.is_required(), f.default)
            for key, f in cls.model_fields.items()
        ]
        super().__init__(cls, name, fields)

    def values_of(self, job: Any) -> dict[str, Any]:
        values = super().values_of(job)
        unset = values.keys() - job.model_fields_set
        return MarkedFields(values, dict.fromkeys(unset, Mark.UNSET)) if unset else values

    def build(self, values: Mapping[str, Any]) -> Any:
        job = self._cls.model_validate(dict(values), by_alias=False, by_name=True)
        job.model_fields_set.difference_update(_marked(values, Mark.UNSET))
        return job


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
        except _UNRESOLVED as error:
            raise PayloadError(f"An annotation of {name} is not usable: {error}.") from None
        super().__init__(cls, name, [_field(f, hints[f.name]) for f in declared if f.init])
        hooks = ("__post_init__", "__pydantic_validator__")
        self.may_change_values = any(hasattr(cls, hook) for hook in hooks)


class WrappedFunctionFields(JobFields):
    """The parameters of a function behind a decorator, which may supply any of them."""

    def __init__(
        self,
        cls: type,
        name: str,
        declared: Sequence[dataclasses.Field[Any]],
        local_names: Mapping[str, Any],
    ) -> None:
        fields = [_field(f, _storable_hint(cls, f.name, local_names)) for f in declared]
        self._not_given = {field.name: NOT_GIVEN for field in fields if field.required}
        # A push with a mapping must still give what has a payload's type, as in `order: int`.
        fields = [
            dataclasses.replace(
                f, required=f.required and f.annotation is not Any, may_be_injected=True
            )
            for f in fields
        ]
        super().__init__(cls, name, fields)
        defaults = vars(cls(**self._not_given))
        self._unstorable_defaults = {key for key in defaults if not self._can_store(key, defaults)}

    def values_of(self, job: Any) -> dict[str, Any]:
        shape = getattr(job, CALL_SHAPE, CallShape())
        values = {
            name: value
            for name, value in super().values_of(job).items()
            if not (name in shape.left_out and name in self._unstorable_defaults)
        }
        marks = dict.fromkeys(shape.left_out & values.keys(), Mark.UNSET)
        return MarkedFields(values, marks | dict.fromkeys(shape.positional, Mark.POSITIONAL))

    def build(self, values: Mapping[str, Any]) -> Any:
        job = self._cls(**{**self._not_given, **values})
        left_out = _marked(values, Mark.UNSET).union(self._names - values.keys())
        setattr(job, CALL_SHAPE, CallShape(_marked(values, Mark.POSITIONAL), left_out))
        return job

    def _as_received(self, values: dict[str, Any]) -> Mapping[str, Any]:
        # What was left out is not passed on, so the function gets its own default.
        left_out = _marked(values, Mark.UNSET)
        return {name: value for name, value in values.items() if name not in left_out}

    def _can_store(self, name: str, values: Mapping[str, Any]) -> bool:
        try:
            self.codec.encode(MarkedFields({name: values[name]}, {name: Mark.UNSET}))
        except PayloadError:
            return False
        return True


def _field(declared: dataclasses.Field[Any], hint: Any) -> Field:
    if declared.default is None and hint is not Any:  # As in `limit: int = None`.
        hint = Optional[hint]  # noqa: UP045
    required = declared.default is declared.default_factory is dataclasses.MISSING
    return Field(declared.name, hint, required, declared.default)


def _storable_hint(cls: type, name: str, local_names: Mapping[str, Any]) -> Any:
    """Return a parameter's type, or `Any` for one such as a session, which a decorator supplies."""
    try:
        hint = parameter_hint(cls, name, local_names)
    except _UNRESOLVED:
        return Any
    return Any if why_unusable(hint) else hint


def _marked(values: Mapping[str, Any], wanted: Mark) -> frozenset[str]:
    return frozenset(name for name, mark in marks_of(values).items() if mark is wanted)
