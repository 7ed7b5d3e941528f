"""Takes and releases slots for running jobs, many requests to a transaction."""

import functools
import json
from collections.abc import Collection, Sequence

from queuety_core.model.rows import Claim, ClaimKey, JobRow, Query
from queuety_core.model.slots import (
    RESERVATION_SECONDS,
    Answer,
    Granted,
    NoRoom,
    NotClaimed,
    Refund,
    Release,
    Slot,
    Take,
)
from queuety_core.storage.database import Database
from queuety_core.storage.limit_state import LimitState
from queuety_core.storage.unit_of_work import UnitOfWork


def exchange(
    database: Database,
    releases: Sequence[Release],
    takes: Sequence[Take],
    refunds: Sequence[Refund] = (),
) -> list[Answer]:
    """In one transaction, apply the releases and refunds, and then answer each take in turn."""
    keys = [slot.key for take in takes for slot in take.slots]
    keys += [each.key for each in releases] + [refund.key for refund in refunds]
    latest = {ClaimKey.of(take.claim): take for take in takes}
    rows = [
        (*claim, json.dumps(take.holds) if take.holds else None, take.is_early)
        for claim, take in latest.items()
    ]

    def work(unit: UnitOfWork, claimed: Collection[ClaimKey]) -> list[Answer]:
        release(unit, releases)
        limits = unit.limits(keys)
        for refund in refunds:
            limits[refund.key].refund(refund)
        return [
            _take(unit, limits, take) if ClaimKey.of(take.claim) in claimed else NotClaimed()
            for take in takes
        ]

    return database.transact_locking(rows, keys, work)


def release(unit: UnitOfWork, releases: Sequence[Release]) -> None:
    def apply(each: Release, limit: LimitState) -> None:
        limit.release(each.claim.id, each.claim.token)
        limit.successors = each.successors

    for each in releases:
        unit.edit_limit(each.key, functools.partial(apply, each))


def _take(unit: UnitOfWork, limits: dict[str, LimitState], take: Take) -> Answer:
    claim = take.claim
    for slot in take.slots:
        if not limits[slot.key].admits(slot, claim, take.follows):
            return _refusal(unit, limits[slot.key], slot, take)
    lapses_at, spent = [], [slot for slot in take.slots if not slot.owned]
    for slot in take.slots:
        if slot.owned:
            limits[slot.key].hold(slot, claim, RESERVATION_SECONDS * take.is_early)
        else:
            lapses_at.append(limits[slot.key].spend(slot))
        if slot.key == claim.wait_key:
            limits[slot.key].keep_promise(claim.id)
    extra = take.extra and min(limits[slot.key].spare(take.extra) for slot in spent)
    extras = [limits[slot.key].spend_extra(slot, extra) for slot in spent] if extra else []
    return Granted(tuple(lapses_at), tuple(extras))


def _refusal(unit: UnitOfWork, limit: LimitState, slot: Slot, take: Take) -> NoRoom:
    """Read the holders' rows only if the answer may end the job, since a line can be long."""
    holders, checksums = tuple(map(int, limit.state.holders)), limit.checksums()
    refusal = NoRoom(slot.key, holders, checksums=frozenset(checksums.values()))
    if take.is_early:
        return refusal
    if slot.checksum in refusal.checksums:
        alike = [int(job) for job, each in checksums.items() if each == slot.checksum]
        if rows := [r for r in unit.store.select(Query(ids=alike)) if _does_for(r, take.claim)]:
            running = tuple(row.id for row in rows if not row.reserved)
            return refusal._replace(
                holders=running or holders, is_reserved=not running, has_original=True
            )
    return refusal._replace(is_reserved=not slot.waits and _any_is_reserved(unit, holders))


def _does_for(holder: JobRow, claim: Claim) -> bool:
    """Whether the holder is doing the very work that the claim would."""
    return not holder.cancelling and _work_of(holder) == _work_of(claim)


def _work_of(job: JobRow | Claim) -> object:
    marks = json.loads(job.payload_marks or "{}")
    marks.pop("positional", None)  # How an argument was passed does not change it.
    return job.name, job.payload, marks


def _any_is_reserved(unit: UnitOfWork, holders: Sequence[int]) -> bool:
    rows = unit.store.select(Query(ids=holders), bodies=False) if holders else []
    return any(row.holds and row.reserved for row in rows)
