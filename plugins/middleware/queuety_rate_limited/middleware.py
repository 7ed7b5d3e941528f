"""The middleware."""

import functools
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from queuety_core import (
    Blocked,
    Duration,
    InvalidArgument,
    Limit,
    WhenBlocked,
    as_integer,
    as_name,
    as_seconds,
    as_when_blocked,
    current,
)
from queuety_rate_limited.feedback import Applied, RetryAfter, applied, as_cost


class RateLimitExceeded(Blocked):
    """The window was full, and `when_blocked` is `"fail"`."""


@dataclass(frozen=True)
class RateLimited:
    """Lets at most `max` jobs start in any `window` seconds.

    Jobs with the same `key`, by default their name, and the same `window` share one count. With a
    `cost`, or a function that returns one, a job counts for that much instead of for one.
    """

    max: int
    window: Duration
    key: str | None = None
    _: KW_ONLY
    when_blocked: WhenBlocked = "defer"
    cost: float | Callable[[], float] | None = None

    def __post_init__(self) -> None:
        as_integer(self.max, "max")
        as_seconds(self.window, "window", positive=True)
        as_when_blocked(self.when_blocked)
        if self.key is not None:
            object.__setattr__(self, "key", as_name(self.key, "key"))
        if self.cost is not None and not callable(self.cost):
            as_cost(self.cost)

    def expected_spends(self, job: Any) -> list[Limit]:
        """Lets a job that a lock refuses wait for this limit too. It leaves the cost unasked."""
        key, window = self.key or current().name, as_seconds(self.window, "window")
        return [_limit(key, self.max, window, self.when_blocked)]

    def handle(self, job: Any, next: Callable[[Any], Any]) -> Any:
        run = current()
        key, (limit,) = self.key or run.name, self.expected_spends(job)
        if self.cost is not None:
            if (cost := self.cost() if callable(self.cost) else self.cost) is None:
                raise InvalidArgument("The function given as cost returned None, not a number.")
            limit = replace(limit, cost=as_cost(cost))
        run.spend(limit)
        token = applied.set((*applied.get(), Applied(run, key, limit)))
        try:
            return next(job)
        except (RetryAfter, BaseExceptionGroup) as error:
            if pauses := [each.seconds for each in _retries(error) if each.key in (None, key)]:
                run.close_limit(limit, max(pauses))
            raise
        finally:
            applied.reset(token)


@functools.lru_cache(maxsize=1024)
def _limit(key: str, most: int, window: float, when_blocked: WhenBlocked) -> Limit:
    return Limit(
        # With the window in the key, one job can have a limit per second and one per hour.
        key=f"rate_limited:{window!r}:{key}",
        label=f'the rate limit "{key}" ({most} per {window:.10g} s)',
        capacity=most,
        lapse=window,
        when_blocked=when_blocked,
        error=RateLimitExceeded,
    )


def _retries(error: BaseException) -> list[RetryAfter]:
    if isinstance(error, BaseExceptionGroup):  # As from an asyncio.TaskGroup.
        return [found for inner in error.exceptions for found in _retries(inner)]
    return [error] if isinstance(error, RetryAfter) else []
