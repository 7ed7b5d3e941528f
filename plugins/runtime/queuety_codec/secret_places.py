"""Finds where the secrets of a value stand in its JSON, and writes what each of them holds.

pydantic writes a mask for a secret, or whatever a model's own serializer makes of it.
"""

import base64
import dataclasses
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pydantic
import pydantic_core

from queuety_codec.places import JSON_LEAVES, SECRETS, Record
from queuety_codec.refusals import Refusal
from queuety_codec.secret_values import secrets_in
from queuety_codec.stand_ins import writable_for
from queuety_masking import ENCRYPTED

Path = Sequence[str | int]


class Hidden(NamedTuple):
    """The JSON that a secret holds, and the keys and indexes that lead to it."""

    path: Path
    content: Any


def filled(stored: Any, hidden: Sequence[Hidden]) -> Any:
    """Put each content in its place in parsed JSON, which is changed."""
    holder = [stored]
    for path, content in hidden:
        within: Any = holder
        *steps, last = 0, *path
        for step in steps:
            within = within[step]
        within[last] = content
    return holder[0]


def shown(stored: Any, hidden: Sequence[Hidden]) -> str:
    """Return the JSON that anyone may see."""
    covered = filled(stored, [Hidden(path, ENCRYPTED) for path, _ in hidden])
    return pydantic_core.to_json(covered).decode()


class SecretPlaces:
    """One search, in JSON that was written with aliases, or else `by_name`."""

    def __init__(self, records: Mapping[type, Record], by_name: bool) -> None:
        self._records = records
        self._by_name = by_name

    def in_fields(self, values: Mapping[str, Any], stored: Mapping[str, Any]) -> list[Hidden]:
        hidden: list[Hidden] = []
        for name, value in values.items():
            try:
                hidden += self._find(value, stored.get(name), [name], None)
            except Refusal as refusal:
                raise Refusal(refusal.problem, name) from None
        return hidden

    def _find(self, value: Any, stored: Any, path: Path, owner: Any) -> Iterator[Hidden]:
        """`owner` is the nearest model, whose config says how bytes are read."""
        if type(value) in JSON_LEAVES:
            return
        if isinstance(value, SECRETS):
            yield Hidden(path, self._content(value.get_secret_value(), owner))
            return
        if isinstance(value, pydantic.BaseModel) or hasattr(value, "__pydantic_config__"):
            owner = value
        if isinstance(value, pydantic.RootModel):
            yield from self._find(value.root, stored, path, owner)
        elif (parts := self._parts(value, stored)) is not None:
            for key, part in parts:
                yield from self._find(part, stored[key], [*path, key], owner)
        elif any(True for _ in secrets_in(value)):
            raise _out_of_sight()

    def _parts(self, value: Any, stored: Any) -> list[tuple[Any, Any]] | None:
        """Return each part under its key in the JSON, or None if the two do not match."""
        if isinstance(value, list | tuple | set | frozenset | deque):
            fits = type(stored) is list and len(stored) == len(value)
            return [*enumerate(value)] if fits else None
        if isinstance(value, Mapping) and any(isinstance(key, SECRETS) for key in value):
            raise Refusal("holds a mapping with a secret for a key. Use a list of pairs")
        if type(stored) is not dict:
            return None
        if isinstance(value, Mapping):
            if len(value) != len(stored):
                return None
            # A key that is not text, or has an alias, is found by its position.
            pairs = zip(value.items(), stored, strict=True)
            return [(k if type(k) is str and k in stored else at, v) for (k, v), at in pairs]
        return self._fields(value, stored)

    def _fields(self, value: Any, stored: Mapping[str, Any]) -> list[tuple[Any, Any]] | None:
        if isinstance(value, pydantic.BaseModel):
            declared = {name: getattr(value, name, None) for name in type(value).model_fields}
            fields = {**(value.model_extra or {}), **declared}
        elif dataclasses.is_dataclass(value):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        else:
            return None
        aliases = {} if self._by_name else self._records.get(type(value), Record()).written
        keyed = {aliases.get(name, name): part for name, part in fields.items()}
        # A serializer that renames fields may have written a secret under another key.
        unwritten = [part for key, part in keyed.items() if key not in stored]
        if stored.keys() - keyed.keys() and any(True for _ in secrets_in(unwritten)):
            raise _out_of_sight()
        return [(key, part) for key, part in keyed.items() if key in stored]

    def _content(self, content: Any, owner: Any) -> Any:
        if isinstance(content, bytes):
            return _text_for(content, owner)
        if isinstance(content, str) and content == ENCRYPTED:
            raise Refusal(f'holds "{ENCRYPTED}", which only stands for a secret. Give the secret')
        data = pydantic_core.to_json(
            content,
            by_alias=not self._by_name,
            round_trip=True,
            bytes_mode="base64",
            inf_nan_mode="strings",
            fallback=writable_for,
        )
        stored = pydantic_core.from_json(data)
        return filled(stored, [*self._find(content, stored, [], owner)])


def _text_for(data: bytes, owner: Any) -> str:
    config = getattr(owner, "model_config", None) or getattr(owner, "__pydantic_config__", {})
    form = "base64" if owner is None else config.get("val_json_bytes", "utf8")
    if form != "utf8":
        return data.hex() if form == "hex" else base64.urlsafe_b64encode(data).decode()
    try:
        return data.decode()
    except UnicodeDecodeError:
        if getattr(owner, "__pydantic_private__", None):  # They may be made from the stand-in.
            problem = f"holds secret bytes that are not UTF-8, in a {type(owner).__name__}"
            raise Refusal(f'{problem}. Give that model val_json_bytes="base64"') from None
        return "?" * len(data)  # It passes a check of the length, and a mark has the real bytes.


def _out_of_sight() -> Refusal:
    return Refusal(
        "holds a secret that a serializer moves to another place, where it could not be "
        "encrypted. Leave it a field of its own"
    )
