"""A task's message as a job's payload, and back.

The payload has `args`, `kwargs`, `canvas`, `headers` and `properties`. A body that plain JSON
would not give back exactly, such as a pickle, is kept whole as `body` in place of the first three.
"""

import base64
import contextlib
import json
from datetime import UTC, datetime
from typing import Any

from kombu import compression, serialization
from kombu.utils import json as kombu_json
from pydantic_core import from_json, to_json

from queuety_celery.keys import TASK_ID, key
from queuety_core import NewJob, PayloadError, Queuety, as_integer, as_name

_JSON = "application/json"
_NO_CANVAS = dict.fromkeys(["callbacks", "errbacks", "chain", "chord"])
_USUAL_HEADERS: dict[str, Any] = {
    **dict.fromkeys(["shadow", "eta", "expires", "group", "group_index", "parent_id"]),
    "lang": "py",
    "retries": 0,
    "timelimit": [None, None],
    "replaced_task_nesting": 0,
    "stamped_headers": None,
    "stamps": {},
}
"""Left out of the payload where they have these values."""


def job_for(app: Queuety, queue: str, message: dict[str, Any]) -> NewJob:
    """Return the job for what kombu publishes. Its unique key finds it by the task's id."""
    headers, properties = message["headers"], message["properties"]
    name, task_id = as_name(headers["task"], "A task's name"), str(headers["id"])
    unusual = {k: v for k, v in headers.items() if _USUAL_HEADERS.get(k, ...) != v}
    for shown in unusual.keys() & {"argsrepr", "kwargsrepr"}:
        unusual[shown] = unusual[shown] and str(unusual[shown]).encode(errors="replace").decode()
    try:
        envelope = kombu_json.dumps({"headers": unusual, "properties": properties})
    except TypeError:  # Celery passes on any option that it does not know, and RabbitMQ drops it.
        known = {name: value for name, value in properties.items() if _is_json(value)}
        envelope = kombu_json.dumps({"headers": unusual, "properties": known})
    try:
        from_json(envelope, allow_inf_nan=False)
    except ValueError as error:
        raise PayloadError(f"The headers and options of {name} are not JSON: {error}.") from None
    payload = f"{_body_text(message)[:-1]},{envelope[1:]}"
    refuse_too_large(app, payload, f"The message of {name}")
    priority = as_integer(int(properties.get("priority") or 0), "priority", least=-(2**31) + 1)
    if app.settings.section("celery").priority == "low-first":
        priority = -priority
    meta = json.dumps({TASK_ID: task_id})
    job = NewJob(payload, name, as_name(queue, "queue"), priority, None, meta, key("id", task_id))
    if eta := headers.get("eta"):
        due = datetime.fromisoformat(eta)
        return job._replace(status="delayed", at=due.replace(tzinfo=due.tzinfo or UTC).timestamp())
    return job


def from_first_protocol(message: dict[str, Any], accept: Any) -> dict[str, Any]:
    """Return a task of `task_protocol = 1` in the second form, and any other message as it is."""
    headers, data, kind = dict(message["headers"]), message["body"], message["content-type"]
    if method := headers.pop("compression", None):
        data = compression.decompress(data, method)
    accept = serialization.prepare_accept_content(accept)
    old = serialization.loads(data, kind, message["content-encoding"], accept)
    if not (isinstance(old, dict) and {"task", "id"} <= old.keys()):
        return message
    canvas = {name: old.pop(name, None) for name in _NO_CANVAS}
    body = old.pop("args", ()), old.pop("kwargs", {}), canvas
    data = serialization.dumps(body, serialization.registry.type_to_name[kind])[2]
    return message | {"body": data, "headers": old | headers}


def refuse_too_large(app: Queuety, text: str, what: str) -> None:
    if (size := len(text.encode())) > (limit := app.settings.max_payload_bytes):
        raise PayloadError(f"{what} has {size:,} bytes, and max_payload_bytes is {limit:,}.")


def packed(data: str | bytes) -> dict[str, str]:
    """Return what a serializer wrote, in a form that JSON can hold."""
    return {"text": data} if isinstance(data, str) else {"base64": base64.b64encode(data).decode()}


def unpacked(stored: dict[str, Any]) -> Any:
    return stored["text"] if "text" in stored else base64.b64decode(stored["base64"])


class Message:
    """What Celery's `Request` needs of a message. `load` decodes the body."""

    _parsed: Any = None

    def __init__(self, job: Any, name: str, job_id: int, queue: str) -> None:
        """A job that was pushed by name has only arguments, so the rest is made up."""
        headers, properties = job.headers, job.properties
        if b"__type__" in (text := to_json([headers, properties])):
            headers, properties = kombu_json.loads(text)
        fresh = {"timelimit": [None, None], "stamps": {}, "task": name, "id": f"job-{job_id}"}
        self.headers = _USUAL_HEADERS | fresh | headers
        self.properties = properties
        self.delivery_info = properties.get("delivery_info", {"exchange": "", "routing_key": queue})
        self.payload: Any = (), {}, {}
        if stored := job.body:
            self.content_type, self.content_encoding = stored["type"], stored["encoding"]
            self.body = unpacked(stored)
        else:
            self.content_type, self.content_encoding = _JSON, "utf-8"
            self._parsed = [job.args, job.kwargs, _NO_CANVAS | job.canvas]
            self.body = to_json(self._parsed)

    def load(self, accept: set[str]) -> None:
        """Raise `ContentDisallowed`, having read nothing, unless the type is accepted."""
        body = self.body
        is_kombus = serialization.registry._decoders.get(_JSON) is kombu_json.loads
        if self._parsed and is_kombus and _JSON in accept and b"__type__" not in body:
            self.payload = self._parsed  # kombu would only parse it again, and slowly.
            return
        if method := self.headers.get("compression"):
            body = compression.decompress(body, method)
        self.payload = serialization.loads(body, self.content_type, self.content_encoding, accept)


def _body_text(message: dict[str, Any]) -> str:
    body, kind = message["body"], message["content-type"]
    if kind == _JSON and not message["headers"].get("compression"):
        with contextlib.suppress(ValueError, TypeError, AttributeError, RecursionError):
            args, kwargs, canvas = _exact_json(body if isinstance(body, str) else body.decode())
            canvas = {name: value for name, value in canvas.items() if value is not None}
            text = to_json({"args": args, "kwargs": kwargs, "canvas": canvas})
            from_json(text, allow_inf_nan=False)  # A worker's parser has a limit on depth.
            return text.decode()
    whole = {"type": kind, "encoding": message["content-encoding"], **packed(body)}
    return json.dumps({"body": whole})


def _is_json(value: object) -> bool:
    try:
        return bool(kombu_json.dumps(value))
    except TypeError:
        return False


def _exact_float(text: str) -> float:
    if repr(value := float(text)) != text:
        raise ValueError(text)
    return value


_exact_json = json.JSONDecoder(parse_float=_exact_float).decode
