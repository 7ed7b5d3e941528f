"""The runners' reports that the settler writes in one transaction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from queuety_core.model.outcomes import Failure, Outcome
from queuety_core.model.rows import Claim, ClaimKey
from queuety_core.model.slots import Answer, Refund, Release, Take
from queuety_core.model.streams import Append

Runs: TypeAlias = Sequence[tuple[Claim, Outcome]]


class Start(NamedTuple):
    """A job is about to start. `then` is told until when its claim is safe."""

    claim: Claim
    then: Callable[[float], None]


class TakeRequest(NamedTuple):
    """A runner's requests for slots, and where the answers go."""

    takes: Sequence[Take]
    reply: Callable[[Sequence[Answer]], None]


class Appended(NamedTuple):
    """An entry for a stream, and whose it is."""

    claim: Claim
    entry: Append


@dataclass
class Batch:
    """Reports of each kind.

    One with `takes` or `refunds` has only those and `releases`: jobs are waiting for it.
    """

    runs: list[tuple[Claim, Outcome]] = field(default_factory=list)
    appends: list[Appended] = field(default_factory=list)
    flushes: list[Callable[[], None]] = field(default_factory=list)
    starts: list[Start] = field(default_factory=list)
    releases: list[Release] = field(default_factory=list)
    refunds: list[Refund] = field(default_factory=list)
    takes: list[TakeRequest] = field(default_factory=list)
    progress: dict[ClaimKey, tuple[float, str]] = field(default_factory=dict)
    failures: int = 0
    """How often writing it has failed, other than in an outage."""
    retry_at: float = 0.0
    is_bare: bool = False
    """Whether its outcome has been through `without_details`."""

    def __len__(self) -> int:
        return sum(map(len, self._reports())) + bool(self.progress)

    @property
    def has_a_job_twice(self) -> bool:
        """A worker can claim a job again after losing it, while the old run still reports."""
        return any(
            len({claim.id for claim, _ in reports}) < len(reports)
            for reports in (self.runs, self.starts)
        )

    def halves(self) -> list["Batch"]:
        """Split the batch, keeping the order. Progress is left out, since it only informs."""
        first, second, room = Batch(), Batch(), (len(self) + 1) // 2
        for ours, early, late in zip(*map(Batch._reports, (self, first, second)), strict=True):
            early += ours[:room]
            late += ours[room:]
            room -= len(early)
        return [half for half in (first, second) if half]

    def _reports(self) -> tuple[list[Any], ...]:
        about_slots = self.releases, self.refunds, self.takes
        return self.appends, self.flushes, self.runs, self.starts, *about_slots


def by_claim(appends: Sequence[Appended]) -> dict[Claim, list[Append]]:
    grouped: dict[Claim, list[Append]] = {}
    for claim, entry in appends:
        grouped.setdefault(claim, []).append(entry)
    return grouped


def size_of(runs: Runs) -> int:
    """Return the length of the outcomes' results and errors."""
    return sum(
        len(outcome.result or "") + sum(map(len, outcome.failure or ()))
        for _, outcome in runs
        if outcome.result or outcome.failure
    )


def without_details(outcome: Outcome) -> Outcome:
    """Return the outcome without the text that a database may have refused."""
    note = "The details of this run could not be stored."
    if outcome.result:
        return outcome.without_result(note)
    return outcome._replace(note=note, failure=outcome.failure and Failure("Error", note))
