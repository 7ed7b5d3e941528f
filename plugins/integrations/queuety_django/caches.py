"""Finds a cache that shares the queue's Redis database. `cache.clear()` empties all of that."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from django.conf import settings

from queuety_redis import databases_of


def shared_caches(url: str) -> list[str]:
    """Return a sentence for each."""
    if not (ours := databases_of(url)):
        return []
    return [
        f'CACHES["{alias}"] uses the queue\'s Redis database, so cache.clear() deletes every job. '
        f"Give the cache another number in its LOCATION, such as {min(ours)[1] + 1}."
        for alias, cache in settings.CACHES.items()
        if not ours.isdisjoint(_databases(cache))
    ]


def _databases(cache: Mapping[str, Any]) -> Iterator[tuple[str, int]]:
    given, options = cache.get("LOCATION") or "", cache.get("OPTIONS") or {}
    number = str(options.get("db") or options.get("DB") or 0)
    # A comma may also part the hosts of one URL.
    urls = given if isinstance(given, list | tuple) else re.split(r"[;,](?=\s*\S+://)", str(given))
    for url in (str(each).strip() for each in urls):
        if sentinels := options.get("SENTINELS"):
            url = _through_sentinels(url, sentinels)
        yield from databases_of(url, int(number) if number.isdecimal() else 0)


def _through_sentinels(url: str, sentinels: Any) -> str:
    """django-redis has the primary's name in the place of a host."""
    hosts = ",".join(f"[{h}]:{port}" if ":" in h else f"{h}:{port}" for h, port, *_ in sentinels)
    return re.sub(r"^\w+://(.*@)?", lambda _: f"redis+sentinel://{hosts}/", url)
