"""Limits that middleware puts on a job, and what a job does when one blocks it."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from queuety_core.base.arguments import Duration, as_integer, as_key, as_seconds, storable
from queuety_core.base.errors import InvalidArgument, Locked, suggestion
from queuety_core.model.keys import limit_key
from queuety_core.model.rows import Claim
from queuety_core.model.slots import Slot

WhenBlocked: TypeAlias = Literal["defer", "skip", "fail"]


def as_when_blocked(value: WhenBlocked) -> WhenBlocked:
    """Return a valid `when_blocked`, or raise an error that names the argument."""
    if value not in (choices := get_args(WhenBlocked)):
        raise InvalidArgument(
            f'when_blocked must be "defer", "skip" or "fail", not {value!r}.'
            + suggestion(str(value), choices)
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


def waits_for_room(when_blocked: WhenBlocked, has_begun: bool) -> bool:
    # Skipping a job that has run in part would leave its work half done.
    return as_when_blocked(when_blocked) == "defer" or (when_blocked == "skip" and has_begun)


def slot_for(limit: Limit, claim: Claim, filtered: Callable[[str], str], *, owned: bool) -> Slot:
    waits = waits_for_room(limit.when_blocked, bool(claim.begun))
    if limit.lapse is None and not owned:
        raise InvalidArgument("A limit that is spent needs a lapse, or its slots never return.")
    if limit.cost is not None and owned:
        raise InvalidArgument("Only a limit that is spent can have a cost.")
    return Slot(
        limit_key(as_key(limit.key)),
        as_integer(limit.capacity, "capacity"),
        None if limit.lapse is None else as_seconds(limit.lapse, "lapse", positive=True),
        owned,
        storable(filtered(limit.label)),
        waits,
        None if limit.cost is None else as_integer(limit.cost, "cost", least=0),
        zlib.crc32((claim.name + claim.payload).encode()) if limit.skips_copies else None,
        filtered(limit.key),
    )
