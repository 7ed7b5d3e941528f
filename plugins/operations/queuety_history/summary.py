"""What is kept of one job name's runs: two counts, and two histograms whose size is bounded."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

# Each bin is a tenth wider than the one before, so its middle is within 5% of all that it holds.
_GROWTH = 1.1
_SHORTEST, _LONGEST = 1e-4, 1e7


class Histogram:
    """Durations, as the number of runs in each bin. Histograms can be added; percentiles cannot."""

    def __init__(self, bins: Mapping[str, float] | None = None) -> None:
        self.bins = defaultdict(float, {int(bin): runs for bin, runs in (bins or {}).items()})

    def add_sample(self, sample: Sequence[float], runs: float) -> None:
        """Add durations that together stand for so many runs."""
        for seconds in sample:
            bounded = min(max(seconds, _SHORTEST), _LONGEST)
            self.bins[round(math.log(bounded, _GROWTH))] += runs / len(sample)

    def add(self, other: "Histogram") -> None:
        for bin, runs in other.bins.items():
            self.bins[bin] += runs

    def percentile(self, percent: float) -> float | None:
        """Return the shortest duration that at least this share of the runs stayed within."""
        left = sum(self.bins.values()) * percent / 100
        for bin in sorted(self.bins):
            if (left := left - self.bins[bin]) < 1e-6:
                return float(f"{_GROWTH**bin:.3g}")
        return None

    def stored(self) -> dict[str, float]:
        return {str(bin): round(runs, 2) for bin, runs in self.bins.items()}


@dataclass
class Summary:
    """The runs of one name, over some time."""

    runs: int = 0
    failed: int = 0
    wait: Histogram = field(default_factory=Histogram)
    run: Histogram = field(default_factory=Histogram)

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Summary":
        wait, run = Histogram(stored["wait"]), Histogram(stored["run"])
        return cls(stored["runs"], stored["failed"], wait, run)

    def stored(self) -> dict[str, Any]:
        return vars(self) | {"wait": self.wait.stored(), "run": self.run.stored()}

    def add(self, other: "Summary") -> None:
        self.runs += other.runs
        self.failed += other.failed
        self.wait.add(other.wait)
        self.run.add(other.run)
