"""`UniqueJob`: one running job per key, over all workers."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from queuety_core import (
    Limit,
    Locked,
    Middleware,
    WhenBlocked,
    as_name,
    as_when_blocked,
    current,
    hookimpl,
)

__all__ = ["Locked", "UniqueJob"]


@dataclass(frozen=True)
class UniqueJob:
    """Holds `key`, by default the job's name, for as long as what it wraps runs.

    Without `when_blocked`, a blocked job is skipped if it is the holder's like, and else waits. A
    `key` says which jobs are alike. Without one, they must have the same payload.

    To keep a second job from being pushed at all, use the push option `unique`.
    """

    key: str | None = None
    _: KW_ONLY
    when_blocked: WhenBlocked | None = None

    def __post_init__(self) -> None:
        if self.when_blocked is not None:
            as_when_blocked(self.when_blocked)
        if self.key is not None:
            object.__setattr__(self, "key", as_name(self.key, "key"))

    def handle(self, job: Any, next: Callable[[Any], Any]) -> Any:
        with current().hold(*self.expected_holds(job)):
            return next(job)

    def expected_holds(self, job: Any) -> list[Limit]:
        """Lets a runner reserve the locks of many jobs in one transaction."""
        run = current()
        key = self.key or run.name
        limit = Limit(
            key=f"unique_job:{key}",
            label=f'the unique key "{key}"',
            when_blocked=self.when_blocked
            or ("skip" if self.key and not run.is_awaited else "defer"),
            skips_copies=not (self.key or self.when_blocked),
        )
        return [limit]


@hookimpl
def queuety_middleware() -> dict[str, Callable[..., Middleware]]:
    return {"unique_job": UniqueJob}
