"""pydantic's secrets: their types, and the texts that would give one away."""

import base64
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from queuety_codec.comparing import parts_of
from queuety_codec.marks import json_form_of
from queuety_codec.places import SECRETS
from queuety_core import PayloadError
from queuety_masking import masked


def secrets_in(value: Any) -> Iterator[Any]:
    """Yield the outermost secrets of a value."""
    return (part for part in _leaves(value, opens_secrets=False) if isinstance(part, SECRETS))


def texts_of(values: Iterable[Any]) -> Iterator[str]:
    """Yield each way in which a part of these is likely to be written."""
    for leaf in _leaves([*values], opens_secrets=True):
        if isinstance(leaf, bytes):
            yield from (leaf.decode(errors="replace"), repr(leaf)[2:-1], leaf.hex())
            yield from (it(leaf).decode() for it in (base64.b64encode, base64.urlsafe_b64encode))
        elif isinstance(leaf, str):
            yield leaf
        elif not isinstance(leaf, bool | None):
            yield from (str(leaf), repr(leaf), str(json_form_of(leaf)))


def without_secrets(error: PayloadError, values: Iterable[Any]) -> PayloadError:
    """Return the error with these masked, since a validator's message may quote its input."""
    texts = [*texts_of(values)]
    fields = {name: masked(problem, texts) for name, problem in error.fields.items()}
    return PayloadError(masked(str(error), texts), fields)


def _leaves(value: Any, opens_secrets: bool) -> Iterator[Any]:
    waiting, seen = [value], {}  # A field that is not written may lead back to its owner.
    while waiting:
        if id(part := waiting.pop()) in seen:
            continue
        seen[id(part)] = part
        if opens_secrets and isinstance(part, SECRETS):
            waiting.append(part.get_secret_value())
        elif (parts := parts_of(part)) is None:
            yield part
        else:
            waiting += parts.values() if isinstance(parts, Mapping) else parts
