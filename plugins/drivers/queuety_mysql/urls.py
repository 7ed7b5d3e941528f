"""Reads a URL into PyMySQL's arguments."""

import re
from typing import Any, NamedTuple

from queuety_core import ConfigError, one_line, suggestion
from queuety_mysql import tls
from queuety_sql import parse_url

_PASSED_ON = ("unix_socket", "read_default_file", "read_default_group", "user", "password")
_SECONDS = {"connect_timeout": 5.0, "read_timeout": 300.0, "write_timeout": 20.0}
_IGNORED = (
    *("charset", "collation", "binary_prefix", "use_unicode", "init_command", "sql_mode"),
    *("autocommit", "local_infile", "encoding", "character_encoding", "reconnect"),
    *("auto_reconnect", "pool", "pool_timeout", "connection_limit", "socket_timeout"),
    *("timezone", "server_timezone", "parse_time", "loc", "interpolate_params"),
    *("allow_public_key_retrieval", "multi_statements"),
)
"""These suit the application's own connections, whose URL the queue may share."""
_KNOWN = [*_PASSED_ON, *_SECONDS, *tls.OPTIONS, *_IGNORED]
_BY_LETTERS = {name.replace("_", ""): name for name in _KNOWN} | {"socket": "unix_socket"}
"""Other clients write ssl_mode as ssl-mode, sslMode or sslmode."""


class Url(NamedTuple):
    """`location` holds no password."""

    location: str
    password: str | None
    arguments: dict[str, Any]
    options: dict[str, str]


def read_url(text: str) -> Url:
    url = parse_url(text)
    if "@" in (url.host or "") + (url.database or ""):
        raise ConfigError("The database URL is not valid. Write an @ in the password as %40.")
    if blank := re.search(r"[?&](ssl.?(?:ca|mode))=(?:&|$)", text, re.IGNORECASE):
        raise ConfigError(f"MySQL's {blank[1]} is empty. Give it a value, or leave it out.")
    options = {_known(name): values[-1] for name, values in url.normalized_query.items()}
    if "sslcert" in url.query and "ssl_key" not in options:  # Prisma's name for the authority.
        options.setdefault("ssl_ca", options.pop("ssl_cert"))
    if not url.database and "read_default_file" not in options:
        raise ConfigError("A MySQL URL must name a database: mysql://user:password@host/database.")
    arguments: dict[str, Any] = {
        "host": url.host,
        "port": url.port or 0,
        "user": url.username,
        "password": url.password,
        "database": url.database,
        **{name: options[name] for name in _PASSED_ON if name in options},
        **{name: _seconds(name, options.get(name, usual)) for name, usual in _SECONDS.items()},
    }
    password = arguments["password"]
    arguments["password"] = (password or "").encode()  # PyMySQL would encode it as Latin-1.
    tls.mode(options, {})
    shown = url.set(drivername=url.get_backend_name(), query={})._replace(password=None)
    return Url(shown.render_as_string(), password, arguments, options)


def _known(name: str) -> str:
    if found := _BY_LETTERS.get(name.lower().replace("-", "").replace("_", "")):
        return found
    raise ConfigError(one_line(f'A MySQL URL has no option "{name}".{suggestion(name, _KNOWN)}'))


def _seconds(name: str, given: str | float) -> float:
    try:
        if 0 < (seconds := float(given)) <= 86400:
            return seconds
    except ValueError:
        pass
    raise ConfigError(f"The URL's {name} must be seconds: more than 0, and at most 86400.")
