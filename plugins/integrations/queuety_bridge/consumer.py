"""The service that moves messages into the queue: receive, commit, and only then acknowledge."""

import functools
import logging
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager
from typing import Protocol, TypeAlias

from queuety_bridge.bad_messages import bad_message
from queuety_bridge.entry import BridgeEntry
from queuety_bridge.messages import Message, insert_unseen, job_for, seen_key
from queuety_core import ConfigError, DatabaseUnavailable, NewJob, Queuety, Service, one_line

log = logging.getLogger("queuety")

Steps: TypeAlias = Generator[float | None, None, None]

_BATCH_SECONDS = 1
"""A busy runner is slow to check payloads. Those it has checked do not wait for the rest."""
_PATIENCE_SECONDS = 180
"""Longer than all of a client's own timeouts, so an unreachable broker never counts as stuck."""


class Subscription(Protocol):
    """A connection to one queue of a broker. Its methods raise `QueuetyError`."""

    def receive(self) -> Sequence[Message]:
        """Return the next messages, or none after a short wait."""

    def acknowledge(self, messages: Sequence[Message]) -> None:
        """Have the broker forget these, which are the oldest not yet acknowledged."""

    def keep_alive(self) -> None:
        """Keep the connection open while its messages wait for the database."""


class Consumer:
    """Serves one entry, in a worker's supervisor."""

    def __init__(
        self,
        app: Queuety,
        entry: BridgeEntry,
        subscribe: Callable[[], AbstractContextManager[Subscription]],
    ) -> None:
        self._app = app
        self._entry = entry
        self._subscribe = subscribe
        self._has_warned_of_ids = False

    def service(self) -> Service:
        return Service(self._entry.label, self._run, _PATIENCE_SECONDS)

    def _run(self) -> Steps:
        with self._subscribe() as subscription:
            waiting = deque(subscription.receive())
            log.info("Reading %s", one_line(self._entry.location))
            while True:
                yield None
                if waiting:
                    yield from self._move_some(waiting, subscription)
                else:
                    waiting.extend(subscription.receive())

    def _move_some(self, waiting: deque[Message], subscription: Subscription) -> Steps:
        messages: list[Message] = []
        jobs: dict[str, NewJob] = {}
        deadline = time.monotonic() + _BATCH_SECONDS
        while waiting and time.monotonic() < deadline:
            messages.append(message := waiting.popleft())
            jobs[self._key_of(message)] = self._job_of(message)
        store = functools.partial(insert_unseen, jobs=jobs, remember=self._entry.remember)
        while True:
            try:
                self._app.transact(store)
                break
            except DatabaseUnavailable:
                # The worker logs the outage. Handing the messages back each time would use up
                # the deliveries after which a broker gives up on them.
                subscription.keep_alive()
                yield 1
        subscription.acknowledge(messages)

    def _key_of(self, message: Message) -> str:
        if message.id is None and not self._has_warned_of_ids:
            self._has_warned_of_ids = True
            log.warning(
                "%s has messages without a message id. If one is delivered again, it makes a "
                "second job. Have their publisher set message_id.",
                one_line(self._entry.location),
            )
        # A made-up id still makes it safe to repeat a commit whose outcome is unknown.
        return seen_key(self._entry.identity, message.id or uuid.uuid4().hex, message.body)

    def _job_of(self, message: Message) -> NewJob:
        app, name = self._app, str(self._entry.job)
        meta = {"bridge": self._entry.label, "message_id": message.id}
        try:
            return job_for(app, name, message.body, meta)
        except ConfigError:
            raise  # No runner can start, which is not the message's fault.
        except Exception:  # A job's own validation may raise anything.
            return bad_message(name, message.body, app.settings.worker.queues[0], meta)
