"""The filters on what a job's stored JSON holds: `payload`, `meta` and `text`.

Databases store that JSON as plain text, so the matching is done here. Parsing is slow, so each
filter also gives clues: pieces that the text of every match must contain.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from queuety_core import JobRow

_LARGEST_PLAIN_NUMBER = 1e15  # An equal float above this may be written with an exponent.
_SHORT_NUMBER = 1000
_NAME = r"\w[\w.-]{0,200}"
_FIELD = re.compile(rf'"?({_NAME})"? *[:=] *(.+?),?')
_MOST_PIECES = 3


class Clue(NamedTuple):
    """A column of every matching job contains one of these texts."""

    column: Literal["payload", "meta"]
    texts: tuple[str, ...]


@dataclass(frozen=True)
class Contents:
    """The wanted values, in their JSON form. A filter that is None or empty matches every job."""

    payload: Mapping[str, Any]
    meta: Mapping[str, Any]
    text: str | None
    words: str | None = None
    """As `text`, or else fields at any depth: `order=4711`, or `order: 4711, shop: "de"`."""

    @cached_property
    def clues(self) -> list[Clue]:
        """The one that probably rules out the most jobs comes first: a value before a key."""
        texts = [Clue("payload", _spellings(self.text, whole=False))] if self.text else []
        # Only letters and digits are sure to be stored as they were typed.
        pieces = re.findall(r"\w+", self.words or "")[-_MOST_PIECES:][::-1]
        typed = pieces if self._fields else filter(None, [self.words])
        return [
            *texts,
            *(Clue("payload", _spellings(piece, whole=False)) for piece in typed),
            *(Clue("payload", found) for found in _value_spellings(self.payload)),
            *(Clue("meta", found) for found in _value_spellings(self.meta)),
            *(Clue("payload", _spellings(key)) for key in self.payload),
            *(Clue("meta", _spellings(key)) for key in self.meta),
        ]

    @cached_property
    def _fields(self) -> list[tuple[str, str]]:
        parts = re.split(rf", *(?={_NAME} *[:=])", self.words or "")
        found = [(it[1], it[2]) for it in map(_FIELD.fullmatch, parts) if it]
        return found if len(found) == len(parts) else []

    def are_in(self, row: JobRow) -> bool:
        for column, texts in self.clues:
            if not any(map((getattr(row, column) or "").__contains__, texts)):
                return False
        if self.meta and not _includes(json.loads(row.meta or "{}"), self.meta):
            return False
        if self.payload and not _includes(json.loads(row.payload), self.payload):
            return False
        if self.text and not _contains(row.payload, self.text):
            return False
        if self._fields and all(_has_field(row.payload, *field) for field in self._fields):
            return True
        return not self.words or _contains(row.payload, self.words)


def _contains(payload: str, text: str) -> bool:
    # Numbers stay as they were written, so that they can be searched as text.
    parts = _parts(json.loads(payload, parse_int=str, parse_float=str))
    plain = (part for part in parts if not isinstance(part, dict | list))
    return any(text in (part if isinstance(part, str) else json.dumps(part)) for part in plain)


def _has_field(payload: str, name: str, typed: str) -> bool:
    """A text may be typed with its quotes or without."""
    holders = (part for part in _parts(json.loads(payload)) if isinstance(part, dict))
    values = (holder[name] for holder in holders if name in holder)
    return any(typed in (value, json.dumps(value, ensure_ascii=False)) for value in values)


def _spellings(text: str, *, whole: bool = True) -> tuple[str, ...]:
    """Return how JSON may write a string, or part of one: with non-ASCII escaped, and without."""
    plain = json.dumps(text, ensure_ascii=False).encode(errors="backslashreplace").decode()
    forms = dict.fromkeys([plain, json.dumps(text)])
    return tuple(form if whole else form[1:-1] for form in forms)


def _value_spellings(wanted: Mapping[str, Any]) -> Iterator[tuple[str, ...]]:
    for value in wanted.values():
        if isinstance(value, str):
            yield _spellings(value)
        elif isinstance(value, dict):
            yield from _value_spellings(value)
        elif type(value) in (int, float) and abs(value) < _LARGEST_PLAIN_NUMBER and value % 1 == 0:
            # A few digits are in most payloads. A longer number is quicker to find by one text.
            starts = (":", ": ") if 0 < abs(value) < _SHORT_NUMBER else ("",)
            yield tuple(f"{start}{int(value)}" for start in starts)


def _includes(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    return all(key in stored and _equal(stored[key], value) for key, value in wanted.items())


def _equal(one: Any, other: Any) -> bool:
    """Compare as JSON does: 1 equals 1.0, but not true."""
    if isinstance(one, dict) and isinstance(other, dict):
        return len(one) == len(other) and _includes(one, other)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_equal, one, other))
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def _parts(value: Any) -> Iterator[Any]:
    """Yield each key and each value, at any depth."""
    left = [value]
    while left:
        yield (item := left.pop())
        if isinstance(item, dict):
            left += [*item, *item.values()]
        elif isinstance(item, list):
            left += item
