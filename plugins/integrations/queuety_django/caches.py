"""Finds a cache that shares the queue's Redis database. `cache.clear()` empties all of that."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qs, urlsplit

from django.conf import settings

_THIS_HOST = ("localhost", "127.0.0.1", "::1", None)


def shared_caches(url: str) -> list[str]:
    """Return a sentence for each."""
    if (ours := _database_of(url, {})) is None:
        return []
    return [
        f'CACHES["{alias}"] uses the queue\'s Redis database, so cache.clear() deletes every job. '
        f"Give the cache another number, as by ending its LOCATION with /{ours[2] + 1}."
        for alias, cache in settings.CACHES.items()
        if ours in [_database_of(each, cache.get("OPTIONS") or {}) for each in _locations(cache)]
    ]


def _locations(cache: Mapping[str, Any]) -> list[Any]:
    given = cache.get("LOCATION") or ""
    return list(given) if isinstance(given, list | tuple) else re.split("[;,]", str(given))


def _database_of(url: object, options: Mapping[str, Any]) -> tuple[str | None, int, int] | None:
    try:
        parts = urlsplit(str(url).strip())
        if not parts.scheme.startswith(("redis", "valkey")):
            return None
        in_url = parse_qs(parts.query).get("db", [parts.path.strip("/")])[0]
        number = int(in_url or options.get("db") or options.get("DB") or 0)
        return None if parts.hostname in _THIS_HOST else parts.hostname, parts.port or 6379, number
    except ValueError:
        return None
