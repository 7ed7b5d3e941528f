"""A chord's parts, and the job that gives them to its callback."""

import contextlib
import json
import logging
import math
from collections.abc import Iterator
from typing import Any

from celery import _state, states
from celery.exceptions import ChordError
from celery.result import GroupResult, allow_join_result
from kombu import serialization

from queuety_celery import sending
from queuety_celery.keys import JOIN_JOB, key, part_prefix
from queuety_celery.messages import packed, unpacked
from queuety_celery.writes import Part, Writes
from queuety_core import DatabaseError, NewJob, Queuety, current

log = logging.getLogger("queuety")


def keep_shape(backend: Any, group_id: str, results: Any) -> None:
    """Save a header that has groups in it, since its callback gets nested lists.

    A header that is a generator is left alone: reading it here would hold back its first tasks.
    """
    if type(results) in (list, tuple) and any(isinstance(r, GroupResult) for r in results):
        backend.app.GroupResult(group_id, results).save(backend=backend)


def part_of(backend: Any, request: Any, state: str, result: Any) -> Part:
    hold, conf = sending.hold.get(), backend.app.conf
    index = request.group_index
    value = [request.id, state, backend.encode_result(result, state)]
    serializer = (hold and hold.serializer) or conf.task_serializer
    kind, encoding, data = serialization.dumps(request.chord, serializer)
    last = {
        "task": request.get("task"),
        "id": request.id,
        "root_id": request.root_id,
        "delivery_info": {"priority": (request.delivery_info or {}).get("priority")},
    }
    callback = {"type": kind, "encoding": encoding, **packed(data)}
    payload = json.dumps({"group": request.group, "callback": callback, "last": last})
    claim = current().claim if hold else None
    queue, priority = (claim.queue, claim.priority) if claim else (conf.task_default_queue, 0)
    join = NewJob(payload, JOIN_JOB, queue, priority)
    return Part(request.group, request.id, backend.as_cell(value, state, index=index), join)


def join(
    app: Queuety, backend: Any, group: str, stored: dict[str, Any], last: dict[str, Any]
) -> None:
    """Send a complete chord's callback, or fail it. The caller holds the writes."""
    celery = backend.app
    accept = serialization.prepare_accept_content(celery.conf.accept_content)
    loaded = serialization.loads(unpacked(stored), stored["type"], stored["encoding"], accept)
    callback, parts = celery.signature(loaded), app.scan(part_prefix(group))
    with _as_child_of(celery, last):
        try:
            if len(parts) < app.read(key("chord", group), {}).get("count", 0):
                raise ChordError("Some of its members' results have expired.")
            callback.delay(_results(backend, group, list(parts.values())))
        except DatabaseError:
            raise
        except Exception as error:
            log.warning("Chord %s failed: %r", group, error)
            if hold := sending.hold.get():
                hold.writes = Writes()
            if not isinstance(cause := error, ChordError):
                error = ChordError(f"Join error: {cause!r}")
                error.__cause__ = cause
            backend.chord_error_from_stack(callback, error)
    with sending.writing(app) as writes:
        writes.cells += [(name, None, None, False) for name in parts]


def _results(backend: Any, group: str, parts: list[dict[str, Any]]) -> Any:
    parts.sort(key=lambda part: math.inf if part["index"] is None else part["index"])
    values = []
    for task_id, state, value in (backend.decode(unpacked(part)) for part in parts):
        if state in states.PROPAGATE_STATES:
            cause = backend.exception_to_python(value)
            raise ChordError(f"Dependency {task_id} raised {cause!r}") from cause
        values.append(value)
    header = backend.restore_group(group, cache=False)
    if header and any(isinstance(result, GroupResult) for result in header.results):
        with allow_join_result():
            return header.join_native(timeout=backend.app.conf.result_chord_join_timeout)
    return values


@contextlib.contextmanager
def _as_child_of(celery: Any, last: dict[str, Any]) -> Iterator[None]:
    """A callback has its parent, root and inherited priority from the member that ended last."""
    task = celery.tasks.get(last["task"]) or celery.tasks["celery.accumulate"]
    _state._task_stack.push(task)
    task.push_request(last, called_directly=False)
    try:
        yield
    finally:
        task.pop_request()
        _state._task_stack.pop()
