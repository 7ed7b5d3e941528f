"""What trials measured, grouped so that sides can be compared."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from harness.catalog import names_of
from harness.trial import Figures


@dataclass(frozen=True)
class Sample:
    workload: str
    side: str
    case: str
    round: int
    figures: Figures
    error: str | None


@dataclass(frozen=True)
class Series:
    """One figure of one side and case, by round."""

    figure: str
    side: str
    case: str
    values: dict[int, float]

    @property
    def median(self) -> float:
        return statistics.median(self.values.values())

    def ratios_to(self, other: "Series") -> list[float]:
        """The ratio in each round that both took part in."""
        return [value / other.values[n] for n, value in self.values.items() if n in other.values]


def collect(samples: Iterable[Sample]) -> list[Series]:
    """Group the samples of one workload, in the order of their first appearance."""
    values: dict[str, dict[tuple[str, str], dict[int, float]]] = {}
    for sample in samples:
        for figure, value in sample.figures.items():
            by_round = values.setdefault(figure, {}).setdefault((sample.side, sample.case), {})
            by_round[sample.round] = value
    return [
        Series(figure, side, case, by_round)
        for figure, rows in values.items()
        for (side, case), by_round in rows.items()
    ]


def pick(series: Iterable[Series], figure: str, side: str, case: str | None) -> Series | None:
    """Of the series that `case` selects, or of all if it is None, the one of highest median."""
    own = (s for s in series if (s.figure, s.side) == (figure, side))
    matches = [s for s in own if case in (None, *names_of(s.case))]
    return max(matches, key=lambda s: s.median, default=None)
