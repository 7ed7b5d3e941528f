"""Gets a PyMySQL or mysqlclient connection from any of Django's MySQL backends."""

import contextlib
import inspect
from typing import Any

import pymysql
from pymysql.constants import CLIENT

from queuety_core import ConfigError
from queuety_django.connecting import connected

_DEFAULTS: dict[str, dict[str, Any]] = {
    # PyMySQL's `connect_timeout` leaves out the handshake. The driver sets its own after that.
    "pymysql": {"connect_timeout": 5, "write_timeout": 20, "read_timeout": 5},
    "MySQLdb": {"connect_timeout": 5, "write_timeout": 20, "read_timeout": 300},
}
_PYMYSQLS = inspect.signature(pymysql.Connection).parameters.keys() - {"client_flag", "conv"}


def connect(djangos: Any, entry: dict[str, Any]) -> Any:
    options = entry["OPTIONS"]
    if defaults := _DEFAULTS.get(djangos.Database.__name__):
        # The ORM counts the rows that a statement finds, and the driver those that it changes.
        flags = options.get("client_flag", 0) & ~CLIENT.FOUND_ROWS
        options = defaults | options | {"client_flag": flags, "use_unicode": True}
    wrapper = type(djangos)(entry | {"OPTIONS": options}, djangos.alias)
    with connected(wrapper) as native:
        if any(kind.__module__.partition(".")[0] in _DEFAULTS for kind in type(native).__mro__):
            return native
        with contextlib.closing(wrapper):
            return _twin_of(wrapper)


def _twin_of(wrapper: Any) -> Any:
    """Repeat a connection that the driver cannot take, such as Connector/Python's."""
    params = wrapper.get_connection_params()
    for name in sorted(params.keys() - _PYMYSQLS):
        if name.startswith(("ssl", "tls", "option_")):  # To leave it out could weaken TLS.
            raise ConfigError(
                f'DATABASES["{wrapper.alias}"]: with this backend the queue must use PyMySQL, '
                f'which has no option "{name}". Give the queue a URL: QUEUETY = {{"url": ...}}.'
            )
    known = {name: value for name, value in params.items() if name in _PYMYSQLS}
    return pymysql.connect(**_DEFAULTS["pymysql"] | known)
