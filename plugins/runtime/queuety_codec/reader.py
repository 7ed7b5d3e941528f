"""Reads JSON into its types, and refuses a key that no field takes any more.

pydantic skips unknown keys, so a job whose nested field was renamed would run with its default.
"""

import contextlib
import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Set
from typing import Any, NamedTuple

import pydantic
import pydantic_core

from queuety_codec.marks import Marks, Restorer, json_form_of
from queuety_codec.places import SECRETS, Record
from queuety_codec.refusals import Refusal, UnknownKey
from queuety_codec.shapes import Shape

_BY_NAME = {"by_alias": False, "by_name": True}


class Beside(NamedTuple):
    """A record, a dict or a set, beside its JSON."""

    value: Any
    stored: Any
    path: str
    keys: Mapping[str, str] = {}
    """For a record, the key in `stored` of each field that is there."""
    in_order: list[Any] | None = None
    """For a set, its items in the order of `stored`."""


class Reader:
    """Reads by alias, as pydantic does. If that fails or skips a key, it reads by name."""

    def __init__(self, shape: Shape, validator: Any) -> None:
        self._shape = shape
        self._validator = validator
        self._load: Callable[..., dict[str, Any]] = (
            self._load_free_json if shape.is_free_json else validator.validate_json
        )
        self._restorer = Restorer(shape.records, {})
        self._has_records = bool(shape.records or shape.typed_dicts[1:])
        self._checks_dicts = any(not each.takes_other_keys for each in shape.typed_dicts[1:])
        # pydantic does not call a field's own name unknown, even where it reads only the alias.
        records = [*shape.records.values(), *shape.typed_dicts]
        self._unread_names = {f'"{name}"' for it in records for name in it.written.keys() - it.read}

    def read(self, text: str | bytes, marks: Marks) -> dict[str, Any]:
        values, by_name = self._checked(text) if self._has_records else (self._load(text), False)
        if "in" not in marks:
            return values
        restorer = self._restorer
        if self._shape.has_sets:
            parts = self.walk(values, pydantic_core.from_json(text), by_name)
            sets = {id(part.value): part.in_order for part in parts if part.in_order}
            restorer = Restorer(self._shape.records, sets)
        for name in marks["in"].keys() & values.keys():
            try:
                values[name] = restorer.restored(values[name], marks["in"][name])
            except Exception as error:  # Such as an unknown zone.
                raise Refusal.of_reading(error, name) from None
        return values

    def accepts(self, text: str | bytes) -> bool:
        try:
            self._load(text)
        except pydantic.ValidationError:
            return False
        return True

    def field_that_raises(self, text: str | bytes) -> str:
        """Return the field whose reading raises an error that is not pydantic's own."""
        name = ""
        with contextlib.suppress(Exception):
            for name, item in pydantic_core.from_json(text).items():
                self.accepts(pydantic_core.to_json({name: item}).decode())
        return name

    def walk(self, value: Any, stored: Any, by_name: bool, path: str = "") -> Iterator[Beside]:
        """Yield each part of a value with its JSON, which uses no aliases if it is `by_name`."""
        parts: list[tuple[Any, Any]] = []
        if isinstance(value, pydantic.RootModel):
            yield from self.walk(value.root, stored, by_name, path)
        elif isinstance(value, SECRETS):
            yield from self.walk(value.get_secret_value(), stored, by_name, path)
        elif type(stored) is list:
            if isinstance(value, Set) and 0 < len(value) <= len(stored):
                items = _in_stored_order(value, stored, by_name)
                yield Beside(value, stored, path, in_order=items)
                value = items
            if isinstance(value, list | tuple | deque) and len(value) == len(stored):
                parts = [*enumerate(value)]
        elif type(stored) is dict and (record := self._shape.records.get(type(value))):
            keys = _keys_in(stored, record, by_name)
            parts = [(key, getattr(value, name, None)) for name, key in keys.items()]
            yield Beside(value, stored, path, keys)
        elif type(stored) is dict and isinstance(value, Mapping):
            # A key that is not text, such as a date, is found by its position.
            pairs = zip(value.items(), stored, strict=False)
            parts = [(k if type(k) is str and k in stored else at, v) for (k, v), at in pairs]
            yield Beside(value, stored, path)
        for key, item in parts:
            if type(stored[key]) in (list, dict):
                yield from self.walk(item, stored[key], by_name, f"{path}{key}.")

    def _load_free_json(self, text: str | bytes) -> Any:
        """`validate_json` would parse it, and then build it a second time."""
        try:
            parsed = pydantic_core.from_json(text, cache_strings="keys")
        except ValueError:
            return self._validator.validate_json(text)  # For its error.
        return self._validator.validate_python(parsed)

    def _checked(self, text: str | bytes) -> tuple[dict[str, Any], bool]:
        """Return the values, and whether they were read by name."""
        if not (self._shape.keeps_other_keys or (self._unread_names and self._names_unread(text))):
            try:
                return self._load(text, extra="forbid"), False
            except pydantic.ValidationError:
                pass  # A record may have provided for the key.
        try:
            values = self._load(text)
        except pydantic.ValidationError:
            if (named := self._read_by_name(text)) is None:
                raise
            return named, True
        unread = dict(self._unread(values, text, by_name=False))
        if unread and (named := self._read_by_name(text)) is not None:
            return named, True
        for path, names_a_field in unread.items():
            if not names_a_field:
                raise UnknownKey(path)
        return values, False

    def _names_unread(self, text: str | bytes) -> bool:
        return any(
            map((text if isinstance(text, str) else text.decode()).__contains__, self._unread_names)
        )

    def _read_by_name(self, text: str | bytes) -> dict[str, Any] | None:
        with contextlib.suppress(pydantic.ValidationError):
            values = self._load(text, **_BY_NAME)
            if not any(self._unread(values, text, by_name=True)):
                return values
        return None

    def _unread(self, values: Any, text: str | bytes, by_name: bool) -> Iterator[tuple[str, bool]]:
        """Yield the path of each key that reached no field, and whether it names one."""
        for part in self.walk(values, pydantic_core.from_json(text), by_name):
            if record := self._shape.records.get(type(part.value)):
                for key in part.stored.keys() - (record.places if by_name else record.read):
                    if (is_known := bool(record.field_of(key))) or not record.takes_other_keys:
                        yield part.path + key, is_known
            elif self._checks_dicts and len(part.value) < len(part.stored):
                yield from ((part.path + key, False) for key in part.stored.keys() - part.value)


def _keys_in(stored: Mapping[str, Any], record: Record, by_name: bool) -> dict[str, str]:
    if by_name:
        return {name: name for name in record.places if name in stored}
    written = {name: key for name, key in record.written.items() if key in stored}
    return {name: key for key, name in record.read.items() if key in stored} | written


def _in_stored_order(items: Set[Any], stored: list[Any], by_name: bool) -> list[Any]:
    """Match a set's items with their JSON, by the keys that both have. More keys go first."""

    def keys_of(entry: Any) -> tuple[str, ...]:
        return tuple(entry) if type(entry) is dict else ()

    def at(entry: Any, keys: Set[str]) -> bytes:
        shared = [entry.get(key) for key in sorted(keys)] if type(entry) is dict else entry
        return pydantic_core.to_json(shared)

    left = {id(item): (item, json_form_of(item, not by_name)) for item in items}
    known = {key for _, written in left.values() for key in keys_of(written)}
    found: dict[int, Any] = {}
    for keys in sorted({*map(keys_of, stored)}, key=len, reverse=True):
        alike = defaultdict(list)
        for identity, (_, written) in left.items():
            alike[at(written, known.intersection(keys))].append(identity)
        for index, entry in enumerate(stored):
            if keys_of(entry) == keys and (same := alike[at(entry, known.intersection(keys))]):
                found[index] = left.pop(same.pop())[0]
    # An item matches nothing if one of its keys was not read, and then several may have become one.
    others = itertools.chain((item for item, _ in left.values()), itertools.cycle(items))
    return [found[n] if n in found else next(others) for n in range(len(stored))]
