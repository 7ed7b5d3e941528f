"""Locks that a runner has reserved for the jobs that it is about to run."""

import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

from queuety_core.model.rows import Claim
from queuety_core.model.slots import RESERVATION_SECONDS, Answer, Granted, NoRoom, Slot
from queuety_worker.messages import RunJob, SlotRequest

_MOST_RESERVED = 500
_LOOK_AHEAD_SECONDS = 0.01
_CONFIRM_SECONDS = 0.1


@dataclass
class _Reservation:
    """What one job has been promised."""

    unused: list[Slot]
    answer: Answer
    answered_at: float
    holds: set[str]
    """Every key that the job's row lists. A later request must list them again."""
    used_at: float | None = None
    """When the job entered a lock that the database still shows as only reserved."""
    in_use: set[str] = field(default_factory=set)


class Reservations:
    """Plans one request for many jobs' locks, and keeps the answers until the jobs come."""

    def __init__(self, expected_holds: Callable[[Claim], list[Slot]], is_serial: bool) -> None:
        """`is_serial` says that one thread runs all the jobs, so they can share a lock in turn."""
        self._expected_holds = expected_holds
        self._is_serial = is_serial
        self._by_serial: dict[int, _Reservation] = {}
        self._planned_to = 0

    def can_share(self, slot: Slot) -> bool:
        return self._is_serial and slot.capacity == 1 and slot.waits

    def unplanned(self, upcoming: Iterable[RunJob]) -> list[RunJob]:
        return [job for job in upcoming if job[0] > self._planned_to][:_MOST_RESERVED]

    def plan(self, first: Claim, slot: Slot, upcoming: Sequence[RunJob]) -> list[SlotRequest]:
        """Return requests for the jobs that follow `first`, which is asking for `slot`."""
        requests, last_user = [], {slot.key: first.id}
        stop_at = time.monotonic() + _LOOK_AHEAD_SECONDS
        for serial, fields, _ in upcoming:
            self._planned_to, claim = serial, Claim._make(fields)
            slots = self._expected_holds(claim)
            keys = [each.key for each in slots]
            is_first_user = last_user.keys().isdisjoint(keys)
            if slots and (is_first_user or (len(slots) == 1 and self.can_share(slots[0]))):
                follows = last_user.get(keys[0])
                requests.append(SlotRequest(serial, slots, keys, is_early=True, follows=follows))
                last_user |= dict.fromkeys(keys, claim.id)
            if time.monotonic() > stop_at:
                break
        return requests

    def add(self, requests: Sequence[SlotRequest], answers: Sequence[Answer]) -> None:
        now = time.monotonic()
        for request, answer in zip(requests, answers, strict=True):
            reservation = _Reservation([*request.slots], answer, now, {*request.holds})
            self._by_serial[request.serial] = reservation

    def use(self, serial: int, slot: Slot) -> Answer | None:
        """Return the answer that the job got in advance, if it still stands."""
        found, now = self._by_serial.get(serial), time.monotonic()
        if not found or slot not in found.unused or now - found.answered_at > RESERVATION_SECONDS:
            return None
        found.unused.remove(slot)
        if isinstance(found.answer, Granted):
            found.used_at = now
            found.in_use.add(slot.key)
            return found.answer
        # A job may always park, but one that would be skipped needs an answer of the moment.
        may_park = isinstance(found.answer, NoRoom) and found.answer.lets_park(slot)
        return found.answer if may_park else None

    def holds_of(self, serial: int, asked: Collection[str]) -> list[str]:
        """Return the keys to list in a request by a running job, which also confirms its locks."""
        if found := self._by_serial.get(serial):
            found.holds.update(asked)
            found.used_at = None
        return list(found.holds if found else asked)

    def leave(self, serial: int, key: str) -> bool:
        """Note a release, and return whether the lock is still shown as only reserved."""
        if found := self._by_serial.get(serial):
            found.in_use.discard(key)
        return bool(found and found.used_at)

    def to_confirm(self, now: float) -> list[int]:
        """Return the jobs that have been in their locks so long that rivals may be skipped."""
        return [
            serial
            for serial, each in self._by_serial.copy().items()
            if each.in_use and each.used_at and now - each.used_at > _CONFIRM_SECONDS
        ]

    def forget_passed(self, serial: int, running: Collection[int]) -> None:
        """Drop those of earlier jobs, which have ended or were taken back."""
        for passed in [each for each in self._by_serial if each < serial and each not in running]:
            del self._by_serial[passed]
