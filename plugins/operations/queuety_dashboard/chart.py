"""The jobs that ended in the last hour, as the bars of a chart."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

MINUTES = 60
_SPANS = (12, 20, 40, MINUTES)  # Each has whole quarters, for the labels.


@dataclass(frozen=True)
class Bar:
    """The jobs that ended in one minute."""

    start: datetime
    done: int
    failed: int


@dataclass(frozen=True)
class Chart:
    """One bar for each minute, oldest first."""

    bars: list[Bar]
    top: int
    """The value at the top of the axis. Half of it is a round number too."""


def chart_of(counts: Mapping[tuple[Any, ...], int], first: int) -> Chart:
    """`counts` has the keys (status, minute), and `first` is the hour's first minute.

    A short history gets a shorter axis, so that its few bars fill the chart.
    """
    bars = [
        Bar(
            datetime.fromtimestamp(minute * 60, UTC),
            counts.get(("done", minute), 0),
            counts.get(("failed", minute), 0),
        )
        for minute in range(first, first + MINUTES)
    ]
    needed = next((MINUTES - n for n, bar in enumerate(bars) if bar.done or bar.failed), MINUTES)
    bars = bars[-next(span for span in _SPANS if span >= needed) :]
    tallest = max(bar.done + bar.failed for bar in bars)
    tops = (step * 10**power for power in range(20) for step in (4, 6, 8, 10, 20, 30))
    return Chart(bars, next(top for top in tops if top >= tallest))
