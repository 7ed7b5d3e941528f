"""Walks nested values: how deep one is, whether two are the same, and a form to hash."""

import dataclasses
from collections import deque
from collections.abc import Mapping
from typing import Any

import pydantic
import pydantic_core

MAX_DEPTH = 100
SIMPLE = (str, int, bool)


def may_be_too_deep(text: str) -> bool:
    """Tell from a value's JSON whether `is_too_deep`, which is far slower, must be asked."""
    return text.count("[") + text.count("{") > MAX_DEPTH


def is_too_deep(value: Any, levels: int = MAX_DEPTH) -> bool:
    parts = _parts(value)
    if parts is None:
        return False
    items = parts.values() if isinstance(parts, Mapping) else parts
    return levels == 0 or any(is_too_deep(item, levels - 1) for item in items)


def is_same(sent: Any, back: Any) -> bool:
    """Whether two values are equal and of the same types, all the way down."""
    if type(sent) is not type(back):
        # Type checkers accept an int wherever a float is wanted, so a push does too.
        return type(sent) is int and type(back) is float and sent == back
    ours = _parts(sent)
    if ours is None:
        return bool(sent == back or (sent != sent and back != back))
    theirs = _parts(back)
    if len(ours) != len(theirs):
        return False
    if not isinstance(ours, Mapping | set | frozenset):
        return all(map(is_same, ours, theirs))
    keys = {key: key for key in theirs}
    if not all(key in keys and is_same(key, keys[key]) for key in ours):
        return False
    return not isinstance(ours, Mapping) or all(is_same(ours[key], theirs[key]) for key in ours)


def canonical(value: Any) -> Any:
    """Return plain JSON that does not depend on the order of dicts and sets."""
    if type(value) is float and value.is_integer():
        return int(value)  # A float field may be given 1 or 1.0.
    parts = _parts(value)
    if parts is None:
        return pydantic_core.to_jsonable_python(value, bytes_mode="base64", serialize_unknown=True)
    if isinstance(parts, Mapping):
        pairs = [[canonical(key), canonical(item)] for key, item in parts.items()]
        return {"pairs": sorted(pairs, key=repr)}
    items = [canonical(item) for item in parts]
    return sorted(items, key=repr) if isinstance(parts, set | frozenset) else items


def _parts(value: Any) -> Any:
    """Return what a container, dataclass or model holds, or None for any other value."""
    if value is None or type(value) in SIMPLE:
        return None
    if isinstance(value, (dict, list, tuple, set, frozenset, deque, Mapping)):
        return value
    if isinstance(value, pydantic.BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None
