"""What the kernel needs of the plugin that turns values into JSON and back."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from queuety_core.config.entry_points import provided_in_process
from queuety_core.model.stored_value import StoredValue

Hint: TypeAlias = Callable[[], Any]
"""Gives an annotation, or `Any`. Most values do without, and resolving one is slow."""


class Fields(Protocol):
    """Writes and reads the payloads of one job type. Each method may raise `PayloadError`."""

    def values_of(self, job: Any) -> dict[str, Any]: ...
    def encode(self, job: Any, values: dict[str, Any], limit: int, codec: Any) -> StoredValue: ...
    def decode(self, text: str | bytes, marks: str | None, codec: Any) -> Any: ...
    def from_mapping(self, payload: Mapping[str, Any]) -> Any: ...
    def schema(self) -> dict[str, Any]: ...


@dataclasses.dataclass(frozen=True, eq=False)
class JobDefinition:
    """A job type as its author wrote it."""

    cls: type
    name: str
    declared: Sequence[dataclasses.Field[Any]]
    local_names: Mapping[str, Any]
    """The locals that its annotations mention, if it was defined in a function."""
    wrapped: Callable[..., Any] | None
    """Its function, if a decorator stands between the job and the function's own code."""
    key_fields: Sequence[object]
    """The values of its options that end in `_by`, each of which names a field."""


class Codec(Protocol):
    """Provided as "codec". `what` names a value in errors, and `limit` is its most bytes."""

    def for_app(self, app: Any) -> "Codec": ...
    def fields_of(self, definition: JobDefinition) -> Fields: ...

    def job_for_call(
        self, definition: JobDefinition, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Any:
        """Return the job for a call of a `wrapped` function, which `call_of` gives back."""

    def call_of(self, definition: JobDefinition, job: Any) -> tuple[list[Any], dict[str, Any]]: ...
    def encode_value(self, value: Any, what: str, limit: int, annotation: Hint) -> StoredValue: ...
    def decode_value(self, stored: StoredValue, what: str, annotation: Hint | None) -> Any: ...

    def encode_result(self, value: Any, limit: int, annotation: Hint) -> StoredValue:
        """As `encode_value`, but keep the JSON form of a value that cannot arrive as it is."""

    def encode_plain(self, values: Mapping[str, Any], what: str, limit: int) -> str:
        """Write a mapping that must hold only plain JSON values."""

    def encode_undeclared(self, values: dict[str, Any], what: str, limit: int) -> StoredValue: ...
    def comparable_values(self, values: Mapping[str, Any], marks: str) -> Mapping[str, Any]: ...
    def comparable_marks(self, stored: StoredValue) -> dict[str, Any]: ...
    def json_text(self, value: Any, what: str, limit: int) -> str: ...
    def fingerprint(self, name: str, values: Any, marks: dict[str, Any] | None) -> str: ...
    def cell_text(self, value: Any, limit: int) -> str: ...

    def builtin_for(self, value: Any) -> Any:
        """Return the built-in value that one of a library's stands for, or else the value."""


def installed_codec() -> Codec:
    """Return the codec for job types, which belong to no one app."""
    codec: Codec = provided_in_process("codec")
    return codec


def fingerprint(name: str, values: Any, marks: dict[str, Any] | None = None) -> str:
    """Return a key that is the same for jobs of one name whose values are equal."""
    return installed_codec().fingerprint(name, values, marks)
