"""Limits that middleware puts on a job, and what a job does when one blocks it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from queuety_core.base.arguments import Duration
from queuety_core.base.errors import InvalidArgument, Locked, suggestion

WhenBlocked: TypeAlias = Literal["defer", "skip", "fail"]
_CHOICES = get_args(WhenBlocked)


def as_when_blocked(value: WhenBlocked) -> WhenBlocked:
    """Return a valid `when_blocked`, or raise an error that names the argument."""
    if value not in _CHOICES:
        raise InvalidArgument(
            f'when_blocked must be "defer", "skip" or "fail", not {value!r}.'
            + suggestion(str(value), _CHOICES)
        )
    return value


@dataclass(frozen=True)
class Limit:
    """Room for `capacity` jobs under `key`, shared by all workers.

    A slot lapses `lapse` seconds after it was taken, if that is given. `label` names the limit in
    messages, as in "It is waiting for the lock on order 7". `error` makes the exception that
    `when_blocked="fail"` raises. A job that spends uses `cost` slots, or one. With
    `skips_copies`, a blocked job is skipped if a running holder has the same name and payload.
    """

    key: str
    label: str
    capacity: int = 1
    lapse: Duration | None = None
    when_blocked: WhenBlocked = "defer"
    error: Callable[[str], Exception] = Locked
    cost: int | None = None
    skips_copies: bool = False
