"""Passes on what running jobs ask for and report, and brings back the answers."""

import functools
import time
from collections.abc import Sequence
from typing import Any

from queuety_core.model.slots import Answer, NotClaimed, Release, Take
from queuety_core.model.streams import Append
from queuety_worker import messages
from queuety_worker.pool.reactor import Reactor
from queuety_worker.pool.runner_process import LookAhead, RunnerProcess, claim_of
from queuety_worker.services.settler import Settler

_BATCH_PATIENCE = 0.4
"""How long a request for many jobs' slots may take before its runner counts as stalled."""


class JobRequests:
    """Stands between the runners' messages about their jobs and the settler."""

    def __init__(
        self, runners: Sequence[RunnerProcess], reactor: Reactor, settler: Settler
    ) -> None:
        self._runners = runners
        self._reactor = reactor
        self._settler = settler
        self.was_asked = False
        """Set whenever a runner asks or is answered, since it must then be read without delay."""

    def handle(self, runner: RunnerProcess, kind: int, subject: Any, *details: Any) -> None:
        if kind == messages.TAKE:
            self._take(runner, subject, *details)
        elif kind == messages.REFUND:
            self._settler.refund(subject)
        elif kind == messages.FLUSH:
            self._settler.flush(functools.partial(self._reactor.post, self._send, runner, subject))
        elif kind == messages.UNSTORED:
            task = runner.tasks.get(details[0])
            self._send(runner, subject, task and self._settler.unstored(claim_of(task)))
        elif subject in runner.tasks:  # If not, it comes from a thread that has outlived its job.
            self._about_job(runner, kind, subject, *details)

    def _about_job(self, runner: RunnerProcess, kind: int, serial: int, *details: Any) -> None:
        claim = claim_of(runner.tasks[serial])
        if kind == messages.RELEASE:
            key, successors, may_wait = details
            self._settler.release(Release(claim, key, successors), may_wait=may_wait)
        elif kind == messages.APPEND:
            self._settler.append(claim, Append._make(*details))
        elif kind == messages.PROGRESS:
            self._settler.set_progress(claim, *details)
        elif kind == messages.LOOKING_AHEAD:
            runner.looking_ahead = LookAhead(serial, time.monotonic())
        elif kind == messages.ACKNOWLEDGED:
            runner.unacknowledged.discard(serial)
        elif details[0]:
            runner.deadlines[serial] = details[0]
        else:
            runner.deadlines.pop(serial, None)

    def _take(
        self,
        runner: RunnerProcess,
        number: int,
        requests: Sequence[messages.SlotRequest],
        batch_began: float | None,
    ) -> None:
        self.was_asked, asker = True, requests[0].serial
        if runner.looking_ahead and runner.looking_ahead.serial == asker:
            runner.looking_ahead = None
        if batch_began:
            runner.active_at = time.monotonic() + _BATCH_PATIENCE
        takes = {
            each.serial: Take(claim_of(runner.tasks[each.serial]), *each[1:])
            for each in requests
            if each.serial in runner.tasks
        }

        def answer(answers: Sequence[Answer]) -> None:
            if batch_began:
                # With more jobs fed ahead this wait would be shared, so it must not make the jobs
                # look slow and keep them from being fed.
                runner.active_at = time.monotonic()
                runner.shared_waits[asker] += runner.active_at - batch_began
            found = dict(zip(takes, answers, strict=True))
            self._send(runner, number, [found.get(each.serial, NotClaimed()) for each in requests])

        self._settler.take([*takes.values()], functools.partial(self._reactor.post, answer))

    def _send(self, runner: RunnerProcess, number: int, body: object = None) -> None:
        self.was_asked = True
        if runner in self._runners:
            runner.control.send((messages.ANSWER, number, body))
