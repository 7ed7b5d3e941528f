"""Records how a field was given, in the white space of a payload's JSON.

A model knows which of its fields were set, and a decorator sees which arguments were positional.
The payload has no key to say so in: version 0.1.0 refuses keys that it does not know, and people
read the payload as plain data. So a mark is white space before a colon, which every JSON parser
skips. In `{"name":"Bo","email"<tab>:null}`, the field `email` was not set.
"""

import enum
import os
from collections.abc import Mapping
from typing import Any

import pydantic_core


class Mark(enum.Enum):
    """How a field was given. The values are stored, so they may never change."""

    UNSET = "\t"
    POSITIONAL = "\t\t"


class MarkedFields(dict[str, Any]):
    """A JSON object, or a job's values, with the marks of those fields that have one."""

    def __init__(self, fields: Mapping[str, Any], marks: Mapping[str, Mark]) -> None:
        super().__init__(fields)
        self.marks = dict(marks)


# Parsers and writers drop white space, so while they work a mark is a suffix of its key.
# The suffix is random, so that no key of the user's can be taken for it.
_SEPARATOR = os.urandom(8).hex()


def marks_of(fields: Mapping[str, Any]) -> Mapping[str, Mark]:
    return fields.marks if isinstance(fields, MarkedFields) else {}


def read_marked(text: str) -> Any:
    """Parse JSON, making each object a `MarkedFields`."""
    for mark in Mark:
        text = text.replace(f'"{mark.value}:', f'{_SEPARATOR}{mark.name}":')
    return _without_suffixes(pydantic_core.from_json(text))


def write_marked(tree: Any) -> str:
    """Write what `read_marked` returned, with the marks that it has now."""
    text = pydantic_core.to_json(_with_suffixes(tree)).decode()
    for mark in Mark:
        text = text.replace(f'{_SEPARATOR}{mark.name}":', f'"{mark.value}:')
    return text


def _without_suffixes(tree: Any) -> Any:
    if type(tree) is list:
        return [_without_suffixes(item) for item in tree]
    if type(tree) is not dict:
        return tree
    fields = MarkedFields({}, {})
    for suffixed, item in tree.items():
        key, _, mark = suffixed.partition(_SEPARATOR)
        fields[key] = _without_suffixes(item)
        if mark:
            fields.marks[key] = Mark[mark]
    return fields


def _with_suffixes(tree: Any) -> Any:
    if type(tree) is list:
        return [_with_suffixes(item) for item in tree]
    if type(tree) is not MarkedFields:
        return tree
    suffixes = {key: _SEPARATOR + mark.name for key, mark in tree.marks.items()}
    return {key + suffixes.get(key, ""): _with_suffixes(item) for key, item in tree.items()}
