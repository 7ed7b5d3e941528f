"""The order in which a queue's jobs are claimed."""

import math
from bisect import bisect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from queuety_core import JobRow

Place: TypeAlias = tuple[int, str, int]
"""A ready job's negated priority, its group or "", and its id."""


def place_of(row: JobRow) -> Place:
    return -row.priority, row.group or "", row.id


def next_in_turn(
    ready: Sequence[Any], last_served: Mapping[int, str], is_full: Callable[[str], bool]
) -> int | None:
    """Return the job to claim of these sorted places. The groups of each priority take turns."""
    first = 0
    while first < len(ready):
        rank = ready[first][0]
        end = bisect(ready, (rank + 1,))
        turn = bisect(ready, (rank, last_served.get(-rank, ""), math.inf))
        for at, stop in ((turn, end), (first, turn)):
            while at < stop:
                _, group, job = ready[at]
                if not is_full(group):
                    return int(job)
                at = bisect(ready, (rank, group, math.inf))
        first = end
    return None
