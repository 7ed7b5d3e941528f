"""What a running job asks of a limit, and the answers that it can get."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from queuety_core import (
    InvalidArgument,
    Limit,
    Run,
    WhenBlocked,
    as_integer,
    as_key,
    as_seconds,
    as_when_blocked,
    storable,
)
from queuety_limits.keys import limit_key

BLOCK_SECONDS = 0.05
"""How long a runner may use a rate limit's extra slots. They lapse that much later."""

RESERVATION_SECONDS = 0.25
"""How long a runner may rely on a reserved lock. One that lapses does so that much later."""


class Slot(NamedTuple):
    """Room for one job in the limit whose cell is `key`."""

    key: str
    capacity: int
    lapse: float | None
    owned: bool
    """True for a lock, which the claim releases. False for a rate limit, which only lapses."""
    waits: bool
    """Whether the job would wait for room, and so must not overtake those already waiting."""
    cost: int | None = None
    """How much of a rate limit's capacity the job uses, if that is not simply one."""
    checksum: int | None = None
    """A checksum of the job's name and payload, if the lock skips a copy of its holder."""
    label: str = ""
    name: str = ""
    """The limit's own key. Only `described` fills in these two, as they may be shown."""


class Take(NamedTuple):
    """A claim's request for several slots: all of them or none."""

    slots: Sequence[Slot]
    holds: Sequence[str]
    """Every key that the claim has asked to own. Settling releases these."""
    extra: int = 0
    """How many more of each rate limit's slots the runner could use within `BLOCK_SECONDS`."""
    is_early: bool = False
    """Whether the job has not started yet, so that its locks are only reserved for it."""
    follows: int | None = None
    """A job that the same thread runs just before this one, and whose lock it may share."""


class Release(NamedTuple):
    """A claim gives up its slot under `key`."""

    key: str
    successors: int = 0
    """How many of the lock's waiters the runner could run one after another, in a moment."""


class Refund(NamedTuple):
    """Gives back a rate limit's slots that a runner took as `extra`, and did not use."""

    key: str
    lapses_at: float
    slots: int


class Granted(NamedTuple):
    """The claim has all the slots that it asked for."""

    lapses_at: tuple[float, ...] = ()
    """For each slot of a rate limit, when it lapses, on the database's clock."""
    extras: tuple[Refund, ...] = ()
    """For each, the extra slots that came with it, in the form that would give all of them back."""


class NoRoom(NamedTuple):
    """The limit under `key` is full, so no slot was taken."""

    key: str
    holders: tuple[int, ...] = ()
    is_reserved: bool = False
    """Whether a holder may not be running, so that the job must not be skipped because of it."""
    checksums: frozenset[int] = frozenset()
    """Those of the holders' slots. A job that has another one is no copy of a holder."""
    has_original: bool = False
    """Whether a holder has the job's own name and payload."""

    def lets_park(self, slot: Slot) -> bool:
        """Whether a job may wait on this answer, though it is not of the moment or not its own."""
        return slot.waits and slot.key == self.key and slot.checksum not in self.checksums


Answer: TypeAlias = Granted | NoRoom | None
"""None if the job has ended or belongs to another worker by now, so that no slot was taken."""


def waits_for_room(when_blocked: WhenBlocked, has_begun: bool) -> bool:
    # Skipping a job that has run in part would leave its work half done.
    return as_when_blocked(when_blocked) == "defer" or (when_blocked == "skip" and has_begun)


def slot_for(limit: Limit, run: Run, *, owned: bool) -> Slot:
    claim = run.claim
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
        waits,
        None if limit.cost is None else as_integer(limit.cost, "cost", least=0),
        zlib.crc32((claim.name + claim.payload_text).encode()) if limit.skips_copies else None,
    )


def described(slot: Slot, limit: Limit, run: Run) -> Slot:
    """Add the texts that are stored. Masking is slow, and most quick jobs send no request."""
    return Slot._make((*slot[:-2], storable(run.filtered(limit.label)), run.filtered(limit.key)))
