"""The filters on what a job's stored JSON holds: `payload`, `meta` and `text`.

Databases store that JSON as plain text, so the matching is done here. Parsing is slow, so each
filter also gives clues: pieces that the text of every match must contain.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from queuety_core import JobRow

_LARGEST_PLAIN_NUMBER = 1e15  # An equal float above this may be written with an exponent.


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

    @cached_property
    def clues(self) -> list[Clue]:
        """The one that probably rules out the most jobs comes first: a value before a key."""
        texts = [Clue("payload", _spellings(self.text, whole=False))] if self.text else []
        return [
            *texts,
            *(Clue("payload", found) for found in _value_spellings(self.payload)),
            *(Clue("meta", found) for found in _value_spellings(self.meta)),
            *(Clue("payload", _spellings(key)) for key in self.payload),
            *(Clue("meta", _spellings(key)) for key in self.meta),
        ]

    def are_in(self, row: JobRow) -> bool:
        for column, texts in self.clues:
            if not any(map((getattr(row, column) or "").__contains__, texts)):
                return False
        if self.meta and not _includes(json.loads(row.meta or "{}"), self.meta):
            return False
        if self.payload and not _includes(json.loads(row.payload), self.payload):
            return False
        # Numbers stay as they were written, so that they can be searched as text.
        return not self.text or any(
            self.text in word
            for word in _words(json.loads(row.payload, parse_int=str, parse_float=str))
        )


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
            yield (str(int(value)),)


def _includes(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    return all(key in stored and _equal(stored[key], value) for key, value in wanted.items())


def _equal(one: Any, other: Any) -> bool:
    """Compare as JSON does: 1 equals 1.0, but not true."""
    if isinstance(one, dict) and isinstance(other, dict):
        return len(one) == len(other) and _includes(one, other)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_equal, one, other))
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def _words(value: Any) -> Iterator[str]:
    """Yield each key and each plain value, at any depth."""
    left = [value]
    while left:
        item = left.pop()
        if isinstance(item, dict):
            left += [*item, *item.values()]
        elif isinstance(item, list):
            left += item
        else:
            yield item if isinstance(item, str) else json.dumps(item)
