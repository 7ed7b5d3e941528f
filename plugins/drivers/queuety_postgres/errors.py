"""Sorts PostgreSQL's errors by what may have happened, whichever library reports them."""

from collections.abc import Iterable
from urllib.parse import quote

import psycopg

from queuety_core import (
    Conflict,
    DatabaseError,
    DatabaseTimeout,
    DatabaseUnavailable,
    SchemaError,
    one_line,
)
from queuety_sql import NotAllowed

# These are SQLSTATE codes, or the first two characters of a class of them.
_CONFLICTS = ("40001", "40P01", "23505")
_TIMEOUTS = ("57014", "25P04")
_DISCONNECTS = ("08", "57P01", "57P02")
_REFUSALS = ("28", "25006")  # A login, and a read-only server.
_NO_PRIVILEGE = "42501"
_TEMPORARY = ("08", "53", "55", "57", "58", "25P03", *_REFUSALS)
_NO_SUCH_COLUMN = "42703"
LOCK_TIMEOUT = "55P03"


def sqlstate(error: BaseException | None) -> str:
    code = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None)
    return str(code or _pg8000_fields(error).get("C", ""))


def is_disconnect(error: BaseException) -> bool:
    if state := sqlstate(error):
        return state.startswith(_DISCONNECTS)
    return isinstance(error, psycopg.OperationalError)


def translate(error: BaseException, location: str, secrets: Iterable[str]) -> DatabaseError:
    cause = str(_pg8000_fields(error).get("M", error))
    for secret in secrets:
        cause = cause.replace(secret, "***").replace(quote(secret), "***")
    cause = " ".join(cause.partition("\n")[0].split()).rstrip(".")
    message, state = one_line(f"{location}: {cause}."), sqlstate(error)
    if state in _CONFLICTS:
        return Conflict(message)
    if state == _NO_SUCH_COLUMN:
        return SchemaError(message)
    if state == _NO_PRIVILEGE:
        return NotAllowed(message)
    if state in _TIMEOUTS:
        return DatabaseTimeout(message)
    # Every library has its own classes with these two names from the DB-API.
    names = {kind.__name__ for kind in type(error).__mro__}
    is_unreachable = not state and names & {"OperationalError", "InterfaceError"}
    if is_unreachable or state.startswith(_TEMPORARY):
        return DatabaseUnavailable(message)
    return DatabaseError(message)


def _pg8000_fields(error: BaseException | None) -> dict[str, str]:
    return error.args[0] if error and error.args and isinstance(error.args[0], dict) else {}
