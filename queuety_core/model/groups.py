"""The caps that a claim keeps to."""

from typing import NamedTuple


class Caps(NamedTuple):
    """How many jobs may run at once over all workers: in a queue, and in each of its groups."""

    concurrency: int | None = None
    group_concurrency: int | None = None


NO_CAPS = Caps()
