"""Values that arrive as the type that they stand in for, as a rendered template does for `str`."""

import enum
from collections.abc import Callable, Mapping, Sequence, Set
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from queuety_codec.places import OPEN, Place

# Each calls the base type's own method, because a subclass may override `__str__` and the like.
_BASES: dict[type, Callable[[Any], Any]] = {
    bool: bool,
    str: str.__str__,
    int: int.__int__,
    float: float.__float__,
    bytes: bytes.__bytes__,
    Decimal: Decimal,
    UUID: lambda value: UUID(int=value.int),
    datetime: lambda value: datetime.combine(datetime.date(value), datetime.timetz(value)),
    date: lambda value: date(value.year, value.month, value.day),
    timedelta: timedelta.__pos__,
}
_CONTAINERS: dict[type, type] = {dict: Mapping, set: Set, frozenset: Set, list: list, tuple: tuple}


def builtin_for(value: Any) -> Any:
    """Return the built-in value that a numpy scalar or lazy text stands for, or else the value."""
    kind = type(value)
    if kind.__module__ == "numpy":
        # Not numpy's dates and durations, whose `item()` may be a bare count of nanoseconds.
        is_scalar = getattr(value, "shape", None) == () and hasattr(value, "dtype")
        item = value.item() if is_scalar and value.dtype.kind in "biufSU" else value
        return item if type(item) in _BASES else value  # No built-in type holds a `longdouble`.
    if not isinstance(value, str) and hasattr(kind, "casefold"):
        return str(value)  # It has the methods of text, as Django's lazy translations do.
    return value


def writable_for(value: Any) -> Any:
    """Give pydantic something to write in place of a type that it does not know."""
    if (builtin := builtin_for(value)) is not value:
        return builtin
    if isinstance(value, Mapping):
        return dict(value)
    raise ValueError(f"Unable to serialize unknown type: {type(value)}")


def stood_for(value: Any, place: Place) -> Any:
    """Return the value as one of the place's types, if it stands in for one, or else as it is."""
    if (builtin := builtin_for(value)) is not value:
        return builtin
    is_unnamed = place.is_untyped or place is OPEN
    # A bool is an int, and a datetime a date, but taking one for the other is a mistake.
    base = next((kind for kind in type(value).__mro__ if kind in _BASES), None)
    if base is not None:
        is_taken = not isinstance(value, enum.Enum) if is_unnamed else base in place.kinds
        if base is type(value) or not is_taken:
            return value
        plain = _BASES[base](value)
        return plain if value == plain else value  # pandas' nanoseconds would not fit.
    if is_unnamed or type(value) in place.holders:
        return value
    for kind in place.holders.keys() & _CONTAINERS.keys():
        takes = Sequence if kind is list and place.takes_sequences else _CONTAINERS[kind]
        if isinstance(value, takes):
            return kind(value)
    return value
