"""What people see of a task's message. It needs neither Celery nor the message's serializer."""

from collections.abc import Iterator, Mapping
from typing import Any

from queuety_celery.keys import ENDING_JOB, TASK_ID

_LONGEST_REPR = 1000
"""Celery cuts a repr a little after this many characters, and below its third level."""


def shown_payload(
    name: str, payload: Mapping[str, Any], meta: Mapping[str, Any]
) -> dict[str, Any] | None:
    if name == ENDING_JOB and _is_message(message := payload.get("message")):
        return {**payload, "message": _shown(message)}
    return _shown(payload) if TASK_ID in meta and _is_message(payload) else None


def _is_message(payload: Any) -> bool:
    return isinstance(payload, Mapping) and isinstance(payload.get("headers"), Mapping)


def _shown(message: Any) -> dict[str, Any]:
    """An encoded body is left out, since no secret in it could be masked."""
    headers = message["headers"]
    shown = {part: _part(message, part, headers.get(f"{part}repr")) for part in ("args", "kwargs")}
    canvas = {"canvas": message["canvas"]} if message.get("canvas") else {}
    return {**shown, "id": headers.get("id"), **canvas}


def _part(message: Mapping[str, Any], part: str, text: Any) -> Any:
    """A sender may give a repr of its own to hide values, and then that is shown."""
    if part not in message:
        return text
    if (
        not isinstance(text, str)
        or len(text) >= _LONGEST_REPR
        or "{...}" in text
        or "[...]" in text
    ):
        return message[part]
    return message[part] if all(each in text for each in _leaves(message[part])) else text


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield str(value)
