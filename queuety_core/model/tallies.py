"""Settled runs in a form that is cheap enough to build for every job of a fast worker."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(slots=True)
class RunTally:
    """Runs of one job name: each one's job and length, and how many of them failed."""

    ids: list[int] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    failed: int = 0


@dataclass(frozen=True)
class RunCounter:
    """A run observer that is given a tally for each name, in place of a report for each run."""

    add: Callable[[Mapping[str, RunTally]], None]
