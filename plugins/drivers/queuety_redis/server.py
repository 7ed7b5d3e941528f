"""Runs our script on the server, and turns whatever goes wrong into Queuety's errors."""

import functools
import hashlib
import random
import re
import time
from collections.abc import Callable, Iterator, Sequence
from importlib import resources
from typing import Any, Literal, NamedTuple, TypeAlias

import msgpack
import redis

from queuety_core import (
    CLAIM_BYTES,
    PAUSED,
    CommitUnknown,
    Conflict,
    DatabaseError,
    DatabaseUnavailable,
    QueueMoved,
    SchemaError,
    Settings,
    UnfinishedCopy,
    one_line,
)
from queuety_redis import losses, risks
from queuety_redis.connections import Connections
from queuety_redis.errors import IN_CLUSTER, is_denial, is_from_replica
from queuety_upgrade import UNFINISHED

Access: TypeAlias = Literal["read", "write", "push"]
"""What a call does. A server at its `maxmemory` refuses only a push, so that workers can go on."""

_FLAGS = {"read": " flags=no-writes", "write": " flags=allow-oom", "push": ""}
_FILES = (
    *("request", "locks", "indexes", "jobs", "cells"),
    *("searches", "claims", "migrations", "losses", "operations"),
)

_PIECE_BYTES = 2**16
_LOCK_SECONDS = 30
_FIRST_PAUSE, _LONGEST_PAUSE = 0.0003, 0.01

_CONFLICTS = {
    "deadlock": "a transaction was rolled back to end a deadlock.",
    "duplicate": "another job that has not ended holds the unique key.",
    "lost": "a transaction lost its locks, and was rolled back. Either it was silent for longer "
    "than [redis] lock_lease, or the server restarted.",
}


class Reply(NamedTuple):
    """What the script returns. It has no null: `False` stands in."""

    refusal: str | Literal[False]
    now: float
    value: Any
    created: str | Literal[False]
    last_id: int
    rows: list[dict[str, Any]]
    bodies: list[bytes]

    def texts(self, found: list[Any]) -> list[Any]:
        """Put the long payloads or results in place of their numbers."""
        if not self.bodies:
            return found
        return [self.bodies[each - 1].decode() if type(each) is int else each for each in found]


@functools.cache
def _script(access: Access) -> tuple[str, str]:
    """Return the script's text, and the hash by which the server knows it."""
    folder = resources.files(__package__) / "lua"
    parts = [(folder / f"{name}.lua").read_text("utf-8") for name in _FILES]
    text = "\n".join([f"#!lua{_FLAGS[access]}", *parts])
    # Redis keeps a script of over 32 KB in the buffer that it came in, which an earlier request
    # may have made huge. Without its comments and spacing, ours is smaller.
    text = re.sub(r"(?m) *--.*|^ +", "", text)
    text = re.sub(r"(?<=,) | (?=[=~]?= )|(?<==) ", "", text)
    return text, hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()


def _packed_command(words: Sequence[str | bytes]) -> Iterator[bytes]:
    """Yield a command in large pieces. redis-py would make a system call for every 6 KB."""
    pieces, size = [b"*%d\r\n" % len(words)], 0
    for word in words:
        if size > _PIECE_BYTES:
            yield b"".join(pieces)
            pieces, size = [], 0
        data = word.encode() if isinstance(word, str) else word
        pieces += b"$%d\r\n" % len(data), data, b"\r\n"
        size += len(data)
    yield b"".join(pieces)


class Server:
    """One database of one server. Any thread may call it, and so may the child of a fork."""

    def __init__(self, url: str, settings: Settings, migrate: Callable[[], object]) -> None:
        self.connections = Connections(url, settings)
        self.location = self.connections.location
        self._prefix = prefix = settings.section("redis").prefix
        self._accepts_loss: bool = settings.section("redis").accept_loss
        self._is_accepted = self._accepts_loss
        self._seen = losses.Seen()
        self._state_key = f"{prefix}:state"
        # Channels span all the databases.
        self.channel = f"{prefix}:news:{self.connections.database}"
        self.is_copying = False
        self._migrate = migrate if settings.migrate else None
        self._command = settings.source.migrate_command if settings.source else "queuety migrate"

    def call(
        self,
        access: Access,
        operation: str,
        arguments: Sequence[Any] = (),
        transaction: dict[str, Any] | None = None,
        bodies: Sequence[str] = (),
    ) -> Reply:
        """Run one of the script's operations, waiting for the locks that it needs."""
        if not self._is_accepted:
            risks.refuse_loss(self.settings(), self.location)
        request = {
            "operation": operation,
            "argument_count": len(arguments),
            "channel": self.channel,
            "paused": PAUSED,
            "unfinished": UNFINISHED,
            "most_bytes": CLAIM_BYTES,
            "is_copying": self.is_copying,
            **(transaction or {}),
        }
        began, pause = time.monotonic(), _FIRST_PAUSE
        commits = access != "read" and (transaction is None or operation == "commit")
        while True:
            request |= self._seen.to_send()
            reply = self._evaluate(access, self._pack([request, arguments], bodies), commits)
            if not reply.refusal:
                # No sooner, since a passing refusal may have hidden the server's settings.
                self._is_accepted = True
                self._seen.passed(request, reply.created, reply.last_id)
                return reply
            if reply.refusal in losses.PROBLEMS:
                raise self._loss(reply.refusal)
            if reply.refusal in ("empty", "older") and self._migrate:
                self._migrate()
                began = time.monotonic()
                continue
            waited = time.monotonic() - began
            # Another process that upgrades can take the lock again for batch after batch.
            is_too_long = waited > _LOCK_SECONDS and not request.get("is_upgrading")
            if reply.refusal != "locked" or is_too_long:
                raise self._error_for(reply.refusal)
            # All other transactions wait while an exclusive one insists, so it mostly does not.
            # One try in a while is long, to get through when the others are steadily slow.
            request["insists"] = waited % 0.5 < 0.1 or waited % 5 > 4
            time.sleep(random.uniform(0.5, 1) * pause)
            pause = min(1.5 * pause, _LONGEST_PAUSE)

    def command(self, *words: str | bytes, commits: bool = False) -> Any:
        """Have a command run once, and return its reply. redis-py's client could run it twice."""
        self.connections.follow_sentinels()
        try:
            return self._send(words, commits)
        except redis.RedisError as error:
            if not is_from_replica(error):
                raise
        return self._send(words, commits)

    def settings(self) -> dict[str, str]:
        """Return what the server will tell. Hosted ones often refuse CONFIG, but answer INFO."""
        with self.connections.translating():
            return risks.settings_from(self._ask("INFO"), self._ask(*risks.CONFIG_GET))

    def _send(self, words: Sequence[str | bytes], commits: bool) -> Any:
        pool, may_be_stored = self.connections.pool, False
        connection = pool.get_connection()
        try:
            connection.check_health()
            may_be_stored = commits
            connection.send_packed_command(_packed_command(words), check_health=False)
            return connection.read_response()
        except BaseException as error:
            if is_from_replica(error):
                connection.disconnect()
                self.connections.leave_server()
            elif isinstance(error, redis.AuthenticationError):
                connection.disconnect()  # The next connection logs in afresh.
            elif not isinstance(error, redis.ResponseError | redis.BusyLoadingError):  # No reply.
                connection.disconnect()  # Or else its next user would get this command's reply.
                if may_be_stored and isinstance(error, redis.RedisError | OSError):
                    cause = self.connections.error_from(error)
                    raise CommitUnknown(f"{cause} The change may or may not be stored.") from None
            raise
        finally:
            pool.release(connection)

    def _ask(self, *words: str) -> Any:
        try:
            return self.command(*words)
        except redis.ResponseError as error:
            if not is_denial(error):
                raise
            return None

    def _loss(self, refusal: str) -> SchemaError:
        """Where work may go on after the error, no id that we have seen is given out again."""
        if refusal == "damaged":
            self._seen.found_damage()
        elif refusal == "went back" or self._accepts_loss:
            seen, self._seen = self._seen, losses.Seen()
            try:
                self.call("write", "skip_ids", [str(seen.last_id)])
            except BaseException:
                self._seen = seen
                raise
        problem = losses.PROBLEMS[refusal].format(prefix=self._prefix)
        return SchemaError(f"{self.location}: {problem}")

    def _evaluate(self, access: Access, arguments: Sequence[bytes], commits: bool) -> Reply:
        text, digest = _script(access)
        words: list[str | bytes] = ["1", self._state_key, *arguments]
        with self.connections.translating():
            try:
                data, *bodies = self.command("EVALSHA", digest, *words, commits=commits)
            except redis.exceptions.NoScriptError:
                data, *bodies = self.command("EVAL", text, *words, commits=commits)
        return Reply._make([*msgpack.unpackb(b"\x96" + data), bodies])  # An array of six.

    def _pack(self, request: Any, bodies: Sequence[str]) -> list[bytes]:
        try:
            return [msgpack.packb(request), *map(str.encode, bodies)]
        except (OverflowError, TypeError, ValueError) as error:
            raise DatabaseError(one_line(f"{self.location} cannot store this: {error}.")) from None

    def _error_for(self, refusal: str) -> DatabaseError:
        where = self.location
        if refusal.startswith("moved "):
            return QueueMoved.at(where, refusal.removeprefix("moved "))
        if refusal in _CONFLICTS:
            return Conflict(f"{where}: {_CONFLICTS[refusal]}")
        return {
            "locked": DatabaseUnavailable(
                f"{where}: another transaction has held a lock that this change needs for "
                f"{_LOCK_SECONDS} s. Try again once it has ended."
            ),
            "empty": SchemaError(f'{where} has no Queuety keys. Run "{self._command}".'),
            "older": SchemaError(
                f'{where} holds the data of an older Queuety. Run "{self._command}" to upgrade it.'
            ),
            "older copy": SchemaError(
                f"{where} holds an unfinished copy that an older Queuety began. Finish it with "
                f"that version, or delete the keys {self._prefix}:* and "
                "copy again."
            ),
            "newer": SchemaError(f"{where} was set up by a newer Queuety. Upgrade Queuety."),
            "unfinished copy": UnfinishedCopy.at(where),
            "cluster": DatabaseError(f"{where} {IN_CLUSTER}"),
        }[refusal]
