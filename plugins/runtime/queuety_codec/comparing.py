"""Compares values part by part, and gives them a form to hash."""

import dataclasses
import hashlib
import json
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Set
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

import pydantic

from queuety_codec.marks import Marks, json_form_of
from queuety_codec.places import SECRETS
from queuety_codec.stand_ins import builtin_for

_SIMPLE = {str, int, bool, type(None)}
_WHOLE = {*_SIMPLE, float, bytes, date, UUID}
"""Two equal values of one of these types are the same."""


def difference(sent: Any, back: Any, stand_ins: Mapping[int, Any]) -> str | None:
    """Say how a value has changed in itself or in type, at any depth, and give the remedy."""
    if sent is back:
        return None
    if type(sent) is not type(back):
        sent = stand_ins.get(id(sent), sent)
    if (kind := type(sent)) is not type(back):
        # The class of a job's id equals `int`.
        is_number = kind == int and type(back) in (int, float)  # noqa: E721
        return None if is_number and sent == back else _changed(sent)
    if kind in (datetime, time):
        return _time_difference(sent, back)
    if kind is Decimal or (ours := parts_of(sent)) is None:
        if kind not in _WHOLE and isinstance(sent, SECRETS):
            return difference(sent.get_secret_value(), back.get_secret_value(), stand_ins)
        return None if _are_equal(sent, back) else _changed(sent)
    if len(ours) != len(theirs := parts_of(back)):
        return unstorable_key(sent) or _changed(sent)
    for one, other in _pairs(ours, theirs, stand_ins):
        if not (type(one) in _WHOLE and type(one) is type(other) and one == other) and (
            found := difference(one, other, stand_ins)
        ):
            return unstorable_key(sent) or found
    return _lost_state(sent, back)


def is_same(one: Any, other: Any) -> bool:
    return difference(one, other, {}) is None


def fingerprint(name: str, values: Any, marks: Marks | None = None) -> str:
    """Return a key that is the same for equal payloads, whatever the order of dicts and sets."""
    if marks and "encrypted" in marks:  # No two boxes are equal, and the values have digests.
        marks = {key: part for key, part in marks.items() if key != "encrypted"}
    whole = [name, _canonical(values), *[marks] * bool(marks)]
    text = json.dumps(whole, check_circular=False, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def fingerprint_of_secrets(value: Any) -> str:
    """Return a text that is the same for equal values. It quotes secrets, so is not stored."""
    return json.dumps(_canonical(value, opens_secrets=True))


def parts_of(value: Any) -> Any:
    """Return what a container, dataclass or model holds, or None for any other value."""
    if type(value) in _SIMPLE:
        return None
    if isinstance(value, (dict, list, tuple, set, frozenset, deque, Mapping)):
        return value
    if isinstance(value, pydantic.BaseModel):
        fields = type(value).__pydantic_fields__
        if not value.__pydantic_extra__ and value.__dict__.keys() == fields.keys():
            return value.__dict__
        return {name: item for name, item in vars(value).items() if name in fields} | {
            (key,) if key in fields else key: item  # An extra key may be named like a field.
            for key, item in (value.model_extra or {}).items()
        }
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def all_parts(value: Any, with_computed: bool = False) -> Iterator[Any]:
    """Yield a value and all that it holds, other than text and whole numbers."""
    waiting = [value]
    seen = {}  # A field that is not written may lead back to its owner.
    while waiting:
        part = waiting.pop()
        if type(part) in _SIMPLE or id(part) in seen:
            continue
        seen[id(part)] = part
        yield part
        parts = parts_of(part) or ()
        waiting += [*parts, *parts.values()] if isinstance(parts, Mapping) else parts
        if with_computed and isinstance(part, pydantic.BaseModel):
            waiting += [getattr(part, name) for name in type(part).model_computed_fields]


def _are_equal(one: Any, other: Any) -> bool:
    try:
        return bool(one == other or (one != one and other != other))
    except Exception:  # An array and a signalling NaN do not say.
        return False


def _pairs(ours: Any, theirs: Any, stand_ins: Mapping[int, Any]) -> Iterator[tuple[Any, Any]]:
    if type(ours) is dict and (keys := [*ours]) == [*theirs]:
        return zip([*keys, *ours.values()], [*theirs, *theirs.values()], strict=True)
    if isinstance(ours, Mapping | Set):
        return _matched(ours, theirs, stand_ins)
    return zip(ours, theirs, strict=True)


def _matched(ours: Any, theirs: Any, stand_ins: Mapping[int, Any]) -> Iterator[tuple[Any, Any]]:
    """Pair the keys of two sets or mappings, and the values under them."""
    unmatched = {key: key for key in theirs}
    for key in ours:
        # Some keys that are the same are not equal, such as NaN.
        alike = (other for other in unmatched if not difference(key, other, stand_ins))
        other = unmatched[key] if key in unmatched else next(alike, next(iter(unmatched)))
        del unmatched[other]
        yield key, other
        if isinstance(ours, Mapping):
            yield ours[key], theirs[other]


def _changed(value: Any) -> str:
    return (
        f"holds a value of type {type(value).__name__} that would not come back "
        "from JSON as the same value and type. Annotate it exactly, or convert the value"
    )


def unstorable_key(value: Any) -> str | None:
    for key in value if isinstance(value, Mapping) else ():
        if key is None or parts_of(key) is not None:
            return (
                f"holds a mapping with a {'None' if key is None else type(key).__name__} key, "
                "but JSON's keys are text. Use a list of (key, value) pairs"
            )
    return None


def _time_difference(sent: Any, back: Any) -> str | None:
    # pytz's zones have a name, but each of its times keeps to one offset.
    has_rules = sent.tzinfo and sent.tzinfo.utcoffset(None) is None
    if has_rules and type(sent.tzinfo) is not type(back.tzinfo):
        is_kept = hasattr(sent.tzinfo, "localize") or (
            (key := getattr(sent.tzinfo, "key", None)) and key == getattr(back.tzinfo, "key", None)
        )
        if not is_kept:
            return "holds a time whose zone would be lost. Give it a zoneinfo.ZoneInfo, or UTC"
    if sent.replace(tzinfo=None) != back.replace(tzinfo=None):
        return _changed(sent)
    if sent.utcoffset() != back.utcoffset():
        return "holds a time whose UTC offset has seconds, which would be lost. Convert it to UTC"
    return None


def _lost_state(sent: Any, back: Any) -> str | None:
    if isinstance(sent, pydantic.BaseModel):
        for name in sent.__pydantic_fields_set__ - back.__pydantic_fields_set__:
            if not getattr(type(sent).__pydantic_fields__.get(name), "exclude", False):
                return f'holds a {type(sent).__name__} whose field "{name}" would not be read back'
    if type(sent) is deque and sent.maxlen not in (None, back.maxlen):
        return "holds a deque whose maxlen would be lost. Use a list, and make the deque from it"
    if type(sent) is defaultdict and not _has_same_default(sent, back):
        return (
            "holds a defaultdict whose default_factory would be lost, so a missing key would "
            "give another value. Annotate it as a dict, and make the defaultdict from it"
        )
    return None


def _has_same_default(sent: defaultdict[Any, Any], back: defaultdict[Any, Any]) -> bool:
    """Functions cannot be compared, and `lambda: 0` is as good as `int`, so both are called."""
    ours, theirs = sent.default_factory, back.default_factory
    if ours is None or ours is theirs:
        return True
    if theirs is None:
        return False
    try:
        made = [(ours(), theirs()) for _ in range(2)]  # Twice, since a counter also starts at 0.
        return all(one == other or is_same(one, other) for one, other in made)
    except Exception:
        return False  # The factory is there to raise, which the other would not do.


def _canonical(value: Any, opens_secrets: bool = False) -> Any:
    if type(value) in _SIMPLE:
        return value
    if type(value) is float:
        return int(value) if value.is_integer() else value  # A float field may be given 1.
    inner = _opened if opens_secrets else _canonical
    if (parts := parts_of(value)) is None:
        if opens_secrets and isinstance(value, SECRETS):
            return inner(value.get_secret_value())
        value = builtin_for(value)
        return _canonical(value) if type(value) is float else json_form_of(value)
    if type(parts) is list or not isinstance(parts, (dict, Mapping)):
        items = [*map(inner, parts)]
        return sorted(items, key=repr) if isinstance(parts, (set, frozenset)) else items
    if {*map(type, parts)} == {str}:  # The keys alone give the same order, far more quickly.
        return {"pairs": [[key, inner(parts[key])] for key in sorted(parts, key=repr)]}
    pairs = [[inner(key), inner(item)] for key, item in parts.items()]
    return {"pairs": sorted(pairs, key=repr)}


def _opened(value: Any) -> Any:
    return _canonical(value, opens_secrets=True)
