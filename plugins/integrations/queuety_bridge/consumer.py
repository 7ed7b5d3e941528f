"""The service that moves messages into the queue: receive, commit, and only then acknowledge."""

import contextlib
import functools
import logging
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol, TypeAlias

from queuety_bridge.bad_messages import BAD_MESSAGE, bad_message, cut_message
from queuety_bridge.entry import BridgeEntry
from queuety_bridge.messages import Message, insert_unseen, job_for, seen_key
from queuety_core import (
    ConfigError,
    DatabaseError,
    DatabaseUnavailable,
    NewJob,
    Queuety,
    SchemaError,
    Service,
    one_line,
)

log = logging.getLogger("queuety")

Steps: TypeAlias = Generator[float | None, None, None]

_BATCH_SECONDS = 1
"""A busy runner is slow to check payloads. Those it has checked do not wait for the rest."""
_PATIENCE_SECONDS = 180
"""Longer than all of a client's own timeouts, so an unreachable broker never counts as stuck."""
_OVERSIZED_TRIES = 3
_PROBE = "bridge:probe"


class Subscription(Protocol):
    """A connection to one queue of a broker. Its methods raise `QueuetyError`."""

    def receive(self) -> Sequence[Message]:
        """Return the next messages, or none after a short wait."""

    def acknowledge(self, messages: Sequence[Message]) -> None:
        """Have the broker forget these, which are the oldest not yet acknowledged."""

    def reject(self, message: Message) -> None:
        """Leave the oldest to the broker, to keep as a dead letter if it can."""

    def keep_alive(self) -> None:
        """Keep the connection open while its messages wait for the database."""


class _Prepared(NamedTuple):
    message: Message
    key: str
    job: NewJob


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
        batch: list[_Prepared] = []
        deadline = time.monotonic() + _BATCH_SECONDS
        while waiting and time.monotonic() < deadline:
            if batch and (self._is_oversized(batch[0].message) or self._is_oversized(waiting[0])):
                break
            message = waiting.popleft()
            batch.append(_Prepared(message, self._key_of(message), self._job_of(message)))
        yield from self._move(batch, subscription)

    def _move(self, batch: Sequence[_Prepared], subscription: Subscription) -> Steps:
        """Deal with a refusal here. To start again would cost every held message a delivery."""
        jobs = {each.key: each.job for each in batch}
        try:
            yield from self._store(jobs, subscription, self._is_oversized(batch[0].message))
        except SchemaError:
            raise  # No message is at fault.
        except DatabaseError as refusal:
            if len(batch) == 1:
                yield from self._give_up(batch[0], refusal, subscription)
                return
            for each in batch:
                yield None
                yield from self._move([each], subscription)
        else:
            subscription.acknowledge([each.message for each in batch])

    def _store(
        self, jobs: dict[str, NewJob], subscription: Subscription, is_oversized: bool = False
    ) -> Steps:
        store = functools.partial(insert_unseen, jobs=jobs, remember=self._entry.remember)
        refusals = 0
        while True:
            try:
                self._app.transact(store)
                return
            except DatabaseUnavailable:
                # A server may meet too much data with a timeout, or by closing the connection.
                refusals = refusals + 1 if is_oversized and self._takes_small_writes() else 0
                if refusals == _OVERSIZED_TRIES:
                    raise
            # The worker logs the outage. Handing the messages back each time would use up
            # the deliveries after which a broker gives up on them.
            subscription.keep_alive()
            yield 1

    def _give_up(self, refused: _Prepared, why: DatabaseError, subscription: Subscription) -> Steps:
        message, name = refused.message, str(self._entry.job)
        job = cut_message(self._app, name, message.body, self._meta(message), str(why))
        # Under the message's own key, this would have its next delivery deleted as a repeat.
        yield from self._store({seen_key(BAD_MESSAGE, refused.key, b""): job}, subscription)
        subscription.reject(message)

    def _takes_small_writes(self) -> bool:
        with contextlib.suppress(DatabaseUnavailable):
            self._app.transact(lambda tx: tx.set(_PROBE, tx.now, expires_in=60))
            return True
        return False

    def _is_oversized(self, message: Message) -> bool:
        return len(message.body) > self._app.settings.max_payload_bytes

    def _meta(self, message: Message) -> dict[str, Any]:
        return {"bridge": self._entry.label, "message_id": message.id}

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
        app, name, meta = self._app, str(self._entry.job), self._meta(message)
        try:
            return job_for(app, name, message.body, meta, message.sequence)
        except ConfigError:
            raise  # No runner can start, which is not the message's fault.
        except Exception:  # A job's own validation may raise anything.
            return bad_message(app, name, message, meta)
