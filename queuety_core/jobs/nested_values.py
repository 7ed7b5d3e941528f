"""Walks nested values: how deep one is, whether two are the same, and a form to hash."""

import dataclasses
from collections import defaultdict, deque
from collections.abc import Mapping
from datetime import datetime, time
from itertools import repeat
from typing import Any

import pydantic
import pydantic_core

MAX_DEPTH = 100
SIMPLE = (str, int, bool)
_HAS_UNCOMPARED_STATE = frozenset({time, deque, defaultdict})

Pairs = list[tuple[Any, Any]]
"""Parts of a value, each as it was sent and as it came back."""


def may_be_too_deep(text: str) -> bool:
    """Tell from a value's JSON whether `is_too_deep`, which is far slower, must be asked."""
    return text.count("[") + text.count("{") > MAX_DEPTH


def is_too_deep(value: Any, levels: int = MAX_DEPTH) -> bool:
    parts = parts_of(value)
    if parts is None:
        return False
    items = parts.values() if isinstance(parts, Mapping) else parts
    return levels == 0 or any(is_too_deep(item, levels - 1) for item in items)


def is_same(sent: Any, back: Any, stateful: Pairs | None = None) -> bool:
    """Whether two values are equal and of the same types, all the way down.

    Adds to `stateful` the parts that can differ though they are equal, as deques do in `maxlen`.
    """
    if type(sent) is not type(back):
        # Type checkers accept an int wherever a float is wanted, so a push does too.
        return type(sent) is int and type(back) is float and sent == back
    if type(sent) is datetime:
        # Not `==`, which is false between two zones for any time in an hour that the clocks repeat.
        same_clock = sent.replace(tzinfo=None) == back.replace(tzinfo=None)
        return bool(same_clock and sent.utcoffset() == back.utcoffset())
    if type(sent) in _HAS_UNCOMPARED_STATE and stateful is not None:
        stateful.append((sent, back))
    ours = parts_of(sent)
    if ours is None:
        return bool(sent == back or (sent != sent and back != back))
    # An extra named like a field would hide that field among the parts.
    if isinstance(sent, pydantic.BaseModel) and not is_same(sent.model_extra, back.model_extra):
        return False
    theirs = parts_of(back)
    if len(ours) != len(theirs):
        return False
    if not isinstance(ours, Mapping | set | frozenset):
        return all(map(is_same, ours, theirs, repeat(stateful)))
    unmatched = {key: key for key in theirs}
    for key in ours:
        # Some keys that are the same are not equal: NaN, and a time in a repeated hour.
        for other in [unmatched[key]] if key in unmatched else unmatched:
            if is_same(key, other, stateful):
                break
        else:
            return False
        del unmatched[other]
        if isinstance(ours, Mapping) and not is_same(ours[key], theirs[other], stateful):
            return False
    return True


def first_changed(
    sent: Mapping[str, Any], back: Mapping[str, Any], stateful: Pairs | None = None
) -> str | None:
    """Return the name of the first field that is missing from `back`, or not the same there."""
    for name, value in sent.items():
        if name not in back or not is_same(value, back[name], stateful):
            return name
    return None


def canonical(value: Any) -> Any:
    """Return plain JSON that does not depend on the order of dicts and sets."""
    if type(value) in SIMPLE:
        return value
    if type(value) is float and value.is_integer():
        return int(value)  # A float field may be given 1 or 1.0.
    parts = parts_of(value)
    if parts is None:
        return pydantic_core.to_jsonable_python(value, bytes_mode="base64", serialize_unknown=True)
    if isinstance(parts, (dict, Mapping)):
        pairs = [[canonical(key), canonical(item)] for key, item in parts.items()]
        return {"pairs": sorted(pairs, key=repr)}
    items = [canonical(item) for item in parts]
    return sorted(items, key=repr) if isinstance(parts, set | frozenset) else items


def parts_of(value: Any) -> Any:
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
