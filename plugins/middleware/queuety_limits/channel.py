"""Takes and releases slots for running jobs, many requests to a transaction."""

import functools
from collections.abc import Sequence

from pydantic_core import to_json

from queuety_core import Claim, ClaimKey, JobRow, Opening, Query, Request, StoredValue, Transaction
from queuety_limits.arrivals import Arrivals
from queuety_limits.keeper import Limits
from queuety_limits.keys import limits_of
from queuety_limits.lock_order import LockOrder
from queuety_limits.slots import (
    RESERVATION_SECONDS,
    Answer,
    Granted,
    NoRoom,
    Refund,
    Release,
    Slot,
    Take,
)
from queuety_limits.state import LimitState


def opening(order: LockOrder, requests: Sequence[Request]) -> Opening:
    """List each taker's keys in its row, so that settling frees them whatever happens next."""
    takes = _takes(requests)
    latest = {claim[:2]: take for claim, take in takes}
    rows = [
        (*claim, to_json(take.holds).decode() if take.holds else None, take.is_early)
        for claim, take in latest.items()
    ]
    keys = [slot.key for _, take in takes for slot in take.slots]
    # A batch in which nobody takes a slot goes with outcomes, whose rows must be locked first.
    given_back = [each.body.key for each in requests if not isinstance(each.body, Take)]
    order.note({claim.wait_key for claim, _ in takes})
    return Opening(rows, keys and keys + given_back + order.first)


def exchange(tx: Transaction, requests: Sequence[Request]) -> list[Answer]:
    """Apply the releases and refunds, and then answer each take in turn."""
    limits = tx.part(Limits)
    for claim, body, is_repeat, *_ in requests:
        if claim and isinstance(body, Release):
            limits.edit(body.key, functools.partial(_release, claim, body))
        # Made twice, a refund would free slots that are in use.
        elif isinstance(body, Refund) and not is_repeat:
            limits.edit(body.key, functools.partial(LimitState.refund, refund=body))
    if not (takes := [(claim, take) for claim, take in _takes(requests) if take.slots]):
        return []
    claimed = tx.claimed({claim[:2] for claim, _ in takes})
    states = limits.states(slot.key for _, take in takes for slot in take.slots)
    return [
        _take(tx, states, claim, body)
        if claim and isinstance(body, Take) and claim[:2] in claimed
        else None
        for claim, body, *_ in requests
    ]


def _takes(requests: Sequence[Request]) -> list[tuple[Claim, Take]]:
    return [(claim, body) for claim, body, *_ in requests if claim and isinstance(body, Take)]


def _release(claim: Claim, release: Release, limit: LimitState) -> None:
    limit.release(claim.id, claim.token)
    limit.successors = release.successors


def _take(tx: Transaction, limits: dict[str, LimitState], claim: Claim, take: Take) -> Answer:
    for slot in take.slots:
        if not limits[slot.key].admits(slot, claim, take.follows):
            return _refusal(tx, limits[slot.key], slot, claim, take)
    lapses_at, spent = [], [slot for slot in take.slots if not slot.owned]
    for slot in take.slots:
        if slot.owned:
            limits[slot.key].hold(slot, claim, RESERVATION_SECONDS * take.is_early)
        else:
            lapses_at.append(limits[slot.key].spend(slot))
        if claim.wait_key and slot.key in limits_of(claim.wait_key):
            limits[slot.key].keep_promise(claim.wait_key, claim.id)
            tx.app.part(Arrivals).note(ClaimKey.of(claim), slot.key)
    extra = take.extra and min(limits[slot.key].spare(take.extra) for slot in spent)
    extras = [limits[slot.key].spend_extra(slot, extra) for slot in spent] if extra else []
    return Granted(tuple(lapses_at), tuple(extras))


def _refusal(tx: Transaction, limit: LimitState, slot: Slot, claim: Claim, take: Take) -> NoRoom:
    """Read the holders' rows only if the answer may end the job, since a line can be long."""
    holders, checksums = tuple(map(int, limit.state.holders)), limit.checksums()
    refusal = NoRoom(slot.key, holders, checksums=frozenset(checksums.values()))
    if take.is_early:
        return refusal
    if slot.checksum in refusal.checksums:
        alike = [int(job) for job, each in checksums.items() if each == slot.checksum]
        if rows := [r for r in tx.store.select(Query(ids=alike)) if _does_for(tx, r, claim)]:
            running = tuple(row.id for row in rows if not row.reserved)
            return refusal._replace(
                holders=running or holders, is_reserved=not running, has_original=True
            )
    return refusal._replace(is_reserved=not slot.waits and _any_is_reserved(tx, holders))


def _does_for(tx: Transaction, holder: JobRow, claim: Claim) -> bool:
    """Whether the holder is doing the very work that the claim would."""
    return not holder.cancelling and _work_of(tx, holder) == _work_of(tx, claim)


def _work_of(tx: Transaction, job: JobRow | Claim) -> object:
    text = job.payload_text if isinstance(job, Claim) else job.payload
    marks = tx.app.codec.comparable_marks(StoredValue(text, job.payload_marks))
    marks.pop("positional", None)  # How an argument was passed does not change it.
    return job.name, text, marks


def _any_is_reserved(tx: Transaction, holders: Sequence[int]) -> bool:
    rows = tx.select(Query(ids=holders)) if holders else []
    return any(row.holds and row.reserved for row in rows)
