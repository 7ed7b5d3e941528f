"""Decides how many jobs to claim, and which runner gets each."""

import time
from collections import deque
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from queuety_core.model.outcomes import Outcome
from queuety_core.model.rows import Claim, ClaimKey
from queuety_core.worker.pool.prefetch import STALL_SECONDS, Pace
from queuety_core.worker.pool.runner_process import Child, Work
from queuety_core.worker.services.settler import Settler

if TYPE_CHECKING:
    from queuety_core.config.settings import WorkerSettings

_RETURNED = Outcome("returned")
_VERDICT_PATIENCE = 10.0


class Feeder:
    """Holds the work that no runner has yet. `children` is the pool's own list."""

    def __init__(
        self, settings: "WorkerSettings", children: Sequence[Child], settler: Settler
    ) -> None:
        self._settings = settings
        self._children = children
        self._settler = settler
        self._backlog: deque[Work] = deque()
        self._loners: deque[Work] = deque()
        self._verdicts: deque[tuple[Work, float]] = deque()
        self._fed_at = self._start_by = 0.0
        self.pace = Pace(settings.threads)

    @property
    def is_empty(self) -> bool:
        return not (self._backlog or self._loners or self._verdicts)

    @property
    def has_verdicts(self) -> bool:
        """Whether a crash or a kill waits for a runner to price it."""
        return bool(self._verdicts)

    def appetite(self) -> int:
        """Return how many jobs to claim now. Small top-ups wait until a thread needs them."""
        takers = self._takers()
        room = sum(map(self._room, takers)) - len(self._backlog) - len(self._loners)
        hungry = any(len(child.work) < self._settings.threads for child in takers)
        return max(room, 0) if hungry or room * 2 >= self.pace.ahead * len(takers) else 0

    def accept(self, claims: Sequence[Claim], lapses_at: float) -> None:
        """Take new claims, whose first lease runs out at `lapses_at` on the monotonic clock."""
        self._start_by = min(self._start_by, lapses_at) if self._backlog else lapses_at
        self._fed_at = time.monotonic()
        self._backlog += [(claim, None) for claim in claims if not claim.alone]
        self._loners += [(claim, None) for claim in claims if claim.alone]

    def ask_price(self, claim: Claim, verdict: Outcome) -> None:
        self._verdicts.append(((claim, verdict), time.monotonic()))

    def hand_back(self, unstarted: Collection[Work]) -> None:
        """Let any worker have these jobs. A verdict stays, for another runner to price."""
        for claim, verdict in unstarted:
            if verdict:
                self.ask_price(claim, verdict)
        self._settler.settle([(claim, _RETURNED) for claim, verdict in unstarted if not verdict])

    def withdraw(self, claims: Collection[ClaimKey]) -> None:
        for waiting in (self._backlog, self._loners):
            for work in [work for work in waiting if ClaimKey.of(work[0]) in claims]:
                waiting.remove(work)
                self.hand_back([work])

    def distribute(self, now: float, *, draining: bool) -> None:
        while self._verdicts and self._verdicts[0][1] + _VERDICT_PATIENCE <= now:
            claim, verdict = self._verdicts.popleft()[0]
            self._settler.settle([(claim, verdict or _RETURNED)])
        for child in self._children if self._verdicts or self._loners else ():
            if not child.takes_work:
                continue
            if self._verdicts and len(child.work) < self._settings.threads:
                child.give([self._verdicts.popleft()[0]])
            elif self._loners and not child.work and not draining:
                child.give([self._loners.popleft()])
                child.alone = True
        if self._backlog and not draining:
            self._feed()
        # What no runner can take soon goes back, for other workers to have.
        if self._backlog and (draining or now - self._fed_at > STALL_SECONDS):
            self.hand_back(self._backlog)
            self._backlog.clear()
        if draining:
            self.hand_back(self._loners)
            self._loners.clear()

    def _takers(self) -> list[Child]:
        takers = [child for child in self._children if child.takes_work]
        if self._loners and takers:
            takers.remove(min(takers, key=lambda child: len(child.work)))  # Let it empty.
        return takers

    def _room(self, child: Child) -> int:
        stalled = time.monotonic() - child.active_at > STALL_SECONDS and child.work
        window = self._settings.threads + (0 if stalled else self.pace.ahead)
        if self._settings.max_jobs:
            window = min(window, self._settings.max_jobs - child.served)
        return max(0, window - len(child.work))

    def _feed(self) -> None:
        """Give the backlog to the runners, so as to leave them equally loaded."""
        backlog, takers = self._backlog, sorted(self._takers(), key=lambda child: len(child.work))
        shares = dict.fromkeys(takers, 0)
        rooms = {child: room for child in takers if (room := self._room(child))}
        left = len(backlog)
        while left and rooms:
            child = min(rooms, key=lambda child: len(child.work) + shares[child])
            step = min(rooms[child] - shares[child], max(1, left // (2 * len(rooms))))
            shares[child] += step
            left -= step
            if shares[child] == rooms[child]:
                del rooms[child]
        for child, share in shares.items():
            if share:
                child.give([backlog.popleft() for _ in range(share)], self._start_by)
