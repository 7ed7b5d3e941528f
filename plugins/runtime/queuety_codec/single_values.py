"""Stores a value that is no field of a payload: a result, a step's value or a signal.

Standard types are named by marks, whatever the annotation, so that any process can read them.
Only what is left needs the annotation: models, dataclasses and enums. The marks of such a value
say `typed`, and hold its `json` if that is not the form that people are shown. Those of a result
that was `lost` say why it cannot be read back.
"""

import functools
import json
from collections.abc import Callable, Mapping
from typing import Any

import pydantic_core

from queuety_codec.codec import UNREADABLE, UNUSABLE, Codec, adapter_for
from queuety_codec.json_form import json_text, plain_text
from queuety_codec.marks import Marks
from queuety_codec.refusals import Refusal, TooLarge
from queuety_codec.secret_places import Hidden, shown
from queuety_codec.secret_values import secrets_in
from queuety_codec.shapes import Trial
from queuety_codec.survey import MAX_DEPTH
from queuety_codec.vault import NO_VAULT, Vault
from queuety_core import PayloadError, StoredValue, one_line

_BEFORE, _AFTER = '{"value":', "}"
_MOST_CODECS = 500

ReturnType = Callable[[], Any]
"""Gives the annotation, or `Any`. Most values do without, and resolving one is slow."""

_codecs: dict[Any, Codec | None] = {}


def encode_value(
    value: Any, what: str, limit: int, annotation: ReturnType, vault: Vault = NO_VAULT
) -> StoredValue:
    """Write a value so that it arrives as it is, or raise `PayloadError`."""
    try:
        return _encode(value, what, limit, annotation, vault)
    except Refusal as refusal:
        raise PayloadError(one_line(f"{what} {refusal.problem}.")) from None


def encode_result(
    value: Any, limit: int, annotation: ReturnType, vault: Vault = NO_VAULT
) -> StoredValue:
    """Write a job's result. Its work is done, so keep the JSON form of one that cannot arrive."""
    try:
        return _encode(value, "The result", limit, annotation, vault)
    except Refusal as refusal:
        if vault.keyring and any(True for _ in secrets_in(value)):  # Its JSON form may show one.
            raise PayloadError(one_line(f"The result {refusal.problem}.")) from None
        marks = json.dumps({"lost": one_line(refusal.problem)})
        return StoredValue(json_text(value, "The result", limit), marks)


def decode_value(
    stored: StoredValue, what: str, annotation: ReturnType | None, vault: Vault = NO_VAULT
) -> Any:
    """Read a value. With no `annotation`, because its code is elsewhere, a model is plain JSON."""
    marks: Marks = json.loads(stored.marks) if stored.marks else {}
    if "unstored" in marks:
        raise PayloadError(f"{what} could not be stored. {marks['unstored']}")
    if "lost" in marks:
        raise PayloadError(f"{what} {marks['lost']}.")
    if not marks or ("typed" in marks and annotation is None):
        is_encrypted = "encrypted" in marks
        return vault.read_as_json(stored.text, marks) if is_encrypted else json.loads(stored.text)
    codec = _codec_for(annotation()) if annotation and "typed" in marks else _untyped()
    if codec is None:
        raise PayloadError(f"{what} needs the return annotation that it was stored by.")
    if "encrypted" in marks:
        return vault.read(stored.text, marks, functools.partial(_read, codec, what))
    return _read(codec, what, stored.text, marks)


def _read(codec: Codec, what: str, text: str, marks: Marks) -> Any:
    try:
        text = _BEFORE + marks.get("json", text) + _AFTER
        return codec.decode(text, {"in": {"value": marks}})["value"]
    except UNREADABLE as error:
        raise PayloadError(one_line(f"{what} no longer fits its type: {_cause(error)}.")) from None


def encode_plain(values: Mapping[str, Any], what: str, limit: int) -> str:
    """Write a mapping whose reader knows nothing of marks, so holds plain JSON values only."""
    if not isinstance(values, Mapping) or not all(isinstance(key, str) for key in values):
        raise PayloadError(f"{what} must be a mapping with string keys.")
    if (text := plain_text(dict(values), limit, MAX_DEPTH + 1)) is not None:
        return text
    for name, value in values.items():
        if encode_value(value, f'{what}: "{name}"', limit, lambda: Any).marks:
            problem = f'{what}: "{name}" would not come back from JSON as the same value.'
            raise PayloadError(one_line(problem))
    return json_text(dict(values), what, limit)


def encode_undeclared(
    values: Mapping[str, Any], what: str, limit: int, vault: Vault = NO_VAULT
) -> StoredValue:
    """Write the payload of a job whose class is not at hand, to say which fields are secret.

    With keys, any field may be one, unless the caller has told them apart by their types.
    """
    if vault.keyring and any(True for _ in secrets_in(values)):
        return encode_value(dict(values), what, limit, lambda: Any, vault)
    text = encode_plain(values, what, limit)
    if not (vault.keyring and values):
        return StoredValue(text)
    stored = json.loads(text)
    hidden = [Hidden([name], content) for name, content in stored.items()]
    return StoredValue(shown(stored, hidden), json.dumps(vault.sealed(hidden, {})))


def _encode(
    value: Any, what: str, limit: int, annotation: ReturnType, vault: Vault = NO_VAULT
) -> StoredValue:
    if (text := plain_text(value, limit)) is not None:
        return StoredValue(text)
    try:
        text, marks, hidden = _written(_untyped(), value, what, limit, vault)
    except Refusal:
        if (codec := _codec_for(annotation())) is None:
            raise
        text, marks, hidden = _written(codec, value, what, limit, vault)
        marks = {**marks, "typed": True}
        may_differ = codec.shape.trial is Trial.COMPARISON and hidden is None
        if may_differ and (usual := json_text(value, what, limit)) != text:
            text, marks["json"] = usual, text
    if hidden is not None:
        marks = vault.sealed([Hidden(path[1:], content) for path, content in hidden], marks)
    return StoredValue(text, pydantic_core.to_json(marks).decode() if marks else None)


def _written(
    codec: Codec, value: Any, what: str, limit: int, vault: Vault
) -> tuple[str, Marks, list[Hidden] | None]:
    around = len(_BEFORE + _AFTER)
    try:
        text, marks, hidden = codec.encode({"value": value}, limit + around, None, vault)
    except TooLarge as error:
        raise TooLarge(error.size and error.size - around).error(what, limit) from None
    return text[len(_BEFORE) : -len(_AFTER)], marks.get("value", {}), hidden


@functools.cache
def _untyped() -> Codec:
    return Codec(adapter_for({"value": Any}))


def _codec_for(annotation: Any) -> Codec | None:
    if annotation is Any:
        return None
    # The text is part of the key, since `A | B` equals `B | A`, and they may be read differently.
    try:
        hash(key := (annotation, repr(annotation)))
    except TypeError:
        key = (None, repr(annotation))
    if key not in _codecs:
        if len(_codecs) >= _MOST_CODECS:
            _codecs.clear()
        try:
            _codecs[key] = Codec(adapter_for({"value": annotation}))
        except UNUSABLE:
            _codecs[key] = None
    return _codecs[key]


def _cause(error: Exception) -> str:
    if isinstance(error, Refusal):
        return f"it {error.problem}"
    if isinstance(error, pydantic_core.ValidationError):
        first = error.errors(include_input=False)[0]
        return ": ".join([*map(str, first["loc"][1:]), first["msg"]])
    return f'there is no field "{error.args[0].removeprefix("value.")}"'
