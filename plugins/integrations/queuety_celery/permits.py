"""Gets leave to start tasks. A commit each is slow, so a runner asks for quick ones together."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from queuety_celery.keys import PERMITS, START
from queuety_celery.starts import Answer, Wish
from queuety_core import Claim, Defer, Message, NewJob, Queuety, Run
from queuety_worker import RunnerHost

if TYPE_CHECKING:
    from queuety_celery.journal import Journal

_QUICK_SECONDS = 0.015
_FRESH_SECONDS = 0.25
"""How long leave that came ahead is good for. A revocation is not missed for longer."""
_LOOK_EVERY = 8
"""So many quick tasks run between two looks for more."""


class _Leave(NamedTuple):
    answer: Answer
    until: float


class _Question(NamedTuple):
    wait: Callable[[], Sequence[Answer | None]]
    asked_at: float


class Permits:
    """What one process has been allowed lately, and how long its tasks take.

    A runner is fed about 50 ms of work. If its host is lost, that much may count as started.
    """

    def __init__(self, app: Queuety) -> None:
        self._ahead: dict[tuple[int, int], _Leave] = {}
        self._latest: _Leave | None = None
        self._open: list[_Question] = []
        self._last_serial = 0
        """That of the last job for which leave was asked."""
        self._seconds: dict[str, float] = {}
        self.names: set[str] = set()
        """Those of all tasks."""

    def take(self, run: Run) -> Answer:
        """Return once the database has it that this task may start."""
        host = run.host if isinstance(run.host, RunnerHost) else None
        journal = run.app.part(_journal) if host else None
        leave = self._got_ahead(run, host, journal) if host and journal else None
        answer, until = leave or self._ask(run, host, journal)
        while True:
            # Noted before the clock is read: a worker that reads the note has seen the lease end.
            if host and journal:
                journal.note(host.serial)
            if time.monotonic() < until:
                return answer
            answer, until = self._ask(run, host, journal)

    def pass_on(self, run: Run, jobs: list[NewJob]) -> None:
        """Let a chain's next step be stored with its leave, if it will be this runner's next job.

        The leave is for that place in this runner's line. Anywhere else, the step asks as usual.
        """
        host = run.host
        if len(jobs) != 1 or not (isinstance(host, RunnerHost) and host.is_serial):
            return
        job, leave = jobs[0], self._leave_for_any()
        is_quick = self._is_quick(run.name) and self._is_quick(job.name)
        is_next = job.queue == run.queue and not job.at and self._last_serial <= host.serial
        if is_next and is_quick and leave and time.monotonic() < leave.until:
            start = {START: [0, run.app.part(_journal).name, host.serial + 1]}
            jobs[0] = job._replace(meta=json.dumps(json.loads(job.meta or "{}") | start))

    def observe(self, name: str, seconds: float) -> None:
        usual = self._seconds.get(name, seconds)
        self._seconds[name] = usual + (seconds - usual) / 8

    def _got_ahead(self, run: Run, host: RunnerHost, journal: "Journal") -> _Leave | None:
        own = run.claim[:2]
        while self._open and own not in self._ahead:
            question = self._open.pop(0)
            with run.stopper.shield():
                self._keep(question.wait()[0], question.asked_at)
        if leave := self._ahead.pop(own, None):
            if not host.serial % _LOOK_EVERY:
                self._ask_ahead(run, host, journal)
            return leave
        is_passed_on = journal.name and run.meta.get(START) == [0, journal.name, host.serial]
        return self._leave_for_any() if is_passed_on and not run.claim.begun else None

    def _leave_for_any(self) -> _Leave | None:
        """Return the latest answer, if it holds for a task that it was not asked about."""
        return self._latest if self._latest and not self._latest.answer.has_revocations else None

    def _ask(self, run: Run, host: RunnerHost | None, journal: "Journal | None") -> _Leave:
        began, own = time.monotonic(), run.claim[:2]
        wishes = [_wish(host.serial if host else 0, run.claim)]
        if host and self._is_quick(run.name):
            wishes += self._quick_ones(host, 0)
        question = self._question(run, journal, wishes)
        with run.stopper.shield():
            (answer,) = host.ask(question, began) if host else run.host.ask(question)
        if answer is None or own not in answer.allowed:
            raise Defer(1, "Its start could not be stored.")
        self._keep(answer, time.monotonic())
        self._ahead.pop(own, None)
        return _Leave(answer, answer.until)

    def _ask_ahead(self, run: Run, host: RunnerHost, journal: "Journal") -> None:
        """Have the leave for tasks that were just fed be stored while those before them run."""
        with run.stopper.shield():
            if host.look_further() and (wishes := [*self._quick_ones(host, self._last_serial)]):
                wait = host.ask_ahead(self._question(run, journal, wishes))
                self._open.append(_Question(wait, time.monotonic()))

    def _question(self, run: Run, journal: "Journal | None", wishes: list[Wish]) -> list[Message]:
        self._last_serial = wishes[-1][2]
        return [Message(PERMITS, run.claim[:2], (journal and journal.name, wishes), linger=0)]

    def _keep(self, answer: Answer | None, since: float) -> None:
        if answer:
            now = time.monotonic()
            self._latest = leave = _Leave(answer, min(answer.until, since + _FRESH_SECONDS))
            kept = {claim: it for claim, it in list(self._ahead.items()) if it.until > now}
            self._ahead = kept | dict.fromkeys(answer.allowed, leave)

    def _is_quick(self, name: str) -> bool:
        return self._seconds.get(name, _QUICK_SECONDS) < _QUICK_SECONDS

    def _quick_ones(self, host: RunnerHost, after: int) -> Iterator[Wish]:
        """Yield the tasks that will start within a moment."""
        for serial, claim in host.upcoming(after):
            if claim.name in self.names:
                if not self._is_quick(claim.name):
                    return
                yield _wish(serial, claim)


def _wish(serial: int, claim: Claim) -> Wish:
    return claim.id, claim.token, serial, claim.meta, claim.begun


def _journal(app: Queuety) -> "Journal":
    from queuety_celery.journal import Journal

    return Journal()
