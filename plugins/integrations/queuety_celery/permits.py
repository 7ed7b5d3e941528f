"""Gets leave to start tasks. A commit each is slow, so a runner asks for quick ones together."""

import itertools
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from queuety_celery.keys import PERMITS
from queuety_celery.starts import Answer, Wish
from queuety_core import Claim, Defer, Message, Queuety, Run
from queuety_worker import RunnerHost

if TYPE_CHECKING:
    from queuety_celery.journal import Journal

_QUICK_SECONDS = 0.005
_SECONDS_AHEAD = 0.025
"""If a host is lost, about this much work may count as started though it was not."""
_MOST_AHEAD = 1000
_FRESH_SECONDS = 0.25
"""How long leave that came ahead is good for. A revocation is not missed for longer."""


class Permits:
    """What one process has been allowed lately, and how long its tasks take."""

    def __init__(self, app: Queuety) -> None:
        self._ahead: dict[tuple[int, int], tuple[Answer, float]] = {}
        self._seconds: dict[str, float] = {}
        self.names: set[str] = set()
        """Those of all tasks."""

    def take(self, run: Run) -> Answer:
        """Return once the database has it that this task may start."""
        host = run.host if isinstance(run.host, RunnerHost) else None
        journal = run.app.part(_journal) if host else None
        ahead = self._ahead.pop(run.claim[:2], None)
        answer, until = ahead or self._ask(run, host, journal)
        while True:
            # Noted before the clock is read: a worker that reads the note has seen the lease end.
            if host and journal:
                journal.note(host.serial)
            if time.monotonic() < until:
                return answer
            answer, until = self._ask(run, host, journal)

    def observe(self, name: str, seconds: float) -> None:
        usual = self._seconds.get(name, seconds)
        self._seconds[name] = usual + (seconds - usual) / 8

    def _ask(
        self, run: Run, host: RunnerHost | None, journal: "Journal | None"
    ) -> tuple[Answer, float]:
        began, own = time.monotonic(), run.claim[:2]
        wishes = [_wish(host.serial if host else 0, run.claim)]
        wishes += self._quick_ones(host, run.claim) if host else ()
        question = [Message(PERMITS, own, (journal and journal.name, wishes), linger=0)]
        with run.stopper.shield():
            (answer,) = host.ask(question, began) if host else run.host.ask(question)
        if answer is None or own not in answer.allowed:
            raise Defer(1, "Its start could not be stored.")
        now = time.monotonic()
        fresh = answer, min(answer.until, now + _FRESH_SECONDS)
        kept = {claim: it for claim, it in list(self._ahead.items()) if it[1] > now}
        self._ahead = kept | {it[:2]: fresh for it in wishes[1:] if it[:2] in answer.allowed}
        return answer, answer.until

    def _quick_ones(self, host: RunnerHost, running: Claim) -> Iterator[Wish]:
        """Yield the tasks that will start within a moment."""
        seconds, total = self._seconds, 0.0
        if seconds.get(running.name, _QUICK_SECONDS) >= _QUICK_SECONDS:
            return
        for serial, claim in itertools.islice(host.upcoming(), _MOST_AHEAD):
            if claim.name in self.names:
                total += (usual := seconds.get(claim.name, _QUICK_SECONDS))
                if usual >= _QUICK_SECONDS or total > _SECONDS_AHEAD:
                    return
                yield _wish(serial, claim)


def _wish(serial: int, claim: Claim) -> Wish:
    return claim.id, claim.token, serial, claim.meta, claim.begun


def _journal(app: Queuety) -> "Journal":
    from queuety_celery.journal import Journal

    return Journal()
