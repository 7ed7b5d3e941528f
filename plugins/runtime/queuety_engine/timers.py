"""Plugins' timers: cells whose expiry calls a function."""

import functools
import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from queuety_core import DatabaseUnavailable

log = logging.getLogger("queuety")

Handler: TypeAlias = Callable[[Mapping[str, Any]], None]

RETRY_SECONDS = 10.0
"""An expired cell is put off by this long, so that it comes again if its handler never finishes."""


class Timers:
    """Knows which cells are timers, and calls their handlers."""

    def __init__(self, offers: Callable[[], Iterable[Mapping[str, Handler]]]) -> None:
        self._offers = offers

    def is_timer(self, key: str) -> bool:
        return key.startswith(tuple(self._handlers))

    def fire(self, cells: Mapping[str, Any]) -> None:
        for prefix, handler in self._handlers.items():
            if theirs := {key: value for key, value in cells.items() if key.startswith(prefix)}:
                try:
                    handler(theirs)
                except DatabaseUnavailable:
                    raise
                except Exception:
                    log.exception('The timer "%s" failed, and will be tried again.', prefix)

    @functools.cached_property
    def _handlers(self) -> dict[str, Handler]:
        return {prefix: handler for offer in self._offers() for prefix, handler in offer.items()}
