"""Finds what pydantic silently loses when it writes a value."""

import contextlib
import math
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from datetime import datetime, time
from typing import Any

import pydantic
import pydantic_core

from queuety_core.jobs.nested_values import Pairs, is_same, parts_of

_SECRETS = (pydantic.SecretStr, pydantic.SecretBytes, pydantic.Secret)
_PLAIN = {str, int, float, bool, type(None)}
_MASK = str(pydantic.SecretStr("any"))


def find_loss(value: Any, text: str) -> str | None:
    """Return what `text`, the JSON of a value with no annotation, has lost, and the remedy."""
    has_mask = _MASK in text
    for part in all_parts(value, with_computed=has_mask):
        # A model may have a serializer that writes a secret's real value, or may leave it out.
        if isinstance(part, _SECRETS) and _mask_of(part) and _mask_of(part) in text:
            return (
                f"holds a {type(part).__name__}, which would be stored as its mask. Keep an id "
                "instead, or call get_secret_value() to store it as readable text"
            )
        if has_mask and isinstance(part, Iterator):  # It is used up, so cannot be looked into.
            return "holds an iterator that may have given a secret. Make a list of it"
        if isinstance(part, dict) and _has_clashing_keys(part):
            return 'holds a mapping with two keys that are one in JSON, as 1 and "1" are'
        # As with a secret, a model may write it in a form of its own, or leave it out.
        if (loss := zone_loss(part)) and pydantic_core.to_json(part).decode() in text:
            return loss
    return None


def zone_loss(value: Any) -> str | None:
    """Return what is lost of a value's time zone, which is written as hours and minutes."""
    if not isinstance(value, datetime | time) or value.tzinfo is None:
        return None
    offset = value.utcoffset()
    if offset is None:
        return (
            "holds a time whose zone has no fixed offset, so the zone would be lost. "
            "Use a datetime, or give the zone's name separately"
        )
    if offset.total_seconds() % 60:
        return "holds a time whose UTC offset has seconds, which would be lost. Convert it to UTC"
    return None


def find_lost_state(stateful: Pairs) -> str | None:
    """Return what a part has lost though it came back equal, and the remedy."""
    for sent, back in stateful:
        if type(sent) is time and sent.tzinfo is not None and back.tzinfo is None:
            return zone_loss(sent)
        if type(sent) is deque and sent.maxlen not in (None, back.maxlen):
            return (
                "holds a deque whose maxlen would be lost. "
                "Push a list, and make the deque in the job"
            )
        if type(sent) is defaultdict and not _has_same_default(sent, back):
            return (
                "holds a defaultdict whose default_factory would be lost, so a missing key would "
                "give another value. Annotate it as a dict, and make the defaultdict in the job"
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


def with_non_finite_floats(value: Any, written: Any) -> Any:
    """Return a value's parsed JSON, with NaN and infinity where a model wrote null for them."""
    if written is None and isinstance(value, float) and not math.isfinite(value):
        return value
    if not isinstance(written, list | dict | None):
        return written
    if serializer := getattr(type(value), "__pydantic_serializer__", None):
        with contextlib.suppress(TypeError):  # A set of models has no such form.
            plain = serializer.to_python(value, by_alias=True, warnings=False)
            return with_non_finite_floats(plain, written)
    parts = parts_of(value)
    if written is None or parts is None or len(parts) != len(written):
        return written
    items = parts.values() if isinstance(parts, Mapping) else parts
    if isinstance(written, list):
        return [*map(with_non_finite_floats, items, written)]
    return dict(zip(written, map(with_non_finite_floats, items, written.values()), strict=True))


def _mask_of(secret: Any) -> str:
    """Return what is written in place of a secret. For an empty one that is empty, so no loss."""
    if isinstance(secret, pydantic.SecretBytes):
        return _MASK if secret.get_secret_value() else ""
    return str(secret)


def all_parts(value: Any, with_computed: bool = False) -> Iterator[Any]:
    """Yield a value and all that it holds, other than text and numbers."""
    waiting = [value]
    seen = {}  # A field that is not written may lead back to its owner.
    while waiting:
        part = waiting.pop()
        if type(part) in _PLAIN or id(part) in seen:
            continue
        seen[id(part)] = part
        yield part
        parts = parts_of(part) or ()
        waiting += [*parts, *parts.values()] if isinstance(parts, Mapping) else parts
        if with_computed and isinstance(part, pydantic.BaseModel):
            waiting += [getattr(part, name) for name in type(part).model_computed_fields]


def _has_clashing_keys(mapping: Mapping[Any, Any]) -> bool:
    if all(type(key) is str for key in mapping):
        return False
    keys = pydantic_core.to_jsonable_python(
        dict.fromkeys(mapping), bytes_mode="base64", inf_nan_mode="strings", serialize_unknown=True
    )
    return len(keys) < len(mapping)
