"""Reads a Redis URL. No message quotes it, since any part of a mistyped one may be a password."""

import re
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

import redis
from redis.connection import parse_url

from queuety_core import ConfigError

# redis-py takes more, but some of those repeat commands, which would store a job twice.
_OPTIONS = ("db", "username", "password", "client_name", "socket_timeout", "socket_connect_timeout")
_TLS_OPTIONS = (
    *("ssl_ca_certs", "ssl_ca_path", "ssl_cert_reqs", "ssl_check_hostname"),
    *("ssl_certfile", "ssl_keyfile", "ssl_password"),
)
_DEFAULTS = {
    "port": 6379,
    "db": 0,
    "protocol": 2,
    "socket_timeout": 20,
    "socket_connect_timeout": 5,
    "socket_keepalive": True,
}
_INVALID = (
    "The database URL is not valid. Its form is redis://user:password@host:port/number, "
    "with @ : / ? # and % in the password written as %40 %3A %2F %3F %23 and %25."
)
_BAD_TIMEOUT = "A timeout in the database URL must be a number of seconds above 0."


class RedisUrl(NamedTuple):
    """Where the server is, for people and as the arguments of a `ConnectionPool`."""

    location: str
    options: dict[str, Any]


def read_url(url: str) -> RedisUrl:
    try:
        parts = urlsplit(url)
        names = {name for name, _ in parse_qsl(parts.query, strict_parsing=True)}
        options = _DEFAULTS | parse_url(url)  # type: ignore[no-untyped-call]
    except ValueError as error:
        is_timeout = str(error).startswith("Invalid value for 'socket_")
        raise ConfigError(_BAD_TIMEOUT if is_timeout else _INVALID) from None
    # redis-py would ignore a path that is no number, and use database 0.
    if not parts.hostname or parts.fragment or not re.fullmatch(r"/?[0-9]*", parts.path):
        raise ConfigError(_INVALID)
    is_tls = parts.scheme == "rediss"
    if not names <= set(allowed := _OPTIONS + _TLS_OPTIONS * is_tls):
        raise ConfigError(
            f"The database URL has an unknown option. {parts.scheme}:// takes {', '.join(allowed)}."
        )
    if not (0 < options["socket_timeout"] < 1e6 and 0 < options["socket_connect_timeout"] < 1e6):
        raise ConfigError(_BAD_TIMEOUT)
    if is_tls:
        options.setdefault("ssl_check_hostname", options.get("ssl_cert_reqs") != "none")
    try:
        redis.ConnectionPool(**options).make_connection()  # Checks the values, and opens nothing.
    except redis.RedisError:
        raise ConfigError("ssl_cert_reqs must be required, optional or none.") from None
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    return RedisUrl(f"{parts.scheme}://{host}:{options['port']}/{options['db']}", options)
