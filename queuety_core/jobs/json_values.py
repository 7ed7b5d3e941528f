"""Turns results, meta and other values without annotations into JSON, within the limits."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pydantic_core

from queuety_core.base.arguments import one_line
from queuety_core.base.errors import PayloadError
from queuety_core.jobs.lossy_values import find_loss, with_non_finite_floats
from queuety_core.jobs.nested_values import (
    MAX_DEPTH,
    canonical,
    is_same,
    is_too_deep,
    may_be_too_deep,
)
from queuety_core.jobs.subclass_values import builtin_for

UNWRITABLE = (pydantic_core.PydanticSerializationError, ValueError, RecursionError)

_dumps = json.JSONEncoder(check_circular=False).encode


def encode_value(value: Any, what: str, limit: int) -> str:
    """Write a value that has no annotation. Dates, models and the like take their JSON form."""
    if isinstance(value, Iterator):  # Writing one would use it up, and may never end.
        raise PayloadError(f"{what} is a {type(value).__name__}. Make a list of it.")
    text, written = _write(value, what, limit, lambda: {what: value})
    if type(written) is type(value) and written == value:
        return text  # Plain JSON, which loses nothing.
    if loss := find_loss(value, text):
        raise PayloadError(one_line(f"{what} {loss}."))
    if "null" in text and (restored := with_non_finite_floats(value, written)) != written:
        text = _plain_json(restored)
        check_size(text, what, limit)
    return text


def encode_exact(values: Mapping[str, Any], what: str, limit: int) -> str:
    """Write a mapping that must come back unchanged, so holds plain JSON values only."""
    if not isinstance(values, Mapping) or not all(isinstance(key, str) for key in values):
        raise PayloadError(f"{what} must be a mapping with string keys.")
    text, read = _write(
        dict(values), what, limit, lambda: {f'{what}: "{k}"': v for k, v in values.items()}
    )
    for name, back in read.items():
        if not is_same(values[name], back):
            raise PayloadError(
                one_line(f'{what}: "{name}" would not come back from JSON as the same value.')
            )
    return text


def _write(
    value: Any, what: str, limit: int, parts: Callable[[], dict[str, Any]]
) -> tuple[str, Any]:
    """Return the JSON and what it reads as. `parts` labels what an error may blame."""
    try:
        text = _plain_json(value)
        check_size(text, what, limit)
        for label, part in parts().items() if may_be_too_deep(text) else ():
            _check_depth(part, label)
        return text, json.loads(text)
    except PayloadError:
        raise
    except UNWRITABLE as error:
        cause = error
    for label, part in parts().items():
        _check_depth(part, label)
        try:
            json.loads(_plain_json(part))
        except UNWRITABLE:
            what = label
            break
    raise PayloadError(one_line(f"{what} cannot be written as JSON: {cause}"))


def _check_depth(value: Any, what: str) -> None:
    if is_too_deep(value):
        raise PayloadError(one_line(f"{what} is nested deeper than {MAX_DEPTH} levels."))


def _plain_json(value: Any) -> str:
    return pydantic_core.to_json(
        value, inf_nan_mode="strings", bytes_mode="base64", fallback=_known_type_for
    ).decode()


def _known_type_for(value: Any) -> Any:
    if type(builtin := builtin_for(value)) is type(value):
        raise ValueError(f"Unable to serialize unknown type: {type(value)}")
    return builtin


def check_size(text: str, what: str, limit: int) -> None:
    # A character takes at most four bytes, so most texts need not be encoded to be measured.
    if len(text) * 4 > limit and (size := len(text.encode())) > limit:
        raise PayloadError(f"{what} is {size:,} bytes of JSON; max_payload_bytes is {limit:,}.")


def fingerprint(name: str, values: Any) -> str:
    """Return a key that is the same for equal payloads, whatever the order of dicts and sets."""
    return hashlib.sha256(_dumps([name, canonical(values)]).encode()).hexdigest()
