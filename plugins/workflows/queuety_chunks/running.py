"""Turns the claims of a chunk into one call, and that into an outcome for each."""

import logging
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from queuety_core import Claim, Host, Outcome, Run, Stopper, TimeLimit, one_line

if TYPE_CHECKING:
    from queuety_core import Pipeline

log = logging.getLogger("queuety")


def run_chunk(
    field: str,
    pipeline: "Pipeline",
    claims: Sequence[Claim],
    host: Host,
    stopper: Stopper,
    *,
    timeout: float | None = None,
) -> list[Outcome | None]:
    """`field` names the list, in which each job has one item. `timeout` is the worker's."""
    outcomes: dict[int, Outcome | None] = {}
    members: dict[Claim, Any] = {}
    for claim, job in zip(claims, _built(pipeline, claims, host, timeout), strict=True):
        if len(getattr(job, field, ())) == 1:
            members[claim] = job
        else:  # It does not fit, or has expired, say. Its own run tells which.
            outcomes[claim.id] = pipeline.run(claim, host, Stopper())
    if len(fit := list(members)) == 1:
        outcomes[fit[0].id] = pipeline.run(fit[0], host, stopper)
    elif fit:
        call = object.__new__(type(first := members[fit[0]]))
        vars(call).update(
            vars(first), **{field: [getattr(it, field)[0] for it in members.values()]}
        )
        ended = pipeline.run_together(fit, call, host, stopper)
        shares = _shared(ended, fit) if isinstance(ended, Outcome) else ended
        outcomes |= {claim.id: outcome for claim, outcome in zip(fit, shares, strict=True)}
    return [outcomes[claim.id] for claim in claims]


def _built(
    pipeline: "Pipeline", claims: Sequence[Claim], host: Host, timeout: float | None
) -> list[Any]:
    """A validator may hang. The worker then kills this runner, and runs the jobs singly."""
    if timeout:
        host.set_deadline(claims[0], TimeLimit(time.monotonic() + timeout, timeout))
    jobs = [
        pipeline.preview(claim, host, pipeline.admit if claim.options_json else _itself)
        for claim in claims
    ]
    if timeout:
        host.set_deadline(claims[0], None)
    return jobs


def _itself(run: Run, job: Any) -> Any:
    return job


def _shared(outcome: Outcome, claims: Sequence[Claim]) -> list[Outcome | None]:
    """All may wait together. Whatever else a call comes to, one member may be the only cause."""
    first = claims[0]
    if outcome.failure:
        text = "A call of %s for %d jobs failed, so smaller calls follow: %s"
        log.warning(text, first.name, len(claims), one_line(str(outcome.failure)[:500]))
    if outcome.kind != "deferred":
        return [None] * len(claims)
    # A limit has a line for each group and priority, and the outcome names that of the first.
    turn, bare = (first.group, first.priority), outcome._replace(attached=())
    return [outcome] + [
        None if outcome.wait_key and (claim.group, claim.priority) != turn else bare
        for claim in claims[1:]
    ]
