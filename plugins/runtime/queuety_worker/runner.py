"""A runner process: takes a ticket, runs its job, reports the outcome, and again."""

import contextlib
import decimal
import functools
import gc
import logging
import os
import select
import socket
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Collection
from typing import Any

from queuety_core import Claim, Failure, Outcome, Pipeline, Queuety, QueuetyError, Stopper
from queuety_worker import messages, signals
from queuety_worker.bundles import Bundling, bundlings_of, run_bundle
from queuety_worker.companion.defaults import apply_defaults
from queuety_worker.damage_control import DamageControl
from queuety_worker.heap import keep_freed_memory
from queuety_worker.import_context import ImportContext
from queuety_worker.job_thread import RunnerHost
from queuety_worker.loading import load_app, load_jobs
from queuety_worker.output import protect_output
from queuety_worker.process_state import ProcessState
from queuety_worker.remote_preparer import reply_to
from queuety_worker.replies import Replies
from queuety_worker.tracebacks import format_exception
from queuety_worker.turnstile import Turnstile

log = logging.getLogger("queuety")

_as_claim: Callable[[Any], Claim] = functools.partial(tuple.__new__, Claim)  # `_make`, in C.


class Runner:
    """Runs jobs on its job threads, while a control thread follows the supervisor's commands."""

    _app: Queuety
    pipeline: Pipeline
    _bundlings: dict[str, Bundling]
    _context: ImportContext
    _state: ProcessState
    _damage_control: DamageControl

    def __init__(self, feed: int, tickets: int, control: int, reports: int) -> None:
        self._feed = messages.Reader(feed)
        self._feed_poll = select.poll()
        self._feed_poll.register(feed, select.POLLIN)
        self._tickets = socket.socket(fileno=tickets)
        self._tickets.setblocking(True)
        self._control = messages.Reader(control)
        self._reports = reports
        self.is_forked = False
        os.register_at_fork(after_in_child=lambda: setattr(self, "is_forked", True))
        self._fed: deque[Any] = deque()
        self._report_lock = threading.Lock()
        self._running_lock = threading.Lock()
        """Keeps a job from starting while the process is being restored."""
        self._running: dict[int, RunnerHost] = {}
        self.turnstile = Turnstile(self._running)
        self._cancelled: set[int] = set()
        self._threads = self._most_threads = 1
        self._is_damaged = False
        self._may_exit = threading.Event()
        self.answers: Replies[Any] = Replies()
        self.at_exit: list[Callable[[], None]] = []
        self.is_serial = self.looks_ahead = False

    def run(self, inherited: Queuety | None) -> None:
        """A runner that was forked has `inherited` an app, with its jobs imported."""
        _start_thread("queuety-control", self._read_commands)
        try:
            ready = self._start(inherited)
        except QueuetyError as error:
            self.report((messages.REFUSED, str(error)))
            return
        main_thread = RunnerHost(self)
        with signals.on_interrupt(main_thread.deliver):
            self._context, self._state = ImportContext(), ProcessState()
            self._damage_control = DamageControl(self._state, self._retire)
            gc.freeze()  # What start-up made lives for good, so collections need not visit it.
            self.report((messages.READY, ready))
            self._context.copy().run(self._serve, main_thread)
        self._may_exit.wait()
        for call in self.at_exit:
            call()
        self._app.plugins.hook.queuety_runner_stopped(app=self._app)
        self._app.close()
        if self._is_damaged and self._state.has_new_threads():
            os._exit(0)  # Python would wait for the threads that a stopped job left running.

    def report(self, message: tuple[Any, ...]) -> None:
        data = messages.frame(message)
        with self._report_lock:
            while (written := os.write(self._reports, data)) < len(data):
                data = data[written:]

    def upcoming(self) -> list[Any]:
        """Return the jobs that were fed and have not started. Some may yet be taken back."""
        return [each for each in list(self._fed) if type(each) is tuple]

    def read_feed(self) -> bool:
        """Take in what has been fed since, without waiting. Only for a runner's sole job thread."""
        before = len(self._fed)
        with contextlib.suppress(EOFError):
            for batch in self._feed.read() if self._feed_poll.poll(0) else ():
                self._fed.extend(batch)
        return len(self._fed) > before

    def running(self) -> Collection[int]:
        return self._running

    def _start(self, inherited: Queuety | None) -> messages.Ready:
        while not self._fed:
            self._fed.extend(self._feed.read())
        startup: messages.Startup = self._fed.popleft()
        self._app = app = inherited or load_app(startup)
        apply_defaults(app, startup.defaults)
        if not inherited:
            load_jobs(app, startup)
        if not startup.runs_jobs:
            return messages.Ready([], [])
        app.check()
        app.plugins.hook.queuety_runner_started(app=app)
        self.pipeline, self._most_threads = Pipeline(app), app.settings.worker.threads
        self.pipeline.format_exception = format_exception
        self.is_serial, self.looks_ahead = self._most_threads == 1, startup.looks_ahead
        if startup.has_single_writer:
            self.answers.check = self._check_own_lock
        try:
            warnings = app.warnings(in_worker=True)
        except Exception as error:
            warnings = [f"A plugin's queuety_warnings hook raised {Failure.of(error)}"]
        names, self._bundlings = sorted(self.pipeline.names), bundlings_of(app)
        bundles = {name: (each.size, each.wait) for name, each in self._bundlings.items()}
        return messages.Ready(names, warnings, self.pipeline.queues, app.job_names(), bundles)

    def _check_own_lock(self, waited: float) -> None:
        """Opening the driver is slow, so it is left until a job has had to wait."""
        self._app.driver.check_own_lock(waited)

    def _serve(self, thread: RunnerHost) -> None:
        while message := self._next_message(thread):
            if type(message) is tuple:
                outcome = self._run_job(self.pipeline.run, thread, *message)
            elif type(message) is messages.RunBundle:
                self._run_bundle(thread, message)
                continue
            else:
                thread.claim, thread.serial = message.claim, message.serial
                outcome = self.pipeline.record_crash(message.claim, thread, message.outcome)
                del self._running[message.serial]
            self.report((messages.OUTCOME, message[0], outcome[:]))

    def _run_bundle(self, thread: RunnerHost, message: messages.RunBundle) -> None:
        claims, began = [*map(_as_claim, message.claims)], time.monotonic()
        outcomes: list[Outcome | None] = [None] * len(claims)

        def run(first: Claim, host: RunnerHost, stopper: Stopper) -> Outcome:
            """Return the outcome that damage to the process could explain, if there is one."""
            bundling = self._bundlings.get(first.name)
            outcomes[:] = run_bundle(bundling, self.pipeline, claims, host, stopper)
            return next((it for it in outcomes if it and it.kind == "error"), Outcome("done"))

        thread.bundled = {claim[:2] for claim in claims}
        verdict = self._run_job(run, thread, message.serial, claims[0], message.start_by)
        thread.bundled = ()
        if verdict.kind in ("returned", "suspect"):
            outcomes = [it if it and it.kind != "error" else verdict for it in outcomes]
        plain = [each and each[:] for each in outcomes]
        self.report((messages.OUTCOMES, message.serial, plain, time.monotonic() - began))

    def _run_job(
        self,
        run: Callable[[Claim, RunnerHost, Stopper], Outcome],
        thread: RunnerHost,
        serial: int,
        fields: tuple[Any, ...],
        start_by: float,
    ) -> Outcome:
        """The last three arguments are those of `RunJob`."""
        claim = _as_claim(fields)
        is_unfit = claim.alone and not self._damage_control.is_fit_for_job_alone()
        # Past `start_by` its lease may have run out, and another worker may have run it.
        if is_unfit or self._is_damaged or time.monotonic() > start_by:
            del self._running[serial]
            return Outcome("returned")
        if self._context.decimal_settings:
            decimal.setcontext(self._context.decimal_settings.copy())
        thread.claim = claim
        thread.stopper = stopper = Stopper()
        thread.serial = serial
        if serial in self._cancelled:
            stopper.cancelled = True
        outcome = run(claim, thread, stopper)
        if self.is_forked:
            os._exit(0)  # The job forked, and this is its child.
        with self._running_lock:
            del self._running[serial]
            return self._damage_control.after_job(claim, outcome, stopper, not self._running)

    def _retire(self, reason: str) -> None:
        if not self._is_damaged:
            self._is_damaged = True
            self.report((messages.RETIRE, reason))

    def _next_message(self, thread: RunnerHost) -> Any:
        """Wait for a ticket, and return its message; or None, once no more will come."""
        self.turnstile.enter()
        try:
            data = not self._is_damaged and self._tickets.recv(
                messages.TICKET.size, socket.MSG_WAITALL
            )
            if not data:
                return None
            (serial,) = messages.TICKET.unpack(data)
            thread.stopper = None
            with self._running_lock:
                self._running[serial] = thread
            if self._threads < self._most_threads and len(self._running) >= self._threads:
                self._add_thread()
            while True:
                while not self._fed:
                    for batch in self._feed.read():
                        self._fed.extend(batch)
                # Those passed over here were taken back.
                if (message := self._fed.popleft())[0] == serial:
                    return message
        finally:
            self.turnstile.leave()

    def _add_thread(self) -> None:
        """Threads are started as they are needed: one waits for the next ticket, and no more."""
        serve = functools.partial(self._context.copy().run, self._serve, RunnerHost(self))
        try:
            _start_thread("queuety-job", serve)
        except RuntimeError as error:
            log.warning("A runner goes on with %d thread(s): %s", self._threads, error)
            self._most_threads = self._threads
        else:
            self._threads += 1

    def _read_commands(self) -> None:
        try:
            while True:
                for message in self._control.read():
                    self._on_command(*message)
        except EOFError:
            signals.kill_group(os.getpid())

    def _on_command(self, command: int, number: int = 0, body: Any = None) -> None:
        if command == messages.EXIT:
            self._may_exit.set()
        elif command == messages.ANSWER:
            self.answers.deliver(number, body)
        elif command == messages.PREPARE:
            prepare = functools.partial(self._context.copy().run, self._prepare, number, body)
            with contextlib.suppress(RuntimeError):  # Unanswered, the supervisor asks elsewhere.
                _start_thread("queuety-prepare", prepare)
        else:
            self._stop_job(number, cancel=command == messages.CANCEL)

    def _prepare(self, number: int, request: bytes) -> None:
        self.report((messages.PREPARED, number, reply_to(request, self._app.prepare)))

    def _stop_job(self, serial: int, *, cancel: bool) -> None:
        if cancel:
            self._cancelled.add(serial)  # Its ticket is taken, but it may not have started yet.
        thread = self._running.get(serial)
        stopper = thread.stopper if thread else None
        if not thread or not stopper or thread.serial != serial:
            return
        if cancel:
            stopper.cancelled = True
        else:
            self._acknowledge(serial, stopper)
        stopper.poke()

    def _acknowledge(self, serial: int, stopper: Stopper) -> None:
        """Show that nobody keeps the GIL, or the event loop, from this job."""
        if stopper.cancel_task:
            from queuety_core import shared_loop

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


def main() -> None:
    fds, version = [int(fd) for fd in sys.argv[1:7]], " ".join(sys.argv[7:])
    del sys.argv[1:]
    serve(fds, version)


def serve(fds: list[int], version: str, inherited: Queuety | None = None) -> None:
    feed, tickets, control, reports, lifeline, stacks = fds
    if version != messages.version():
        # Another version's messages may not even unpickle here, so none is read.
        problem = "Another version of Queuety was installed while it ran, so restart the worker."
        os.write(reports, messages.frame((messages.REFUSED, problem)))
        return
    for fd in fds:
        os.set_inheritable(fd, False)
    signals.become_runner(lifeline, stacks)
    if not inherited:
        protect_output()
    keep_freed_memory(4 * messages.PIPE_BYTES)
    _or_die(functools.partial(Runner(feed, tickets, control, reports).run, inherited))


if __name__ == "__main__":
    main()
