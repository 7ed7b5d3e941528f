"""Stores the history: a cell for each name and stretch of time, which expires when it is too old.

Every run is added three times, to stretches of a length that suits the hour, the day and the week.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from queuety_core import Queuety, Transaction
from queuety_history.summary import Summary

MOST_NAMES = 200
OTHER_NAMES = ""
"""Stands for all the names beyond `MOST_NAMES`. No job can have this name."""

_NAMES = "history:names"
_MOST_BYTES = 2**20


@dataclass(frozen=True)
class Period:
    """A time that the history can be asked about, and the length of its stretches, in seconds."""

    name: str
    length: int
    stretch: int

    def start_of(self, moment: float) -> int:
        """Return when the stretch that holds this moment began."""
        return int(moment // self.stretch) * self.stretch

    def since(self, now: float) -> int:
        return self.start_of(now - self.length)

    def expiry(self, now: float) -> int:
        """Return when the current stretch stops being part of the period."""
        return self.start_of(now) + self.stretch + self.length

    @property
    def prefix(self) -> str:
        return f"history:{self.name}:"

    def key(self, start: int, job_name: str) -> str:
        return f"{self.prefix}{start:012}:{job_name}"


PERIODS = {
    "hour": Period("hour", 3600, 300),
    "day": Period("day", 86400, 3600),
    "week": Period("week", 7 * 86400, 6 * 3600),
}


def add(tx: Transaction, summaries: Mapping[str, Summary], now: float) -> None:
    """Add runs. Workers take turns, since each locks the list of names."""
    listed = _admit(tx, sorted(summaries, key=lambda name: -summaries[name].runs), now)
    merged = defaultdict[str, Summary](Summary)
    for name, summary in summaries.items():
        merged[name if name in listed else OTHER_NAMES].add(summary)
    places = {
        period.key(period.start_of(now), name): (period, summary)
        for period in PERIODS.values()
        for name, summary in merged.items()
    }
    stored = tx.get_many(places)
    for key, (period, summary) in places.items():
        total = Summary.of(stored[key]) if key in stored else Summary()
        total.add(summary)
        _set(tx, key, total.stored(), period.expiry(now))


def read(app: Queuety, period: Period, now: float) -> dict[str, Summary]:
    """Return each name's runs since `period.since(now)`."""
    totals = defaultdict[str, Summary](Summary)
    after = period.key(period.since(now), OTHER_NAMES).removesuffix(":")
    for key, value in app.scan(period.prefix, after=after).items():
        totals[key.removeprefix(period.prefix).partition(":")[2]].add(Summary.of(value))
    return totals


def _admit(tx: Transaction, names: list[str], now: float) -> set[str]:
    """Return the names that have cells of their own. One keeps its place while it has any."""
    before: dict[str, int] = tx.get(_NAMES, {})
    expiries = {name: expiry for name, expiry in before.items() if expiry > now}
    expiry = PERIODS["week"].expiry(now)
    for name in names:
        if name in expiries or len(expiries) < MOST_NAMES:
            expiries[name] = expiry
    if expiries != before:
        _set(tx, _NAMES, expiries, max(expiries.values()))
    return set(expiries)


def _set(tx: Transaction, key: str, value: object, expiry: int) -> None:
    tx.set(key, value, expires_in=max(expiry - tx.now, 0), max_bytes=_MOST_BYTES)
