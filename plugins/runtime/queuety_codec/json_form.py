"""Writes a value for readers that want plain JSON, such as a page. Its types are not kept."""

import contextlib
import json
import math
from collections.abc import Iterator, Mapping
from datetime import datetime, time
from typing import Any

import pydantic
import pydantic_core

from queuety_codec.codec import REPLACEMENT, UNWRITABLE
from queuety_codec.comparing import all_parts, parts_of
from queuety_codec.marks import json_key
from queuety_codec.places import OPEN, SECRETS
from queuety_codec.refusals import Refusal, TooLarge, secret_refused
from queuety_codec.stand_ins import writable_for
from queuety_codec.survey import MAX_DEPTH, NotPlain, Survey, room_after
from queuety_core import PayloadError, StoredValue, one_line

_MASK = str(pydantic.SecretStr("any"))


def plain_text(value: Any, limit: int, depth: int = MAX_DEPTH) -> str | None:
    """Return the text of a value that is plain JSON within the limits, and None for any other."""
    try:
        room_after([value], limit, depth)
        text = (data := pydantic_core.to_json(value)).decode()
    except (NotPlain, *UNWRITABLE):
        return None
    return text if len(data) <= limit and REPLACEMENT not in text else None


def cell_text(value: Any, limit: int) -> str:
    """Write what a plugin keeps in a cell."""
    return value.as_cell if isinstance(value, StoredValue) else json_text(value, "The value", limit)


def json_text(value: Any, what: str, limit: int) -> str:
    """Write any value in its JSON form, unless that would hide a loss."""
    if (text := plain_text(value, limit)) is not None:
        return text
    if isinstance(value, Iterator):  # Writing one would use it up, and may never end.
        raise PayloadError(f"{what} is a {type(value).__name__}. Make a list of it.")
    try:
        return _checked_text(value, limit)
    except TooLarge as error:
        raise error.error(what, limit) from None
    except Refusal as refusal:
        raise PayloadError(one_line(f"{what} {refusal.problem}.")) from None
    except UNWRITABLE as error:
        raise PayloadError(one_line(f"{what} cannot be written as JSON: {error}")) from None


def _checked_text(value: Any, limit: int) -> str:
    survey = Survey(limit)
    try:
        survey.of_whole(value, OPEN)
    except Refusal:  # A serializer may leave out what is too deep, so go by what is written.
        survey.is_doubtful = True
    text = _written(value, limit)
    if not survey.is_doubtful and _MASK not in text:
        return text
    Survey(limit).of_whole(written := json.loads(text), OPEN)
    for part in all_parts(value, with_computed=_MASK in text):
        if loss := _loss_of(part, text):
            raise Refusal(loss)
    return _written(_with_non_finite_floats(value, written), limit) if "null" in text else text


def _written(value: Any, limit: int) -> str:
    data = pydantic_core.to_json(
        value, inf_nan_mode="strings", bytes_mode="base64", fallback=writable_for
    )
    if len(data) > limit:
        raise TooLarge(len(data))
    return data.decode()


def _loss_of(part: Any, text: str) -> str | None:
    """A model may write a secret or a time in a form of its own, so look for each in the text."""
    if isinstance(part, SECRETS) and _mask_of(part) and _mask_of(part) in text:
        return secret_refused(part)
    if isinstance(part, Iterator) and _MASK in text:  # It is used up, so cannot be looked into.
        return "holds an iterator that may have given a secret. Make a list of it"
    if isinstance(part, dict) and len({*map(json_key, part)}) < len(part):
        return 'holds a mapping with two keys that are one in JSON, as 1 and "1" are'
    if isinstance(part, datetime | time) and part.tzinfo:
        offset = part.utcoffset()
        if (offset is None or offset.total_seconds() % 60) and f'"{json_key(part)}"' in text:
            return "holds a time whose UTC offset would be lost. Convert it to UTC"
    return None


def _mask_of(secret: Any) -> str:
    """Return what is written in place of a secret. For an empty one that is empty, so no loss."""
    if isinstance(secret, pydantic.SecretBytes):
        return _MASK if secret.get_secret_value() else ""
    return str(secret)


def _with_non_finite_floats(value: Any, written: Any) -> Any:
    """Return a value's parsed JSON, with NaN and infinity where a model wrote null for them."""
    if written is None and isinstance(value, float) and not math.isfinite(value):
        return value
    if not isinstance(written, list | dict | None):
        return written
    if serializer := getattr(type(value), "__pydantic_serializer__", None):
        with contextlib.suppress(TypeError):  # A set of models has no such form.
            plain = serializer.to_python(value, by_alias=True, warnings=False)
            return _with_non_finite_floats(plain, written)
    parts = parts_of(value)
    if written is None or parts is None or len(parts) != len(written):
        return written
    items = parts.values() if isinstance(parts, Mapping) else parts
    if isinstance(written, list):
        return [*map(_with_non_finite_floats, items, written)]
    return dict(zip(written, map(_with_non_finite_floats, items, written.values()), strict=True))
