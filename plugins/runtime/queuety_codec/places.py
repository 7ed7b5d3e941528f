"""What an annotation allows at each place in a value, and which of that JSON keeps whole."""

import dataclasses
import math
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from types import NoneType
from typing import Any
from uuid import UUID

import pydantic
import pydantic_core

SECRET_TYPES: dict[str, type] = {
    "secret-str": pydantic.SecretStr,
    "secret-bytes": pydantic.SecretBytes,
    "secret": pydantic.Secret,
}
"""By the names that marks have for them."""
SECRETS = (pydantic.SecretStr, pydantic.SecretBytes, pydantic.Secret)


@dataclasses.dataclass(eq=False)
class Place:
    """The types that may stand at one place. Each is exact: a subclass is another type."""

    plain: set[type] = dataclasses.field(default_factory=set)
    """Those whose every value comes back as it was."""
    tests: dict[type, Callable[[Any], bool]] = dataclasses.field(default_factory=dict)
    """Those whose values do if they pass a test."""
    holders: dict[type, "Items | Entries | Record"] = dataclasses.field(default_factory=dict)
    """Those that hold other values."""
    is_untyped: bool = False
    """Whether a reader cannot know the type, so that a mark must name it."""
    takes_sequences: bool = False

    @property
    def kinds(self) -> set[type]:
        return {*self.plain, *self.tests, *self.holders}


@dataclasses.dataclass(eq=False)
class Items:
    """A list, set or tuple. One of a fixed length has a place for each index."""

    each: Place
    fixed: dict[int, Place] | None = None


@dataclasses.dataclass(eq=False)
class Entries:
    """A dict."""

    keys: Place
    values: Place


@dataclasses.dataclass(eq=False)
class Record:
    """A dataclass or a `TypedDict`."""

    places: dict[str, Place] = dataclasses.field(default_factory=dict)
    required: set[str] = dataclasses.field(default_factory=set)
    written: dict[str, str] = dataclasses.field(default_factory=dict)
    """Each field's key in JSON. It differs from the name only if the field has aliases."""
    read: dict[str, str] = dataclasses.field(default_factory=dict)
    """The field that each key is read into."""
    others: Place | None = None
    """The place of a model's extra keys. A class that the schema does not name has none."""
    takes_other_keys: bool = False
    """Whether its author provided for other keys, with `extra=` or a validator that sees them."""

    def field_of(self, key: str) -> str | None:
        """Return the field that has this name or alias."""
        if key in self.places:
            return key
        return self.read.get(key) or next((n for n, k in self.written.items() if k == key), None)


class Model(Record):
    """A pydantic model, which also knows which of its fields were set."""


def has_only_an_offset(moment: datetime | time) -> bool:
    """Whether a time is naive, or has a zone of which JSON's hours and minutes say everything."""
    if (zone := moment.tzinfo) is None or zone is UTC:
        return not moment.fold
    is_fixed = type(zone) is pydantic_core.TzInfo
    return is_fixed and not moment.fold and not (moment.utcoffset() or timedelta()).seconds % 60


JSON_LEAVES: set[type] = {str, int, bool, NoneType}
SMALL_BITS = 128
"""An integer of up to this size is not worth measuring."""

LEAF_TESTS: dict[type, Callable[[Any], bool]] = {
    float: math.isfinite,
    Decimal: Decimal.is_finite,
    datetime: has_only_an_offset,
    time: has_only_an_offset,
}

UNTYPED = Place(JSON_LEAVES, {float: math.isfinite}, is_untyped=True)
"""Where the annotation is `Any`, or there is none."""
UNTYPED_KEY = Place({str}, is_untyped=True)
UNTYPED.holders = {list: Items(UNTYPED), dict: Entries(UNTYPED_KEY, UNTYPED)}

OPEN = Place(JSON_LEAVES | {date, timedelta, UUID}, LEAF_TESTS)
"""Where the schema shows nothing, so that only reading the JSON back can tell what is lost."""
OPEN.holders = {list: Items(OPEN), dict: Entries(Place({str}), OPEN)}
