"""What a running job asks of a limit, and the answers that it can get."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from queuety_core.model.rows import Claim


class Slot(NamedTuple):
    """Room for one job in the limit whose cell is `key`."""

    key: str
    capacity: int
    lapse: float | None
    owned: bool
    """True for a lock, which the claim releases. False for a rate limit, which only lapses."""
    label: str
    waits: bool
    """Whether the job would wait for room, and so must not overtake those already waiting."""


class Take(NamedTuple):
    """A claim's request for several slots: all of them or none."""

    claim: Claim
    slots: Sequence[Slot]
    holds: Sequence[str]
    """Every key that the claim has asked to own. Settling releases these."""


class Release(NamedTuple):
    """A claim gives up its slot under `key`."""

    claim: Claim
    key: str


class Granted(NamedTuple):
    """The claim has all the slots that it asked for."""


class NoRoom(NamedTuple):
    """The limit under `key` is full, so no slot was taken."""

    key: str
    holders: tuple[int, ...] = ()


class NotClaimed(NamedTuple):
    """The job has ended or belongs to another worker by now, so no slot was taken."""


Answer: TypeAlias = Granted | NoRoom | NotClaimed
