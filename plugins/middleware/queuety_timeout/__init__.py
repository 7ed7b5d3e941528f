"""`Timeout`: stops a job that runs too long."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from queuety_core import Duration, JobTimeout, Middleware, as_seconds, current, hookimpl

__all__ = ["JobTimeout", "Timeout"]


@dataclass(frozen=True)
class Timeout:
    """Stops what it wraps after `seconds`, and raises `JobTimeout` in its place.

    In a worker, code that cannot be interrupted is killed with its process about a second later.
    """

    seconds: Duration

    def __post_init__(self) -> None:
        as_seconds(self.seconds, "seconds", positive=True)

    def handle(self, job: Any, next: Callable[[Any], Any]) -> Any:
        with current().deadline(self.seconds):
            return next(job)


@hookimpl
def queuety_middleware() -> dict[str, Callable[..., Middleware]]:
    return {"timeout": Timeout}
