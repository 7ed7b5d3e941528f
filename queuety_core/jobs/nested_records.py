"""Compares the models and dataclasses in a payload with the JSON objects that stand for them.

pydantic forgets which fields were set when it writes a model, and skips unknown keys when it reads
one. Both would change what a job does, so both are found here.
"""

import dataclasses
import functools
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pydantic
import pydantic_core

from queuety_core.jobs.field_marks import Mark, MarkedFields
from queuety_core.jobs.nested_values import is_same
from queuety_core.jobs.record_layouts import Layout, Layouts


@dataclasses.dataclass(frozen=True)
class UnreadKey:
    """A stored key whose value reached no field."""

    path: str
    names_a_field: bool
    """Whether it is a field's name or alias, only not one that the field was read by."""


@dataclasses.dataclass(frozen=True)
class _Record:
    """A model, dataclass or dict, beside its JSON object."""

    value: Any
    stored: MarkedFields
    path: str
    keys: dict[str, str]
    """The key in `stored` of each field that is there."""
    layout: Layout | None = None


class NestedRecords:
    """The records in one payload. `by_name` says that its JSON uses no aliases."""

    def __init__(
        self, layouts: Layouts, values: Mapping[str, Any], stored: MarkedFields, by_name: bool
    ) -> None:
        self._layouts = layouts
        self._by_name = by_name
        self._records = [*self._find_in_mapping(values, stored, "")]

    def mark_unset(self, omit_defaults: bool) -> bool:
        """Mark in the JSON each field that was not set. Return whether there was one."""
        found = False
        for record in self._models():
            for name, key in record.keys.items():
                if name in record.value.model_fields_set:
                    continue
                found = True
                default = type(record.value).model_fields[name].default
                if omit_defaults and is_same(getattr(record.value, name), default):
                    record.stored.pop(key, None)
                else:
                    record.stored.marks[key] = Mark.UNSET
        return found

    def restore_unset(self) -> None:
        """Tell each model which of its fields the JSON marks as not set."""
        for record in self._models():
            for name, key in record.keys.items():
                if record.stored.marks.get(key) is Mark.UNSET:
                    record.value.model_fields_set.discard(name)

    def unread_keys(self) -> Iterator[UnreadKey]:
        for record in self._records:
            if record.layout:
                yield from self._unread_by(record.layout, record)
            elif self._layouts.has_typed_dicts and len(record.value) < len(record.stored):
                for key in record.stored:
                    if key not in record.value:
                        yield UnreadKey(record.path + key, names_a_field=False)

    def _unread_by(self, layout: Layout, record: _Record) -> Iterator[UnreadKey]:
        read = {key for f in layout.fields for key in ((f.name,) if self._by_name else f.read)}
        for key in record.stored:
            if key not in read:
                known = any(key in (f.name, f.written, *f.read) for f in layout.fields)
                if known or not layout.takes_other_keys:
                    yield UnreadKey(record.path + key, known)

    def _models(self) -> list[_Record]:
        return [item for item in self._records if isinstance(item.value, pydantic.BaseModel)]

    def _find(self, value: Any, stored: Any, path: str) -> Iterator[_Record]:
        if not isinstance(stored, list | MarkedFields):
            return
        if isinstance(value, pydantic.RootModel):
            yield from self._find(value.root, stored, path)
        elif isinstance(stored, list):
            for index, item in self._indexed(value, stored):
                yield from self._find(item, stored[index], f"{path}{index}.")
        elif layout := self._layouts.by_class.get(type(value)):
            keys = self._keys_in(stored, layout)
            yield _Record(value, stored, path, keys, layout)
            for name, key in keys.items():
                yield from self._find(getattr(value, name, None), stored[key], f"{path}{key}.")
        elif isinstance(value, Mapping):
            yield _Record(value, stored, path, {})
            yield from self._find_in_mapping(value, stored, path)

    def _find_in_mapping(
        self, value: Mapping[Any, Any], stored: MarkedFields, path: str
    ) -> Iterator[_Record]:
        # A key that is not text, such as a date, is found by its position.
        for (key, item), at_position in zip(value.items(), stored, strict=False):
            found = key if type(key) is str and key in stored else at_position
            yield from self._find(item, stored[found], f"{path}{found}.")

    def _keys_in(self, stored: MarkedFields, layout: Layout) -> dict[str, str]:
        keys = {}
        for field in layout.fields:
            for key in (field.name,) if self._by_name else (field.written, *field.read):
                if key in stored:
                    keys[field.name] = key
                    break
        return keys

    def _indexed(self, value: Any, stored: list[Any]) -> Iterator[tuple[int, Any]]:
        """Yield each item of a collection with its index in the JSON array."""
        if isinstance(value, list | tuple | deque) and len(value) == len(stored):
            yield from enumerate(value)
        elif isinstance(value, set | frozenset) and any(isinstance(s, list | dict) for s in stored):
            yield from _found_by_json(value, stored, by_alias=not self._by_name)


def _found_by_json(
    items: Iterable[Any], stored: list[Any], by_alias: bool
) -> Iterator[tuple[int, Any]]:
    """Yield each item of a set, which has no order, with the index of the JSON that it matches.

    An object may lack fields, or have some that its class has since lost, so only the keys that
    both have are compared. Objects with more keys are tried first.
    """
    indexes_by_keys: dict[tuple[str, ...], list[int]] = {}
    for index, entry in enumerate(stored):
        indexes_by_keys.setdefault(_keys_of(entry), []).append(index)

    @functools.cache
    def unmatched(keys: tuple[str, ...], shared: tuple[str, ...]) -> dict[bytes, list[int]]:
        found: dict[bytes, list[int]] = {}
        for index in indexes_by_keys[keys]:
            found.setdefault(_json_at(stored[index], shared), []).append(index)
        return found

    left_over, strays = dict.fromkeys(range(len(stored))), []
    for item in items:
        written = pydantic_core.to_jsonable_python(
            item, by_alias=by_alias, round_trip=True, bytes_mode="base64", serialize_unknown=True
        )
        for keys in sorted(indexes_by_keys, key=len, reverse=True):
            shared = tuple(key for key in keys if key in _keys_of(written))
            if indexes := unmatched(keys, shared).get(_json_at(written, shared)):
                left_over.pop(index := indexes.pop(), None)
                yield index, item
                break
        else:
            strays.append(item)
    # An item matches nothing if one of its keys was not read. Any object that is left over shows
    # that key, but its marks may be another item's.
    if len({type(item) for item in strays}) == 1:
        for index, item in zip(left_over, strays, strict=False):
            if len(strays) > 1 and isinstance(stored[index], MarkedFields):
                stored[index].marks.clear()
            yield index, item


def _keys_of(entry: Any) -> tuple[str, ...]:
    return tuple(entry) if isinstance(entry, dict) else ()


def _json_at(entry: Any, keys: tuple[str, ...]) -> bytes:
    return pydantic_core.to_json([entry[key] for key in keys] if isinstance(entry, dict) else entry)
