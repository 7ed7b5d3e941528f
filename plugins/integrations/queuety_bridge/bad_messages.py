"""Makes the row of a `BadMessage`, which keeps a message from which no job could be made."""

import base64
import json
import sys
from collections.abc import Mapping
from typing import Any

from pydantic import SecretStr

from queuety_bridge.messages import Message
from queuety_core import NewJob, Queuety

BAD_MESSAGE = "queuety_bridge.BadMessage"
_BEGINNING_BYTES = 1000


def bad_message(app: Queuety, job: str, message: Message, meta: Mapping[str, Any]) -> NewJob:
    """Build the row directly, since `prepare` would refuse a body that is too large."""
    try:
        text, is_base64 = message.body.decode(), False
    except UnicodeDecodeError:
        text, is_base64 = base64.b64encode(message.body).decode(), True
    fields = {"job": job, "body": text, "is_base64": is_base64}
    if message.sequence:
        fields["sequence"] = message.sequence
    return _row(app, fields, meta)


def cut_message(app: Queuety, job: str, body: bytes, meta: Mapping[str, Any], why: str) -> NewJob:
    """Build the row that tells of a message which the database cannot hold."""
    beginning = body[:_BEGINNING_BYTES].decode(errors="replace")
    lost = f"The message has {len(body):,} bytes, and only its beginning is kept here. {why:.1000}"
    return _row(app, {"job": job, "body": beginning, "why_cut": lost}, meta)


def _row(app: Queuety, fields: dict[str, Any], meta: Mapping[str, Any]) -> NewJob:
    """With keys the body is encrypted whole, since nothing tells which parts are secret."""
    payload, marks = json.dumps(fields, ensure_ascii=False), None
    if "encryption" in app.plugins.loaded and app.settings.section("encryption").keys:
        fields = fields | {"body": SecretStr(fields["body"])}
        payload, marks = app.codec.encode_undeclared(fields, "The message", sys.maxsize)
    queue = app.settings.worker.queues[0]
    return NewJob(payload, BAD_MESSAGE, queue, meta=json.dumps(meta), payload_marks=marks)
