"""How long a job waits after a failed attempt."""

import logging
import random
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from queuety_core.base.arguments import Duration, as_seconds
from queuety_core.base.errors import InvalidArgument

Backoff: TypeAlias = Duration | Sequence[Duration] | Callable[[int], Duration]

_FIRST, _FACTOR, _CAP = 10.0, 4, 3600.0

log = logging.getLogger("queuety")


def check_backoff(backoff: Backoff) -> None:
    if callable(backoff):
        return
    steps: Sequence[Any] = backoff if isinstance(backoff, list | tuple | range) else [backoff]
    if not steps:
        raise InvalidArgument("backoff must not be an empty list.")
    for step in steps:
        as_seconds(step, "backoff")


def backoff_seconds(backoff: Backoff | None, attempt: int) -> float:
    """Return the wait after attempt number `attempt`, counted from 1."""
    if backoff is None:
        return min(_CAP, _FIRST * _FACTOR ** min(attempt - 1, 10) * random.uniform(0.9, 1.1))
    if isinstance(backoff, Sequence):
        return as_seconds(backoff[min(attempt, len(backoff)) - 1], "backoff")
    if not callable(backoff):
        return as_seconds(backoff, "backoff")
    try:
        return as_seconds(backoff(attempt), "backoff")
    except KeyboardInterrupt:
        raise
    except BaseException:
        log.exception("A backoff function failed, so the default backoff applies.")
        return backoff_seconds(None, attempt)
