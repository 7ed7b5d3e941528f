"""A runner process: takes a ticket, runs its job, reports the outcome, and again."""

import functools
import gc
import os
import queue
import socket
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from typing import Any

from queuety_core.app.queuety import Queuety
from queuety_core.base import signals
from queuety_core.base.errors import QueuetyError
from queuety_core.jobs import registry
from queuety_core.model.outcomes import Outcome
from queuety_core.model.rows import Claim
from queuety_core.model.slots import Answer, NoRoom, NotClaimed, Release, Take
from queuety_core.running.deadline import TimeLimit
from queuety_core.running.pipeline import Pipeline
from queuety_core.running.stopper import Stopper
from queuety_core.worker import messages
from queuety_core.worker.log import log_to_stdout

_REFUSAL_MEMORY = 0.05


class Runner:
    def __init__(self, feed: int, tickets: int, control: int, reports: int) -> None:
        self._feed = messages.Reader(feed)
        self._tickets = socket.socket(fileno=tickets)
        self._control = messages.Reader(control)
        self._reports = reports
        self.is_forked = False
        os.register_at_fork(after_in_child=lambda: setattr(self, "is_forked", True))
        self._fed: deque[Any] = deque()
        self._ticket_lock, self._report_lock = threading.Lock(), threading.Lock()
        self._seats: dict[int, JobThread] = {}
        self._cancelled: set[int] = set()
        self._retired = False
        self._may_exit = threading.Event()
        self.refused_until: dict[str, float] = {}

    def run(self) -> None:
        _start_thread("queuety-control", self._obey)
        try:
            app, pipeline = self._start()
        except QueuetyError as error:
            self.report((messages.REFUSED, str(error)))
            return
        first, *others = [JobThread(self) for _ in range(app.settings.worker.threads)]
        with signals.on_interrupt(first.deliver):
            for seat in others:
                _start_thread("queuety-job", functools.partial(self._serve, seat, pipeline))
            gc.freeze()  # What start-up made lives for good, so collections need not visit it.
            self.report((messages.READY, sorted(registry.by_name)))
            self._serve(first, pipeline)
        self._may_exit.wait()
        app.plugins.hook.queuety_runner_stopped(app=app)
        app.close()

    def report(self, message: tuple[Any, ...]) -> None:
        data = messages.frame(message)
        with self._report_lock:
            while data:
                data = data[os.write(self._reports, data) :]

    def _start(self) -> tuple[Queuety, Pipeline]:
        while not self._fed:
            self._fed.extend(self._feed.read())
        sys.path[:], sources, log_level = self._fed.popleft()
        app = Queuety.__new__(Queuety)
        app._configure(sources)
        app.set_default()
        app.import_jobs()
        log_to_stdout(app.settings.worker.log_format, log_level)
        app._check_plugins()
        app.plugins.hook.queuety_runner_started(app=app)
        return app, Pipeline(app)

    def _serve(self, seat: "JobThread", pipeline: Pipeline) -> None:
        while ticket := self._next_ticket():
            serial, fields, verdict, start_by = ticket
            if time.monotonic() > start_by:
                # The worker was frozen for a lease, so another may have run this job by now.
                self.report((messages.OUTCOME, serial, Outcome("returned")[:]))
                continue
            seat.serial, seat.claim = serial, Claim._make(fields)
            seat.stopper = stopper = Stopper()
            self._seats[serial] = seat
            if serial in self._cancelled:
                stopper.cancelled = True
            if verdict:
                outcome = pipeline.record_crash(seat.claim, seat, verdict)
            else:
                outcome = pipeline.run(seat.claim, seat, stopper)
            del self._seats[serial]
            if self.is_forked:
                os._exit(0)  # The job forked, and this is its child.
            if (stopper.interrupted or stopper.cancelled) and _has_company():
                # Only the end of the process group is sure to end what the job started.
                self._retired = True
                self.report((messages.RETIRE,))
            self.report((messages.OUTCOME, serial, outcome[:]))

    def _next_ticket(self) -> Any:
        with self._ticket_lock:
            data = not self._retired and self._tickets.recv(
                messages.TICKET.size, socket.MSG_WAITALL
            )
            if not data:
                return None
            (serial,) = messages.TICKET.unpack(data)
            while True:
                while not self._fed:
                    for batch in self._feed.read():
                        self._fed.extend(batch)
                # Those passed over here were taken back.
                if (ticket := self._fed.popleft())[0] == serial:
                    return ticket

    def _obey(self) -> None:
        try:
            while True:
                for message in self._control.read():
                    self._on_command(*message)
        except EOFError:
            signals.kill_group(os.getpid())

    def _on_command(self, command: int, serial: int = 0, answer: Any = None) -> None:
        if command == messages.EXIT:
            self._may_exit.set()
        elif command == messages.CANCEL:
            self._cancelled.add(serial)  # Its ticket is taken, but it may not be seated yet.
        seat = self._seats.get(serial)
        stopper = seat.stopper if seat else None
        if not seat or not stopper or seat.serial != serial:
            return
        if command == messages.ANSWER:
            seat.answers.put(answer)
            return
        if command == messages.POKE:
            self._acknowledge(serial, stopper)
        stopper.cancelled |= command == messages.CANCEL
        stopper.poke()

    def _acknowledge(self, serial: int, stopper: Stopper) -> None:
        """Show that nobody keeps the GIL, or the event loop, from this job."""
        if stopper.cancel_task:
            from queuety_core.running.event_loop import shared_loop

            shared_loop().call_soon_threadsafe(self.report, (messages.HEARD, serial))
        else:
            self.report((messages.HEARD, serial))


class JobThread:
    """One job thread's line to the supervisor."""

    serial = 0
    claim: Claim
    stopper: Stopper | None = None

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self.answers: queue.SimpleQueue[Answer] = queue.SimpleQueue()

    def deliver(self) -> None:
        if self.stopper:
            self.stopper.on_signal()

    def take(self, request: Take) -> Answer:
        # A job may always park, because parking checks for room. So for a moment after a refusal,
        # the backlog behind it parks without asking, which is quick and keeps its order.
        refused, now = self._runner.refused_until, time.monotonic()
        for slot in request.slots if request.claim.wait_key is None else ():
            if slot.waits and refused.get(slot.key, 0) > now:
                return NoRoom(slot.key)
        if not self._send(request.claim, messages.TAKE, request.slots, request.holds):
            return NotClaimed()
        answer = self.answers.get()
        if isinstance(answer, NoRoom):
            recent = {key: until for key, until in refused.items() if until > now}
            self._runner.refused_until = recent | {answer.key: now + _REFUSAL_MEMORY}
        return answer

    def release(self, request: Release) -> None:
        self._send(request.claim, messages.RELEASE, request.key)

    def set_progress(self, claim: Claim, fraction: float, message: str) -> None:
        self._send(claim, messages.PROGRESS, fraction, message)

    def set_deadline(self, claim: Claim, deadline: TimeLimit | None) -> None:
        self._send(claim, messages.DEADLINE, deadline)

    def _send(self, claim: Claim, kind: int, *details: object) -> bool:
        """Report for the job, unless the caller has outlived it, or is a forked copy.

        Two processes that wrote to the pipe at once would garble it.
        """
        if speaks := claim is self.claim and not self._runner.is_forked:
            self._runner.report((kind, self.serial, *details))
        return speaks


def _start_thread(name: str, work: Callable[[], None]) -> None:
    threading.Thread(target=_or_die, args=[work], name=name, daemon=True).start()


def _or_die(work: Callable[[], None]) -> None:
    """The supervisor can see a process end. If only a thread did, its job would run for ever."""
    try:
        work()
    except BaseException:
        try:
            traceback.print_exc()
        finally:
            os._exit(1)


def _has_company() -> bool:
    """Whether any other process is in this runner's process group."""
    import psutil

    def group_of(pid: int) -> int | None:
        try:
            return os.getpgid(pid)
        except OSError:
            return None

    return any(group_of(pid) == os.getpid() != pid for pid in psutil.pids() if pid)


def main() -> None:
    feed, tickets, control, reports, lifeline, stacks = fds = [int(fd) for fd in sys.argv[1:]]
    del sys.argv[1:]
    for fd in fds:
        os.set_inheritable(fd, False)
    signals.become_runner(lifeline, stacks)
    _or_die(Runner(feed, tickets, control, reports).run)


if __name__ == "__main__":
    main()
