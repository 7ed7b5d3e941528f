"""Bundles: claims of one name that a runner is given as one task."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from queuety_core import Claim, Host, Outcome, Queuety, Stopper

if TYPE_CHECKING:
    from queuety_core import Pipeline

Outcomes = Sequence[Outcome | None]
"""One for each claim of a bundle. None leaves that claim to a smaller bundle."""


class Bundling(NamedTuple):
    """Up to `size` claims gather for at most `wait` seconds. `run` is given two or more."""

    size: int
    wait: float
    run: Callable[["Pipeline", Sequence[Claim], Host, Stopper], Outcomes]


@dataclass(eq=False)
class Bundle:
    """The claims of one task, and those that wait for the tasks after it."""

    claims: list[Claim]
    rest: list[Claim] = field(default_factory=list)
    is_sequel: bool = False
    """Whether it is part of a bundle that has run, and left claims without an outcome."""
    expected_seconds: float = math.inf
    stopped: set[Claim] = field(default_factory=set)
    """The claims that were cancelled or lost during the task."""

    def add(self, claim: Claim) -> None:
        """A woken job goes first, since a limit lets it pass those that still wait."""
        leads = claim.wait_key and not (self.claims and self.claims[0].wait_key)
        self.claims.insert(0 if leads else len(self.claims), claim)

    def after(self, outcomes: Outcomes) -> tuple[list[tuple[Claim, Outcome]], "Bundle | None"]:
        """Return the runs to settle, and the bundle to run next.

        That is half as large after a failure, and twice as large after a success. So one bad job
        is found in a few tasks, and a failure of all costs little more than a task for each.
        """
        pairs = list(zip(self.claims, outcomes, strict=True))
        runs = [(claim, outcome) for claim, outcome in pairs if outcome]
        left = [claim for claim, outcome in pairs if not outcome] + self.rest
        runs += [(claim, Outcome("returned")) for claim in left if claim in self.stopped]
        if not (left := [claim for claim in left if claim not in self.stopped]):
            return runs, None
        went_well = any(it.kind in ("done", "deferred") for _, it in runs)
        size = 2 * len(pairs) if went_well else max(1, len(pairs) // 2)
        return runs, Bundle(left[:size], left[size:], is_sequel=True)


def bundlings_of(app: Queuety) -> dict[str, Bundling]:
    offers = app.plugins.hook.queuety_bundles(app=app)
    return {name: bundling for offer in offers for name, bundling in offer.items()}


def run_bundle(
    bundling: Bundling | None,
    pipeline: "Pipeline",
    claims: Sequence[Claim],
    host: Host,
    stopper: Stopper,
) -> Outcomes:
    """`bundling` is None in a runner whose code has changed since the claims were gathered."""
    if len(claims) == 1:
        return [pipeline.run(claims[0], host, stopper)]
    return bundling.run(pipeline, claims, host, stopper) if bundling else [None] * len(claims)
