"""The records about groups and caps."""

from dataclasses import dataclass, field
from typing import NamedTuple

from queuety_core.model.rows import Query


class Caps(NamedTuple):
    """How many jobs may run at once over all workers: in a queue, and in each of its groups."""

    concurrency: int | None = None
    group_concurrency: int | None = None


@dataclass(frozen=True)
class GroupInfo:
    """One group of a queue. The jobs without a group have the name None, and no group cap."""

    name: str | None
    ready: int
    running: int
    caps: Caps = field(default_factory=Caps)


@dataclass(frozen=True, kw_only=True)
class GroupQuery(Query):
    """A query within one group. Only a store that supports groups may be given one."""

    group: str
