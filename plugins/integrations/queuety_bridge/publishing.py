"""What the publishing jobs share: retries, message ids, and a pause for a silent broker."""

import contextlib
import hashlib
import json
import re
import time
import uuid
from collections.abc import Iterator
from typing import Any

from pydantic import Secret, SecretBytes, SecretStr
from pydantic_core import to_jsonable_python

from queuety_core import Defer, Fail, JobOptions, current

PUBLISHING: JobOptions = {"max_attempts": 300, "backoff": [1, 2, 5, 15, 30, 60, 120, 300]}
"""A publishing job outlasts about a day without its broker."""

_MESSAGE_IDS = uuid.UUID("6f1d0c58-3b0e-4a57-9c43-51e7a2d8b6f4")
_PAUSED = "bridge:paused:"
_SLOW_SECONDS = 2
_PAUSE_SECONDS = 60
_NOT_IN_XML = re.compile(r"[\ud800-\udfff\ufffe\uffff]")
"""SQS refuses these."""


def own_message_id() -> str:
    """Return an id that each attempt of this job shares, and no job of another database has.

    One in the payload would not do, since a schedule pushes the same payload again and again.
    """
    run = current()
    return str(uuid.uuid5(_MESSAGE_IDS, f"{run.id} {run.app.get(run.id).created_at.isoformat()}"))


def as_body(value: Any) -> str:
    """Write text as it is, since its escapes would take up to three times the broker's room."""
    try:
        plain = to_jsonable_python(_revealed(value), bytes_mode="base64")
        text = json.dumps(plain, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
    except ValueError as error:
        raise Fail(f"The body cannot be sent as JSON: {error}") from None
    return _NOT_IN_XML.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _revealed(value: Any) -> Any:
    """A secret is for the message's reader, and pydantic would send asterisks in its place."""
    if isinstance(value, Secret | SecretStr | SecretBytes):
        return _revealed(value.get_secret_value())
    if isinstance(value, dict):
        return {key: _revealed(item) for key, item in value.items()}
    return [*map(_revealed, value)] if isinstance(value, list | tuple | set | frozenset) else value


@contextlib.contextmanager
def pausing_after_timeout(broker: str) -> Iterator[None]:
    """Wrap a send. After one that was slow to fail, defer the others to that broker for a while.

    Otherwise a backlog of messages for a silent broker would fill every runner with timeouts.
    """
    run, key = current(), _PAUSED + hashlib.sha256(broker.encode()).hexdigest()[:32]
    if (until := run.read(key)) is not None:
        raise Defer(max(until - run.now, 0), f"{broker} did not answer another job in time.")
    began = time.monotonic()
    try:
        yield
    except Fail:
        raise  # The broker answered, and only this message is at fault.
    except Exception:
        if time.monotonic() - began > _SLOW_SECONDS:
            run.transact(lambda tx: tx.set(key, tx.now + _PAUSE_SECONDS, expires_in=_PAUSE_SECONDS))
        raise
