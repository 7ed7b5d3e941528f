"""Runs our script on the server, and turns whatever goes wrong into Queuety's errors."""

import contextlib
import functools
import hashlib
import random
import re
import time
from collections.abc import Iterator, Sequence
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
    SchemaError,
    Settings,
    UnfinishedCopy,
    one_line,
)
from queuety_redis.urls import read_url

Access: TypeAlias = Literal["read", "write", "push"]
"""What a call does. A server at its `maxmemory` refuses only a push, so that workers can go on."""

_FLAGS = {"read": " flags=no-writes", "write": " flags=allow-oom", "push": ""}
_FILES = ("request", "locks", "indexes", "jobs", "cells", "searches", "claims", "operations")

_LOCK_SECONDS = 30
_FIRST_PAUSE, _LONGEST_PAUSE = 0.0003, 0.01

_TEMPORARY = (
    redis.ConnectionError,
    redis.TimeoutError,
    redis.exceptions.InvalidResponse,
    redis.exceptions.OutOfMemoryError,
    redis.exceptions.ReadOnlyError,
    redis.exceptions.MasterDownError,
    OSError,
)
_TEMPORARY_CODES = ("BUSY", "MISCONF", "NOREPLICAS")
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
    rows: list[dict[str, Any]]


@functools.cache
def _script(access: Access) -> tuple[str, str]:
    """Return the script's text, and the hash by which the server knows it."""
    folder = resources.files(__package__) / "lua"
    parts = [(folder / f"{name}.lua").read_text("utf-8") for name in _FILES]
    text = "\n".join([f"#!lua{_FLAGS[access]}", *parts])
    # Redis keeps a script of over 32 KB in the buffer that it came in, which an earlier request
    # may have made huge. Without its comments and indents, ours is smaller.
    text = re.sub(r"(?m)^ *(--.*)?", "", text)
    return text, hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()


class Server:
    """One database of one server. Any thread may call it, and so may the child of a fork."""

    def __init__(self, url: str, settings: Settings) -> None:
        self.location, self.options = read_url(url)
        prefix = settings.section("redis").prefix
        self._state_key = f"{prefix}:state"
        self.channel = f"{prefix}:news:{self.options['db']}"  # Channels span all the databases.
        self.is_copying = False
        self._may_create = settings.migrate
        self._command = settings.source.migrate_command if settings.source else "queuety migrate"
        self._pool = redis.ConnectionPool(max_connections=2**31, **self.options)

    def call(
        self,
        access: Access,
        operation: str,
        arguments: Sequence[Any] = (),
        transaction: dict[str, Any] | None = None,
    ) -> Reply:
        """Run one of the script's operations, waiting for the locks that it needs."""
        request = {
            "operation": operation,
            "argument_count": len(arguments),
            "channel": self.channel,
            "paused": PAUSED,
            "most_bytes": CLAIM_BYTES,
            "is_copying": self.is_copying,
            **(transaction or {}),
        }
        packed, began, pause = self._pack(arguments), time.monotonic(), _FIRST_PAUSE
        commits = access != "read" and (transaction is None or operation == "commit")
        while True:
            reply = self._evaluate(access, self._pack(request), packed, commits)
            if not reply.refusal:
                return reply
            if reply.refusal == "empty" and self._may_create:
                self.call("write", "migrate")
                continue
            waited = time.monotonic() - began
            if reply.refusal != "locked" or waited > _LOCK_SECONDS:
                raise self._error_for(reply.refusal)
            # All other transactions wait while an exclusive one insists, so it mostly does not.
            # One try in a while is long, to get through when the others are steadily slow.
            request["insists"] = waited % 0.5 < 0.1 or waited % 5 > 4
            time.sleep(random.uniform(0.5, 1) * pause)
            pause = min(1.5 * pause, _LONGEST_PAUSE)

    def command(self, *words: Any, commits: bool = False) -> Any:
        """Send a command once, and return its reply. redis-py's client would send it again."""
        connection: Any = self._pool.get_connection()
        try:
            connection.send_command(*words)
            return connection.read_response()
        except (redis.ResponseError, redis.BusyLoadingError, redis.AuthenticationError):
            raise  # These are replies.
        except BaseException as error:
            connection.disconnect()  # Or else its next user would get this command's reply.
            if commits and isinstance(error, redis.RedisError | OSError):
                message = f"{self._error_from(error)} The change may or may not be stored."
                raise CommitUnknown(message) from None
            raise
        finally:
            self._pool.release(connection)

    @contextlib.contextmanager
    def translating(self) -> Iterator[None]:
        try:
            yield
        except (redis.RedisError, OSError) as error:
            raise self._error_from(error) from None

    def close(self) -> None:
        self._pool.disconnect(inuse_connections=False)

    def _evaluate(self, access: Access, request: bytes, arguments: bytes, commits: bool) -> Reply:
        text, digest = _script(access)
        words = (1, self._state_key, request, arguments)
        with self.translating():
            try:
                data = self.command("EVALSHA", digest, *words, commits=commits)
            except redis.exceptions.NoScriptError:
                data = self.command("EVAL", text, *words, commits=commits)
        return Reply(*msgpack.unpackb(b"\x94" + data))  # The header of an array of four.

    def _pack(self, value: Any) -> bytes:
        try:
            return msgpack.packb(value)
        except (OverflowError, TypeError, ValueError) as error:
            raise DatabaseError(one_line(f"{self.location} cannot store this: {error}.")) from None

    def _error_from(self, error: BaseException) -> DatabaseError:
        cause = " ".join(str(error).split()).rstrip(".")
        for secret in filter(None, map(self.options.get, ("password", "ssl_password"))):
            cause = cause.replace(secret, "***")
        is_temporary = isinstance(error, _TEMPORARY) or cause.startswith(_TEMPORARY_CODES)
        kind = DatabaseUnavailable if is_temporary else DatabaseError
        return kind(one_line(f"{self.location}: {cause}."))

    def _error_for(self, refusal: str) -> DatabaseError:
        where = self.location
        if refusal in _CONFLICTS:
            return Conflict(f"{where}: {_CONFLICTS[refusal]}")
        return {
            "locked": DatabaseUnavailable(
                f"{where}: another transaction has held a lock that this change needs for "
                f"{_LOCK_SECONDS} s. Try again once it has ended."
            ),
            "empty": SchemaError(f'{where} has no Queuety keys. Run "{self._command}".'),
            "newer": SchemaError(f"{where} was set up by a newer Queuety. Upgrade Queuety."),
            "unfinished copy": UnfinishedCopy.at(where),
            "cluster": DatabaseError(f"{where} is in cluster mode, which Queuety cannot use."),
        }[refusal]
