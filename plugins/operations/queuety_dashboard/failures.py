"""Groups failed jobs, so that the exception behind an outage comes first."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class FailureCount:
    """How many failed jobs share an exception, a name and a queue."""

    error_class: str | None
    name: str
    queue: str
    count: int


@dataclass(frozen=True)
class FailureGroup:
    """One row of the table. Its names and queues are in the order of their failures."""

    filters: Mapping[str, str]
    """Selects exactly these jobs. Empty if no filter can."""
    error_class: str | None
    count: int
    names: list[str]
    queues: list[str]


def group(counts: Iterable[FailureCount], chosen: Mapping[str, str]) -> list[FailureGroup]:
    """Group by exception, largest first. Once an exception is chosen, group by job and queue."""
    columns = ["name", "queue"] if "error_class" in chosen else ["error_class"]
    members = defaultdict(list)
    for count in counts:
        if all(chosen.get(c) in (None, vars(count)[c]) for c in ("error_class", "name", "queue")):
            members[tuple(vars(count)[column] for column in columns)].append(count)
    groups = [
        FailureGroup(
            {**chosen, **dict(zip(columns, key, strict=True))} if all(key) else {},
            parts[0].error_class,
            sum(part.count for part in parts),
            _ranked(parts, "name"),
            _ranked(parts, "queue"),
        )
        for key, parts in members.items()
    ]
    return sorted(groups, key=lambda g: (-g.count, g.error_class or "", g.names, g.queues))


def _ranked(parts: Iterable[FailureCount], column: str) -> list[str]:
    totals = Counter[str]()
    for part in parts:
        totals[vars(part)[column]] += part.count
    return sorted(totals, key=lambda value: (-totals[value], value))
