"""Says what redis-py's errors mean, and which of them may pass."""

import re
from collections.abc import Iterable

import redis
from redis import exceptions
from redis.sentinel import MasterNotFoundError

from queuety_core import DatabaseError, DatabaseUnavailable, one_line

IN_CLUSTER = "is in cluster mode, which Queuety cannot use."
_NO_SCRIPTS = (
    "does not know a command that Queuety needs. If it is a Sentinel, write "
    "redis+sentinel://host:port/name/number, with the name that it has for the primary."
)
_NO_PRIMARY = (
    "no Sentinel names a working primary. Unless a failover is under way, check the Sentinels' "
    "addresses, the primary's name, sentinel_password and any TLS options."
)

_PASSING = (
    redis.ConnectionError,
    redis.TimeoutError,
    exceptions.InvalidResponse,
    exceptions.OutOfMemoryError,
    exceptions.ReadOnlyError,
    exceptions.MasterDownError,
    exceptions.NoPermissionError,
    OSError,
)
# The last two are how Redis 7.0 and later servers refuse a command inside a script.
_PASSING_TEXT = re.compile(
    r"BUSY|MISCONF|NOREPLICAS|.*(The user executing the script|ACL failure in script)"
)
_CLUSTER = (exceptions.AskError, exceptions.ClusterDownError)
_CLUSTER_TEXT = re.compile(r"MOVED |ASK |CLUSTERDOWN |SELECT is not allowed in cluster mode")


def error_from(error: BaseException, where: str, secrets: Iterable[str | None]) -> DatabaseError:
    cause = " ".join(str(error).split()).rstrip(".")
    if isinstance(error, MasterNotFoundError):
        return DatabaseUnavailable(f"{where}: {_NO_PRIMARY}")
    if isinstance(error, _CLUSTER) or _CLUSTER_TEXT.match(cause):
        return DatabaseError(f"{where} {IN_CLUSTER}")
    if cause == "DB index is out of range":  # Valkey says no more than this in a cluster either.
        return DatabaseError(f"{where}: {cause}. Give a lower number, unless it {IN_CLUSTER}")
    if cause.startswith("unknown command"):
        return DatabaseError(f"{where} {_NO_SCRIPTS}")
    may_pass = isinstance(error, _PASSING) or _PASSING_TEXT.match(cause)
    for secret in filter(None, secrets):
        cause = cause.replace(secret, "***")
    return (DatabaseUnavailable if may_pass else DatabaseError)(one_line(f"{where}: {cause}."))


def is_from_replica(error: BaseException) -> bool:
    """Whether the server ran nothing because it is not the primary."""
    # With Sentinels, redis-py raises a `ConnectionError` while it handles the reply.
    reply = error.__context__ if "previous master" in str(error) else error
    return isinstance(reply, exceptions.ReadOnlyError | exceptions.MasterDownError)


def is_denial(error: BaseException) -> bool:
    """Whether the server answered that it lacks a command, or that this user may not use it."""
    is_passing = isinstance(error, _PASSING) or _PASSING_TEXT.match(str(error))
    return isinstance(error, exceptions.NoPermissionError) or (
        isinstance(error, redis.ResponseError) and not is_passing
    )
