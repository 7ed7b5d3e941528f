"""Answers Celery's remote control from the database, in the caller's own process."""

import uuid
from collections import deque
from collections.abc import Callable
from queue import Empty
from typing import Any

from celery import signals
from celery.utils.functional import maybe_list
from kombu import matcher, serialization

from queuety_celery import revoking
from queuety_celery.inspection import QUESTIONS, Inspection
from queuety_celery.keys import ENDING_JOB, JOIN_JOB
from queuety_celery.nodes import Node, live_nodes
from queuety_core import ConfigError, Query, Queuety, ambient_app

_INSTEAD = {
    "add_consumer": "Restart the worker with that queue, or run `queuety resume QUEUE`.",
    "cancel_consumer": "Run `queuety pause QUEUE`.",
    "disable_events": "Workers send no events.",
    "enable_events": "Run `queuety web` to watch tasks.",
    "rate_limit": "Add a [[middleware]] entry for the task, and restart the workers.",
    "time_limit": "Add a [[middleware]] entry for the task, and restart the workers.",
    "shutdown": "Send the worker SIGTERM.",
    **dict.fromkeys(
        ["autoscale", "pool_grow", "pool_restart", "pool_shrink"],
        "Restart the worker, with the --processes that you want.",
    ),
}

_replies: dict[str, deque[dict[str, Any]]] = {}
"""By the reply queue's name, which no two threads share."""


def broadcast(message: dict[str, Any]) -> None:
    """Carry out a command that this process has just encoded, and leave each node's reply."""
    kind, encoding = message["content-type"], message["content-encoding"]
    command = serialization.loads(message["body"], kind, encoding, force=True)
    app = ambient_app()
    answer = _carry_out(app, command["method"], command["arguments"] or {})
    if to := command.get("reply_to"):
        nodes = [node for node in live_nodes(app) if _is_addressed(node, command)]
        replies = (_reply({node.name: answer(node)}, command["ticket"]) for node in nodes)
        _replies[f"{to['routing_key']}.{to['exchange']}"] = deque(replies)


def next_reply(queue: str) -> dict[str, Any]:
    if not (waiting := _replies.get(queue)):
        raise Empty
    if len(waiting) == 1:
        del _replies[queue]
    return waiting.popleft()


def queue_length(queue: str) -> int:
    """Count as a broker would, which has already given workers the tasks that have an ETA."""
    query = Query(statuses=["ready", "waiting"], queue=queue)
    counts = ambient_app().count(query, ["name"])
    return sum(count for (name,), count in counts.items() if name not in (ENDING_JOB, JOIN_JOB))


@signals.worker_init.connect  # type: ignore[untyped-decorator]
def _refuse_celerys_worker(sender: Any, **_: Any) -> None:
    """It would wait for ever. Celery logs and ignores any other exception from a receiver."""
    conf = sender.app.conf
    is_ours = str(conf.broker_transport or conf.broker_read_url).startswith("queuety")
    if is_ours and not getattr(sender, "is_queuetys", False):
        raise SystemExit(
            "Celery's worker cannot run tasks from queuety://. Name the application in "
            'queuety.toml, as in [celery] app = "proj.celery:app", and run `queuety work`.'
        )


def _carry_out(app: Queuety, method: str, given: dict[str, Any]) -> Callable[[Node], Any]:
    """Return what gives a node's reply. A revocation holds for all, even with no worker alive."""
    terminate = method == "terminate" or bool(given.get("terminate"))
    if method in ("revoke", "terminate"):
        ids = maybe_list(given["task_id"]) or []
        stopped = revoking.revoke(app, ids, terminate=terminate)
        text = f"tasks {set(ids)} flagged as revoked"
        if terminate:
            text = f"terminate: {', '.join(stopped) or 'tasks unknown'}"
        return lambda node: {"ok": text}
    if method == "revoke_by_stamped_headers":
        if isinstance(stamps := given["headers"], list):
            stamps = dict(text.split("=", 1) for text in stamps)
        revoking.revoke_stamped(app, stamps, terminate=terminate)
        but = "" if terminate else ", but not terminated"
        return lambda node: {"ok": f"headers {stamps} flagged as revoked{but}"}
    if method in QUESTIONS:
        ask = getattr(Inspection(app), method)
        return lambda node: ask(node, **given)
    advice = _INSTEAD.get(method, "No command reaches a worker's memory.")
    raise ConfigError(f'Celery\'s command "{method}" has no equivalent on queuety://. {advice}')


def _is_addressed(node: Node, command: dict[str, Any]) -> bool:
    if destination := command.get("destination"):
        return node.name in destination
    pattern, kind = command.get("pattern"), command.get("matcher")
    return not (pattern and kind) or bool(matcher.match(node.name, pattern, kind))


def _reply(body: dict[str, Any], ticket: str) -> dict[str, Any]:
    """kombu passes on a body of this type as it is, whatever the application accepts."""
    return {
        "body": body,
        "content-type": "application/data",
        "content-encoding": "binary",
        "headers": {"ticket": ticket},
        "properties": {"delivery_tag": uuid.uuid4().hex, "delivery_info": {}},
    }
