"""How closely a series of calls kept to a quota in a sliding window."""

import bisect
import itertools
import statistics
from collections.abc import Sequence


def percent_used(times: Sequence[float], costs: Sequence[int], quota: int, window: float) -> float:
    """The window over the mean time that it took to spend more than the quota, from each call on.

    Total cost over total time would flatter a short run, whose first window is spent at once.
    """
    spent = [0, *itertools.accumulate(costs)]
    spans = [
        times[bisect.bisect_right(spent, before + quota) - 1] - began
        for began, before in zip(times, spent, strict=False)
        if before + quota < spent[-1]
    ]
    return 100 * window / statistics.mean(spans)


def most_within(times: Sequence[float], seconds: float) -> int:
    """The most of these sorted times that any span of that length holds."""
    return max(bisect.bisect_left(times, began + seconds) - n for n, began in enumerate(times))
