"""Turns named values into JSON with marks, and back, by their annotations."""

import contextlib
import enum
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple, NotRequired

import pydantic
import pydantic_core
from typing_extensions import TypedDict

from queuety_codec.comparing import all_parts, difference, is_same, unstorable_key
from queuety_codec.marks import Marks
from queuety_codec.places import SMALL_BITS, Record
from queuety_codec.reader import Reader
from queuety_codec.refusals import Refusal, TooLarge, UnknownKey, secret_refused
from queuety_codec.secret_places import Hidden, SecretPlaces, filled, shown
from queuety_codec.secret_values import secrets_in, texts_of
from queuety_codec.shapes import Shape, Trial
from queuety_codec.stand_ins import writable_for
from queuety_codec.survey import MAX_DEPTH, Survey
from queuety_codec.vault import NO_VAULT, Vault
from queuety_masking import mask_in_this_run, masked

UNUSABLE = (pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation)
UNWRITABLE = (pydantic_core.PydanticSerializationError, ValueError, RecursionError)
UNREADABLE = (pydantic.ValidationError, UnknownKey, Refusal)

REPLACEMENT = "\ufffd"
"""What pydantic writes, without a word, for a lone surrogate in a key."""

_WRITING: Any = {"ser_json_inf_nan": "strings", "ser_json_bytes": "base64"}
_CONFIG: Any = {"val_json_bytes": "base64", **_WRITING}

Rebuild = Callable[[dict[str, Any]], Mapping[str, Any]]
Encoded = tuple[str, dict[str, Marks], list[Hidden] | None]
"""With secrets, even none that was written, the marks must go through `Vault.sealed`."""


class _Form(NamedTuple):
    """One way to write the models in a value."""

    by_name: bool = False
    """Without aliases, for a model that cannot read the aliases that it writes."""
    omit_defaults: bool = False
    """Without unset fields that hold their default, for a model that refuses to be given it."""


_USUAL = _Form()
_FORMS = (_USUAL, _Form(by_name=True), _Form(omit_defaults=True), _Form(True, True))


def adapter_for(
    annotations: Mapping[str, Any], optional: Any = (), extra: str = "forbid"
) -> pydantic.TypeAdapter[Any]:
    """Return the adapter of a dict that has these keys, or raise one of `UNUSABLE`."""
    shape = {k: NotRequired[hint] if k in optional else hint for k, hint in annotations.items()}
    config: Any = {**_CONFIG, "extra": extra}
    fields = pydantic.with_config(config)(TypedDict("Payload", shape))  # type: ignore[operator]
    adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(fields)
    adapter.rebuild()  # Raises now for a nested annotation that names nothing.
    return adapter


class Codec:
    """A value is walked once, for its size and its marks, and pydantic-core writes it.

    It is read back only if its type or the walk leaves a doubt.
    """

    def __init__(self, adapter: pydantic.TypeAdapter[Any]) -> None:
        self.shape = shape = Shape(adapter.core_schema)
        self.fields: Record = shape.typed_dicts[0]
        # A TypedDict's own config does not reach its serializer, so ours is given it directly.
        self._dump = pydantic_core.SchemaSerializer(adapter.core_schema, _WRITING).to_json
        self._reader = Reader(shape, adapter.validator)
        kinds = [place.plain & {str, int, bool} for place in self.fields.places.values()]
        self._simple_types = (
            None if shape.trial else [min(it, key=str, default=None) for it in kinds]
        )

    def write_if_simple(self, values: dict[str, Any], limit: int) -> str | None:
        """Write small strings, integers and booleans in fields of their types, with no survey."""
        if [*map(type, values.values())] != self._simple_types:
            return None
        for value in values.values():
            if len(value) > limit if type(value) is str else value.bit_length() > SMALL_BITS:
                return None
        try:
            data: bytes = self._dump(values, warnings=False, round_trip=True, by_alias=True)
        except UNWRITABLE:
            return None
        return data.decode() if len(data) <= limit else None

    def encode(
        self,
        values: dict[str, Any],
        limit: int,
        rebuild: Rebuild | None = None,
        vault: Vault = NO_VAULT,
    ) -> Encoded:
        """Return the JSON, each field's marks and any secrets. Raises `Refusal` or `TooLarge`.

        `rebuild` gives the values that the reader's own code makes from those that were read.
        """
        survey = Survey(limit, vault)
        marks = survey.of_fields(values, self.fields, MAX_DEPTH)
        text = self._write(values, _USUAL, limit)
        survey.is_doubtful |= REPLACEMENT in text
        trial = Trial.COMPARISON if survey.is_doubtful or rebuild else self.shape.trial
        if not trial or (trial is Trial.READING and self._reader.accepts(text)):
            return text, marks, None
        encrypts = survey.has_secrets and vault.keyring is not None
        refusals = []
        for form in _FORMS if self.shape.records else _FORMS[:1]:
            text = text if form is _USUAL else self._write(values, form, limit)
            try:
                whole, text, hidden = (
                    self._split(values, text, form, limit) if encrypts else (text, text, None)
                )
                self._try(values, whole, {"in": marks} if marks else {}, survey, rebuild)
                return text, marks, hidden
            except Refusal as refusal:
                refusals.append(refusal)
        raise _about_secrets(refusals[0], values, encrypts) if survey.has_secrets else refusals[0]

    def decode(self, text: str | bytes, marks: Marks) -> dict[str, Any]:
        """Return the values, or raise one of `UNREADABLE`."""
        try:
            return self._reader.read(text, marks)
        except UNREADABLE:
            raise
        except Exception as error:  # pydantic passes on most of what a validator may raise.
            raise Refusal.of_reading(error, self._reader.field_that_raises(text)) from error

    def _write(self, values: dict[str, Any], form: _Form, limit: int) -> str:
        try:
            data = self._dump(
                values,
                warnings=False,
                round_trip=True,
                by_alias=not form.by_name,
                fallback=writable_for,
            )
        except UNWRITABLE as error:
            raise self._unwritable(values, error) from None
        if len(data) > limit:
            raise TooLarge(len(data))
        return (self._without_defaults(values, data, form) if form.omit_defaults else data).decode()

    def _split(
        self, values: dict[str, Any], text: str, form: _Form, limit: int
    ) -> tuple[str, str, list[Hidden]]:
        """Return the JSON with its secrets, the JSON without them, and the secrets."""
        mask_in_this_run(texts_of(secrets_in(values)))
        try:
            stored = pydantic_core.from_json(text)
            hidden = SecretPlaces(self.shape.records, form.by_name).in_fields(values, stored)
        except UNWRITABLE as error:  # Its message may quote the secret.
            raise Refusal(f"cannot be written as JSON ({type(error).__name__})") from None
        if len(whole := pydantic_core.to_json(filled(stored, hidden))) > limit:
            raise TooLarge(len(whole))
        return whole.decode(), shown(stored, hidden), hidden

    def _without_defaults(self, values: dict[str, Any], data: bytes, form: _Form) -> bytes:
        with contextlib.suppress(ValueError):  # The trial names what cannot be read.
            stored = pydantic_core.from_json(data)
            for part in [*self._reader.walk(values, stored, form.by_name)]:
                if isinstance(model := part.value, pydantic.BaseModel):
                    for name in part.keys.keys() - model.model_fields_set:
                        if is_same(getattr(model, name), type(model).model_fields[name].default):
                            del part.stored[part.keys[name]]
            return pydantic_core.to_json(stored)
        return data

    def _try(
        self,
        values: dict[str, Any],
        text: str,
        marks: Marks,
        survey: Survey,
        rebuild: Rebuild | None,
    ) -> None:
        try:
            read = self.decode(text, marks)
        except pydantic.ValidationError as error:
            raise self._unreadable(values, error) from None
        except UnknownKey as error:
            path = error.args[0]
            raise Refusal(f'has the key "{path}", which is no field', path.split(".")[0]) from None
        back = rebuild(read) if rebuild else read
        for name, value in values.items():
            if name not in back or difference(value, back[name], survey.stand_ins):
                problem = difference(value, read.get(name), survey.stand_ins) or (
                    "would not be the same once a worker builds the job again. Declare every "
                    "field, and let validators and __post_init__ keep a value that they made"
                )
                raise Refusal(problem, name)

    def _unwritable(self, values: dict[str, Any], error: Exception) -> Refusal:
        for name, value in values.items():
            try:
                data = self._dump({name: value}, warnings=False, fallback=writable_for)
                pydantic_core.from_json(data)
            except UNWRITABLE as cause:
                return Refusal(f"cannot be written as JSON ({cause})", name)
        return Refusal(f"cannot be written as JSON ({error})")

    def _unreadable(self, values: dict[str, Any], error: pydantic.ValidationError) -> Refusal:
        first = error.errors(include_input=False)[0]
        if first["type"] == "json_invalid":
            return self._unwritable(values, error)
        field, *path = map(str, first["loc"] or [""])
        where = f' at "{".".join(path):.200}"' if path else ""
        limit = _limit_of_json(values.get(field), first)
        return Refusal(limit or f"does not fit its annotation{where}: {first['msg']}", field)


def _about_secrets(refusal: Refusal, values: dict[str, Any], encrypts: bool) -> Refusal:
    """Name the missing keys if they are the cause, and keep a validator from quoting a secret."""
    for name, value in () if encrypts else values.items():
        for secret in secrets_in(value) if refusal.field in (name, "") else ():
            return Refusal(secret_refused(secret), name)
    return Refusal(masked(refusal.problem, texts_of(secrets_in(values))), refusal.field)


def _limit_of_json(value: Any, error: pydantic_core.ErrorDetails) -> str | None:
    """pydantic sees only the JSON, so its own message would call these valid values wrong."""
    for part in all_parts(value):
        if error["type"] == "enum" and isinstance(part, enum.Enum):
            if not isinstance(part.value, str | int | float | None):
                return (
                    f"holds a member of {type(part).__name__}, whose {type(part.value).__name__} "
                    "value would not come back from JSON. Use the member's name"
                )
        elif error["type"] == "finite_number" and isinstance(part, Decimal):
            if not part.is_finite():
                return (
                    "holds a Decimal that is NaN or infinite. To allow that, annotate it as "
                    "Annotated[Decimal, pydantic.Field(allow_inf_nan=True)]"
                )
        elif error["type"] == "unexpected_keyword_argument":
            field = getattr(part, "__dataclass_fields__", {}).get(error["loc"][-1])
            if field and not field.init:
                return (
                    f"holds a dataclass whose field {type(part).__name__}.{field.name} has "
                    "init=False, so cannot be given its stored value. Remove init=False"
                )
        elif "[key]" in error["loc"] and (problem := unstorable_key(part)):
            return problem
    return None
