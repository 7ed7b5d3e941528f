"""Takes and releases slots for running jobs, many requests to a transaction."""

import json
from collections.abc import Sequence

from queuety_core.model.rows import ClaimKey
from queuety_core.model.slots import Answer, Granted, NoRoom, NotClaimed, Release, Take
from queuety_core.storage.limit_state import LimitState
from queuety_core.storage.unit_of_work import UnitOfWork


def exchange(unit: UnitOfWork, releases: Sequence[Release], takes: Sequence[Take]) -> list[Answer]:
    """Apply the releases, then answer each take in turn."""
    rows = [(t.claim.id, t.claim.token, json.dumps(t.holds) if t.holds else None) for t in takes]
    stale = unit.superseded([take.claim for take in takes])
    claimed = unit.store.amend(["holds"], rows, {}) if rows else {}
    keys = [release.key for release in releases] + [s.key for take in takes for s in take.slots]
    limits = unit.limits(keys)
    for claim, key in releases:
        limits[key].release(claim.id, claim.token)
    return [
        _take(limits, take)
        if take.claim.id in claimed and ClaimKey.of(take.claim) not in stale
        else NotClaimed()
        for take in takes
    ]


def _take(limits: dict[str, LimitState], take: Take) -> Answer:
    claim = take.claim
    for slot in take.slots:
        # If a woken job had to queue again at its other limits, two limits could pass it to and
        # fro for ever. So a job that any key has woken may pass the waiters of all.
        if not limits[slot.key].admits(slot, claim.id, woken=claim.wait_key is not None):
            return NoRoom(slot.key, tuple(map(int, limits[slot.key].state.holders)))
    for slot in take.slots:
        limits[slot.key].take(slot, claim.id, claim.token)
        if slot.key == claim.wait_key:
            limits[slot.key].keep_promise()
    return Granted()
