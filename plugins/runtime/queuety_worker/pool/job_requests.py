"""Passes on what running jobs ask for and report, and brings back the answers."""

import functools
import time
from collections.abc import Sequence
from typing import Any

from queuety_core import Message
from queuety_engine import Engine
from queuety_worker import messages
from queuety_worker.pool.reactor import Reactor
from queuety_worker.pool.runner_process import LookAhead, RunnerProcess, claims_of


class JobRequests:
    """Stands between the runners' messages about their jobs and the engine."""

    def __init__(self, runners: Sequence[RunnerProcess], reactor: Reactor, engine: Engine) -> None:
        self._runners = runners
        self._reactor = reactor
        self._engine = engine
        self.was_asked = False
        """Set whenever a runner asks or is answered, since it must then be read without delay."""

    def handle(self, runner: RunnerProcess, kind: int, subject: Any, *details: Any) -> None:
        if kind == messages.SEND:
            self._engine.send(Message._make(subject))
        elif kind == messages.ASK:
            self._ask(runner, subject, *details)
        elif kind == messages.UNSENT:
            task = runner.tasks.get(details[0])
            self._answer(runner, subject, task and self._engine.unsent(claims_of(task)[0]))
        elif subject in runner.tasks:  # If not, it comes from a thread that has outlived its job.
            self._about_job(runner, kind, subject, *details)

    def _about_job(self, runner: RunnerProcess, kind: int, serial: int, *details: Any) -> None:
        if kind == messages.PROGRESS:
            for claim in claims_of(runner.tasks[serial]):
                self._engine.set_progress(claim, *details)
        elif kind == messages.LOOKING_AHEAD:
            runner.looking_ahead = LookAhead(serial, time.monotonic())
        elif kind == messages.WAITED:
            runner.shared_waits[serial] += details[0]
        elif kind == messages.ACKNOWLEDGED:
            runner.unacknowledged.discard(serial)
        elif details[0]:
            runner.deadlines[serial] = details[0]
        else:
            runner.deadlines.pop(serial, None)

    def _ask(
        self,
        runner: RunnerProcess,
        number: int,
        asker: int,
        questions: Sequence[tuple[Any, ...]],
        shared_since: float | None,
    ) -> None:
        self.was_asked = True
        if runner.looking_ahead and runner.looking_ahead.serial == asker:
            runner.looking_ahead = None
        if asker not in runner.tasks:
            self._answer(runner, number, [None] * len(questions))
            return
        if shared_since:
            runner.shared_asks[number] = time.monotonic()

        def answer(answers: Sequence[Any]) -> None:
            if shared_since:
                # With more jobs fed ahead this wait would be shared, so it must not make the jobs
                # look slow and keep them from being fed.
                del runner.shared_asks[number]
                runner.active_at = time.monotonic()
                runner.shared_waits[asker] += runner.active_at - shared_since
            self._answer(runner, number, answers)

        reply = functools.partial(self._reactor.post, answer)
        self._engine.ask([*map(Message._make, questions)], reply)

    def _answer(self, runner: RunnerProcess, number: int, body: object) -> None:
        self.was_asked = True
        if runner in self._runners:
            runner.control.send((messages.ANSWER, number, body))
