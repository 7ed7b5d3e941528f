"""The records about groups and caps."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Caps(NamedTuple):
    """How many jobs may run at once over all workers: in a queue, and in each of its groups."""

    concurrency: int | None = None
    group_concurrency: int | None = None


NO_CAPS = Caps()


@dataclass(frozen=True)
class GroupInfo:
    """One group of a queue. The jobs without a group have the name None, and no group cap."""

    name: str | None
    ready: int
    running: int
    caps: Caps = field(default_factory=Caps)
