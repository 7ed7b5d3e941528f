"""Locks that a runner has reserved for the jobs that it is about to run."""

import itertools
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from queuety_core import Run
from queuety_limits.slots import (
    RESERVATION_SECONDS,
    Answer,
    Granted,
    NoRoom,
    Slot,
    Take,
    described,
    slot_for,
)
from queuety_worker import RunnerHost

_MOST_RESERVED = 500
_LOOK_AHEAD_SECONDS = 0.04
_CONFIRM_SECONDS = 0.1


class Early(NamedTuple):
    """A request for a job that has not started."""

    serial: int
    claim: tuple[int, int]
    slots: list[Slot]
    take: Take


@dataclass
class _Reservation:
    """What one job has been promised."""

    claim: tuple[int, int]
    unused: list[Slot]
    answer: Answer
    answered_at: float
    holds: set[str]
    """Every key that the job's row lists. A later request must list them again."""
    used_at: float | None = None
    """When the job entered a lock that the database still shows as only reserved."""
    host: RunnerHost | None = None
    in_use: set[str] = field(default_factory=set)


class Reservations:
    """Plans one request for many jobs' locks, and keeps the answers until the jobs come."""

    def __init__(self) -> None:
        self._by_serial: dict[int, _Reservation] = {}
        self._planned_to = 0

    def can_share(self, host: RunnerHost, slot: Slot) -> bool:
        """Jobs can share a lock in turn if one thread runs all of them."""
        return host.is_serial and slot.capacity == 1 and slot.waits

    def plan(
        self, host: RunnerHost, first: int, slot: Slot, declares_holds: Mapping[str, bool]
    ) -> list[Early] | None:
        """Return requests for the jobs that follow the job `first`, which is asking for `slot`.

        None if there is nothing to plan. Otherwise previews have begun, and an `ask` must follow.
        """
        if host.serial <= self._planned_to:
            return None  # Or threads that were left out of one plan would each make a small one.
        # Listed before any write lets other threads start some of them, which would then ask alone.
        upcoming = [*itertools.islice(host.upcoming(), _MOST_RESERVED)]
        if not upcoming:
            return None
        self._forget_passed(host)
        host.begin_previews()
        requests, last_user = [], {slot.key: first}
        stop_at = time.monotonic() + _LOOK_AHEAD_SECONDS
        for serial, claim in upcoming:
            self._planned_to = serial
            pairs = (declares_holds.get(claim.name) and host.preview(claim, _expected_holds)) or {}
            slots, keys = [*pairs], [each.key for each in pairs]
            is_first_user = last_user.keys().isdisjoint(keys)
            if slots and (is_first_user or (len(slots) == 1 and self.can_share(host, slots[0]))):
                take = Take([*pairs.values()], keys, is_early=True, follows=last_user.get(keys[0]))
                requests.append(Early(serial, claim[:2], slots, take))
                last_user |= dict.fromkeys(keys, claim.id)
            if time.monotonic() > stop_at:
                break
        return requests

    def add(self, requests: Sequence[Early], answers: Sequence[Answer]) -> None:
        now = time.monotonic()
        for (serial, claim, slots, take), answer in zip(requests, answers, strict=True):
            self._by_serial[serial] = _Reservation(claim, slots, answer, now, {*take.holds})

    def use(self, host: RunnerHost, slot: Slot) -> Answer:
        """Return the answer that the job got in advance, if it still stands."""
        found, now = self._by_serial.get(host.serial), time.monotonic()
        if not found or slot not in found.unused or now - found.answered_at > RESERVATION_SECONDS:
            return None
        found.unused.remove(slot)
        if isinstance(found.answer, Granted):
            found.used_at, found.host = now, host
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

    def to_confirm(self, now: float) -> Iterator[tuple[RunnerHost, tuple[int, int], list[str]]]:
        """Yield the jobs that have been in their locks so long that rivals may be skipped."""
        for serial, each in self._by_serial.copy().items():
            if each.host and each.in_use and now - (each.used_at or now) > _CONFIRM_SECONDS:
                yield each.host, each.claim, self.holds_of(serial, ())

    def _forget_passed(self, host: RunnerHost) -> None:
        """Drop those of earlier jobs, which have ended or were taken back."""
        running = host.running()
        for passed in [n for n in self._by_serial if n < host.serial and n not in running]:
            del self._by_serial[passed]


def _expected_holds(run: Run, job: Any) -> dict[Slot, Slot]:
    """Return the locks that a job's middleware says it will take, each with its described form."""
    return {
        (slot := slot_for(limit, run, owned=True)): described(slot, limit, run)
        for layer in run.middleware
        if hasattr(layer, "expected_holds")
        for limit in layer.expected_holds(job)
    }
