"""Writes an entry of `DATABASES` as a Queuety URL."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlencode, urlsplit

from django.core.exceptions import ImproperlyConfigured
from django.db import connections

from queuety_core import ConfigError, one_line

_NOT_LIBPQS = {
    "assume_role",
    "connection_factory",
    "context",
    "cursor_factory",
    "isolation_level",
    "pool",
    "prepare_threshold",
    "server_side_binding",
}
"""Keys of `OPTIONS` that Django or psycopg handle themselves."""

_FOR_MYSQL = (
    "connect_timeout",
    "password",
    "read_default_file",
    "read_default_group",
    "ssl_ca",
    "ssl_cert",
    "ssl_disabled",
    "ssl_key",
    "ssl_mode",
    "ssl_verify_cert",
    "ssl_verify_identity",
    "unix_socket",
    "user",
)
"""Keys of `OPTIONS` that say how to reach a MySQL server. The others suit Django's own queries."""

_ADVICE = (
    'Set QUEUETY = {"database": ALIAS} to another entry of DATABASES, or give the queue its own '
    'database with QUEUETY = {"url": "sqlite:///queue.db"}.'
)


def url_of(alias: str) -> str:
    try:
        connection = connections[alias]
    except ImproperlyConfigured as error:
        raise ConfigError(one_line(f'DATABASES["{alias}"]: {error}')) from None
    entry = connection.settings_dict
    if connection.vendor == "postgresql":
        return _postgres_url(entry)
    if connection.vendor == "mysql":
        return _mysql_url(entry, connection.Database.__name__)  # type: ignore[attr-defined]
    if connection.vendor != "sqlite":
        raise ConfigError(
            f'DATABASES["{alias}"] uses {entry["ENGINE"]}, but Queuety can share only a '
            f"PostgreSQL, MySQL or SQLite database with Django. {_ADVICE}"
        )
    name = str(entry["NAME"])
    if not name or ":memory:" in name or "mode=memory" in name:
        raise ConfigError(f'DATABASES["{alias}"] has no file for a worker to open. {_ADVICE}')
    file = Path(unquote(urlsplit(name).path) if name.startswith("file:") else name).absolute()
    if re.search("[?%]", str(file)):
        raise ConfigError(f'The path of DATABASES["{alias}"] has a ? or %. Move it. {_ADVICE}')
    return f"sqlite:///{file}"


def _mysql_url(entry: Mapping[str, Any], library: str) -> str:
    def part(name: str) -> str:
        return quote(str(entry.get(name) or ""), safe="")

    given, host = entry["OPTIONS"], str(entry["HOST"])
    options = {name: given[name] for name in _FOR_MYSQL if given.get(name) is not None}
    if ssl := given.get("ssl"):
        if not isinstance(ssl, Mapping):
            raise ConfigError(f'Give OPTIONS["ssl"] as a dict, for the queue to share. {_ADVICE}')
        options |= {f"ssl_{name}": ssl[name] for name in ("ca", "cert", "key") if ssl.get(name)}
        if "ssl_ca" in options:  # Each library has its own default.
            options["ssl_check_hostname"] = ssl.get("check_hostname", library == "pymysql")
        else:
            options.setdefault("ssl_mode", "required")
    if host.startswith("/"):
        options["unix_socket"], host = host, ""
    login = part("USER") + (f":{part('PASSWORD')}" if part("PASSWORD") else "")
    place = (f"[{host}]" if ":" in host else host) + (f":{part('PORT')}" if part("PORT") else "")
    query = f"?{urlencode(options, quote_via=quote)}" if options else ""
    return f"mysql://{login}{'@' if login else ''}{place}/{part('NAME')}{query}"


def _postgres_url(entry: Mapping[str, Any]) -> str:
    def part(name: str) -> str:
        return quote(str(entry.get(name) or ""), safe="")

    given = entry["OPTIONS"]
    options = {k: v for k, v in given.items() if k not in _NOT_LIBPQS and v is not None}
    if role := given.get("assume_role"):
        escaped = re.sub(r"([\\\s])", r"\\\1", role)
        options["options"] = f"{options.get('options', '')} -c role={escaped}".strip()
    login = part("USER") + (f":{part('PASSWORD')}" if part("PASSWORD") else "")
    place = part("HOST") + (f":{part('PORT')}" if part("PORT") else "")
    if "%" in place:  # A socket's folder, an IPv6 address or a list fits only in the options.
        options |= {name.lower(): entry[name] for name in ("HOST", "PORT") if entry[name]}
        place = ""
    query = f"?{urlencode(options, quote_via=quote)}" if options else ""
    return f"postgresql://{login}{'@' if login else ''}{place}/{part('NAME')}{query}"
