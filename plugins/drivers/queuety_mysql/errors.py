"""Sorts the server's errors by what may have happened, whichever library reports them."""

from queuety_core import (
    Conflict,
    DatabaseError,
    DatabaseTimeout,
    DatabaseUnavailable,
    SchemaError,
    one_line,
)

PACKET_TOO_LARGE = 1153
CANNOT_CONNECT = 2003
LOST = 2013
_NO_SUCH_COLUMN = 1054

# A changed row, a duplicate key, a lock timeout, a deadlock, a table newer than the snapshot.
_CONFLICTS = {1020, 1062, 1205, 1213, 1412}
_TIMEOUTS = {1317, 1969, 3024}
# 0 is a connection that PyMySQL has closed already.
_DISCONNECTS = {0, 1053, 1152, 1158, 1159, 1160, 1161, 1927, 2006, LOST, 2014, 2055, 4031}
_FULL = {3, 1021, 1026, 1030, 1037, 1041, 1114, 1180, 1197, 1598}
_REFUSED = {1040, 1047, 1049, 1129, 1135, 1203, 1226, 1637, 2002, CANNOT_CONNECT, 2005, 2026, 3032}
# A missing grant, an expired password, a locked account.
_DENIED = {1044, 1045, 1142, 1143, 1227, 1698, 1820, 1862, 3118, 4151}
_READ_ONLY = {1036, 1223, 1290, 1792, 1836, 1874, 3100}
_TEMPORARY = _DISCONNECTS | _FULL | _REFUSED | _DENIED | _READ_ONLY


def code_of(error: BaseException | None) -> int | None:
    first = error.args[0] if error and error.args else None
    return first if isinstance(first, int) else None


def is_disconnect(error: BaseException) -> bool:
    return code_of(error) in _DISCONNECTS


def translate(error: BaseException, location: str, password: str | None) -> DatabaseError:
    code = code_of(error)
    cause = str(error.args[1] if code is not None and len(error.args) > 1 else error)
    cause = " ".join((cause.replace(password, "***") if password else cause).split())
    message = one_line(f"{location}: {cause.rstrip('.') or 'the connection is closed'}.")
    if code in _CONFLICTS:
        return Conflict(message)
    if code == _NO_SUCH_COLUMN:
        return SchemaError(message)
    if code in _TIMEOUTS:
        return DatabaseTimeout(message)
    return (DatabaseUnavailable if code in _TEMPORARY else DatabaseError)(message)
