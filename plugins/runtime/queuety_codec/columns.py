"""Measures a list of flat models by the column, which takes no Python step for each model."""

import operator
from collections.abc import Collection
from types import NoneType
from typing import Any

from pydantic import RootModel

from queuety_codec.places import SMALL_BITS, Model, Place

FEWEST_ROWS = 6
"""Fewer are walked sooner one by one."""

_FIELDS = operator.attrgetter("__dict__")
_GIVEN = operator.attrgetter("__pydantic_fields_set__")
_EXTRA = operator.attrgetter("__pydantic_extra__")


def size_of_rows(models: Collection[Any], place: Place) -> int | None:
    """Return the length of their strings, or None unless they need no marks and leave no doubt."""
    kind, *others = {*map(type, models)}
    record = place.holders.get(kind)
    if others or type(record) is not Model or issubclass(kind, RootModel):
        return None
    rows, names = [*map(_FIELDS, models)], frozenset(record.places)
    if not all(map(names.issubset, map(_GIVEN, models))) or any(map(_EXTRA, models)):
        return None
    if sum(map(len, rows)) != len(rows) * len(names):
        return None
    size = 0
    for name, field in record.places.items():
        try:
            found = _size_of_column([*map(operator.itemgetter(name), rows)], field)
        except KeyError:
            return None
        if found is None:
            return None
        size += found + len(rows)
    return size


def _size_of_column(values: list[Any], place: Place) -> int | None:
    kinds = {*map(type, values)}
    if len(kinds) > 1 and NoneType in kinds and NoneType in place.plain:
        kinds.remove(NoneType)
        values = [value for value in values if value is not None]
    kind, *others = kinds
    if others:
        return None
    if kind not in place.plain:
        return 0 if kind in place.tests and all(map(place.tests[kind], values)) else None
    if kind is int and max(map(int.bit_length, values)) > SMALL_BITS:
        return None
    return sum(map(len, values)) if kind is str else 0
