"""`WithoutOverlapping`: a lock, or a limit on how many jobs run at once, per key."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from queuety_core import (
    Duration,
    Limit,
    Locked,
    Middleware,
    WhenBlocked,
    as_integer,
    as_name,
    as_seconds,
    as_when_blocked,
    current,
    hookimpl,
)

__all__ = ["Locked", "WithoutOverlapping"]


@dataclass(frozen=True)
class WithoutOverlapping:
    """Lets at most `limit` jobs run at once under `key`, by default the job's name.

    Without `when_blocked`, a blocked job waits, and a lock skips only a copy of its holder. With
    `release_after`, a hold lapses after that many seconds even if its job still runs.
    """

    key: str | None = None
    release_after: Duration | None = None
    limit: int = 1
    _: KW_ONLY
    when_blocked: WhenBlocked | None = None

    def __post_init__(self) -> None:
        as_integer(self.limit, "limit")
        if self.key is not None:
            object.__setattr__(self, "key", as_name(self.key, "key"))
        if self.release_after is not None:
            as_seconds(self.release_after, "release_after", positive=True)
        if self.when_blocked is not None:
            as_when_blocked(self.when_blocked)

    def handle(self, job: Any, next: Callable[[Any], Any]) -> Any:
        with current().hold(*self.expected_holds(job)):
            return next(job)

    def expected_holds(self, job: Any) -> list[Limit]:
        """Lets a runner reserve the locks of many jobs in one transaction."""
        key, is_lock = self.key or current().name, self.limit == 1
        limit = Limit(
            key=f"without_overlapping:{key}",
            label=f'the lock "{key}"' if is_lock else f'the limit "{key}" ({self.limit} at once)',
            capacity=self.limit,
            lapse=self.release_after,
            when_blocked=self.when_blocked or "defer",
            skips_copies=is_lock and not self.when_blocked,
        )
        return [limit]


@hookimpl
def queuety_middleware() -> dict[str, Callable[..., Middleware]]:
    return {"without_overlapping": WithoutOverlapping}
