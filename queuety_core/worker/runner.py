"""A runner process: takes a ticket, runs its job, reports the outcome, and again."""

import functools
import gc
import os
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
from queuety_core.running.pipeline import Pipeline
from queuety_core.running.stopper import Stopper
from queuety_core.worker import messages
from queuety_core.worker.job_thread import JobThread
from queuety_core.worker.log_formats import log_to_stdout


class Runner:
    """Runs jobs on its job threads, while a control thread follows the supervisor's commands."""

    def __init__(self, feed: int, tickets: int, control: int, reports: int) -> None:
        self._feed = messages.Reader(feed)
        self._tickets = socket.socket(fileno=tickets)
        self._control = messages.Reader(control)
        self._reports = reports
        self.is_forked = False
        os.register_at_fork(after_in_child=lambda: setattr(self, "is_forked", True))
        self._fed: deque[Any] = deque()
        self._ticket_lock, self._report_lock = threading.Lock(), threading.Lock()
        self._running: dict[int, JobThread] = {}
        self._cancelled: set[int] = set()
        self._retired = False
        self._may_exit = threading.Event()
        self.refused_until: dict[str, float] = {}

    def run(self) -> None:
        _start_thread("queuety-control", self._read_commands)
        try:
            app, pipeline = self._start()
        except QueuetyError as error:
            self.report((messages.REFUSED, str(error)))
            return
        first, *others = [JobThread(self) for _ in range(app.settings.worker.threads)]
        with signals.on_interrupt(first.deliver):
            for thread in others:
                _start_thread("queuety-job", functools.partial(self._serve, thread, pipeline))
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
        startup: messages.Startup = self._fed.popleft()
        sys.path[:] = startup.sys_path
        app = Queuety.__new__(Queuety)
        app._configure(startup.sources)
        app.set_default()
        app.import_jobs()
        log_to_stdout(app.settings.worker.log_format, startup.log_level)
        app._check_plugins()
        app.plugins.hook.queuety_runner_started(app=app)
        return app, Pipeline(app)

    def _serve(self, thread: JobThread, pipeline: Pipeline) -> None:
        while ticket := self._next_ticket():
            if isinstance(ticket, messages.RecordCrash):
                thread.serial, thread.claim, thread.stopper = ticket.serial, ticket.claim, None
                outcome = pipeline.record_crash(ticket.claim, thread, ticket.outcome)
                self.report((messages.OUTCOME, ticket.serial, outcome[:]))
                continue
            serial, fields, start_by = ticket  # The fields of RunJob.
            if time.monotonic() > start_by:
                # The worker was frozen for a lease, so another may have run this job by now.
                self.report((messages.OUTCOME, serial, Outcome("returned")[:]))
                continue
            thread.serial, thread.claim = serial, Claim._make(fields)
            thread.stopper = stopper = Stopper()
            self._running[serial] = thread
            if serial in self._cancelled:
                stopper.cancelled = True
            outcome = pipeline.run(thread.claim, thread, stopper)
            del self._running[serial]
            if self.is_forked:
                os._exit(0)  # The job forked, and this is its child.
            if (stopper.interrupted or stopper.cancelled) and _has_other_processes():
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

    def _read_commands(self) -> None:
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
            self._cancelled.add(serial)  # Its ticket is taken, but it may not have started yet.
        thread = self._running.get(serial)
        stopper = thread.stopper if thread else None
        if not thread or not stopper or thread.serial != serial:
            return
        if command == messages.ANSWER:
            thread.answers.put(answer)
            return
        if command == messages.OVERDUE:
            self._acknowledge(serial, stopper)
        stopper.cancelled |= command == messages.CANCEL
        stopper.poke()

    def _acknowledge(self, serial: int, stopper: Stopper) -> None:
        """Show that nobody keeps the GIL, or the event loop, from this job."""
        if stopper.cancel_task:
            from queuety_core.running.event_loop import shared_loop

            shared_loop().call_soon_threadsafe(self.report, (messages.ACKNOWLEDGED, serial))
        else:
            self.report((messages.ACKNOWLEDGED, serial))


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


def _has_other_processes() -> bool:
    """Whether any other process is in this runner's process group."""
    import psutil

    def group_of(pid: int) -> int | None:
        try:
            return os.getpgid(pid)
        except OSError:
            return None

    return any(group_of(pid) == os.getpid() != pid for pid in psutil.pids() if pid)


def main() -> None:
    feed, tickets, control, reports, lifeline, stacks = fds = [int(fd) for fd in sys.argv[1:7]]
    if sys.argv[7:] != [messages.version()]:
        # Another version's messages may not even unpickle here, so none is read.
        problem = "Another version of Queuety was installed while it ran, so restart the worker."
        os.write(reports, messages.frame((messages.REFUSED, problem)))
        return
    del sys.argv[1:]
    for fd in fds:
        os.set_inheritable(fd, False)
    signals.become_runner(lifeline, stacks)
    _or_die(Runner(feed, tickets, control, reports).run)


if __name__ == "__main__":
    main()
