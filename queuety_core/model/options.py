"""The options of a job's class and of a push."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypedDict

from queuety_core.base.arguments import MAX_INT, Duration, as_integer, as_name
from queuety_core.base.errors import InvalidArgument, suggestion
from queuety_core.model.backoff import Backoff, check_backoff

DEFAULT_MAX_ATTEMPTS = 5


class JobOptions(TypedDict, total=False):
    """The class keywords of a `Dispatchable`, and the arguments of `@job`."""

    name: str
    queue: str
    priority: int
    max_attempts: int
    backoff: Backoff
    unique: bool | str
    unique_until: Literal["ended", "started"]


class PushOptions(TypedDict, total=False):
    """The options of a push. One that is absent or None is taken from the job's class."""

    queue: str | None
    delay: Duration | None
    at: datetime | None
    priority: int | None
    max_attempts: int | None
    unique: bool | str | None
    unique_until: Literal["ended", "started"] | None
    meta: Mapping[str, Any] | None


@dataclass(frozen=True)
class Defaults:
    """A job's checked options."""

    queue: str = "default"
    priority: int = 0
    max_attempts: int | None = None
    backoff: Backoff | None = None
    unique: bool | str = False
    unique_until: str = "ended"

    def __post_init__(self) -> None:
        object.__setattr__(self, "queue", as_name(self.queue, "queue"))
        as_integer(self.priority, "priority", least=-MAX_INT)
        if self.max_attempts is not None:
            as_integer(self.max_attempts, "max_attempts")
        if self.backoff is not None:
            check_backoff(self.backoff)
        if not isinstance(self.unique, bool):
            object.__setattr__(self, "unique", as_name(self.unique, "unique"))
        if self.unique_until not in ("ended", "started"):
            raise InvalidArgument(
                f'unique_until must be "ended" or "started", not {self.unique_until!r}.'
            )


def check_option_names(given: Mapping[str, Any], known: Mapping[str, Any]) -> None:
    for name in given:
        if name not in known:
            raise InvalidArgument(f'There is no option "{name}".{suggestion(name, known)}')
