"""Makes the row of a `BadMessage`, which keeps a message from which no job could be made."""

import base64
import json
from collections.abc import Mapping
from typing import Any

from queuety_bridge.messages import Message
from queuety_core import NewJob

BAD_MESSAGE = "queuety_bridge.BadMessage"
_BEGINNING_BYTES = 1000


def bad_message(job: str, message: Message, queue: str, meta: Mapping[str, Any]) -> NewJob:
    """Build the row directly, since `prepare` would refuse a body that is too large."""
    try:
        text, is_base64 = message.body.decode(), False
    except UnicodeDecodeError:
        text, is_base64 = base64.b64encode(message.body).decode(), True
    fields = {"job": job, "body": text, "is_base64": is_base64}
    if message.sequence:
        fields["sequence"] = message.sequence
    payload = json.dumps(fields, ensure_ascii=False)
    return NewJob(payload, BAD_MESSAGE, queue, meta=json.dumps(meta))


def cut_message(job: str, body: bytes, queue: str, meta: Mapping[str, Any], why: str) -> NewJob:
    """Build the row that tells of a message which the database cannot hold."""
    beginning = body[:_BEGINNING_BYTES].decode(errors="replace")
    lost = f"The message has {len(body):,} bytes, and only its beginning is kept here. {why:.1000}"
    payload = json.dumps({"job": job, "body": beginning, "why_cut": lost})
    return NewJob(payload, BAD_MESSAGE, queue, meta=json.dumps(meta))
