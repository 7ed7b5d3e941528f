"""A broker's message, the job that it stands for, and storing that job only once."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from queuety_core import ForeignPayload, NewJob, PayloadError, PushOptions, Queuety, Transaction

_SEEN = "bridge:seen:"
"""With a message's digest, the cell that says that it has made its job."""


@dataclass(frozen=True)
class Message:
    """One delivery of a message."""

    id: str | None
    body: bytes
    receipt: Any
    """What the broker wants back in the acknowledgement."""
    sequence: str | None = None
    """The key of the messages among which it must keep its order."""


class _Number(float):
    """A float to every field but a `Decimal`, which pydantic makes from its text."""

    _text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number._text = text
        return number

    def __str__(self) -> str:
        return self._text

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self._text,)


def seen_key(source: str, message_id: str, body: bytes) -> str:
    """The body counts too, so a publisher that reuses an id for another message loses nothing."""
    digest = hashlib.sha256(json.dumps([source, message_id]).encode() + body)
    return _SEEN + digest.hexdigest()[:32]


def job_for(
    app: Queuety, name: str, body: bytes, meta: Mapping[str, Any], sequence: str | None
) -> NewJob:
    """Return the job whose payload is the body, or raise `PayloadError`."""
    if len(body) > (limit := app.settings.max_payload_bytes):
        raise PayloadError(f"The message has {len(body):,} bytes. max_payload_bytes is {limit:,}.")
    try:
        payload = json.loads(body.decode(), parse_float=_Number, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise PayloadError(f"The message is not JSON: {error}") from None
    if not isinstance(payload, dict):
        raise PayloadError("The message is JSON, but a payload must be a JSON object.")
    options: PushOptions = {"meta": meta}
    if sequence:
        options["sequence"] = sequence
        if "unique" in app.plugins.loaded:
            options["unique"] = False  # Merged into an earlier job, it would lose its place.
    return app.prepare(name, ForeignPayload(payload), **options)


def insert_unseen(tx: Transaction, jobs: Mapping[str, NewJob], remember: float) -> None:
    """Store each job whose key has no cell yet, together with that cell.

    A unique key would not do: it is freed when its job ends, and a redelivery may come later.
    """
    seen = tx.get_many(jobs)
    if unseen := {key: job for key, job in jobs.items() if key not in seen}:
        for key, job_id in zip(unseen, tx.insert([*unseen.values()]), strict=True):
            tx.set(key, job_id, expires_in=remember)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"JSON has no {name}")
