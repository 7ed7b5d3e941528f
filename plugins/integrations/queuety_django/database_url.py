"""Gives the URL that stands for an entry of `DATABASES`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured
from django.db import connections

from queuety_core import ConfigError, one_line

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
    if connection.vendor in ("postgresql", "mysql"):
        return _label(connection.vendor, entry)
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


def _label(vendor: str, entry: Mapping[str, Any]) -> str:
    """Name the driver and the place. Nothing connects by this, so it has no password."""
    options = entry["OPTIONS"]
    name = next(filter(None, map(options.get, ("dbname", "database", "db"))), entry["NAME"])
    host, port = (entry[key.upper()] or options.get(key) for key in ("host", "port"))
    if vendor == "mysql":  # Only there do the options beat HOST and PORT.
        host, port = options.get("host", host), options.get("port", port)
    place = f"{host}:{port}" if port else str(host or "")
    place = place if re.fullmatch(r"[\w.-]+(:\d+)?", place) else ""  # As for a socket or a list.
    return f"{vendor}://{place}/{quote(str(name or '-'), safe='')}"
