"""The supervisor's side of one runner process."""

import contextlib
import enum
import logging
import math
import os
import socket
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from queuety_core import Claim, Outcome, TimeLimit
from queuety_engine import payload_size
from queuety_worker import messages, signals
from queuety_worker.bundles import Bundle
from queuety_worker.companion.forked import ForkedProcess
from queuety_worker.pool.prefetch import STALL_SECONDS

log = logging.getLogger("queuety")

STOP_GRACE = 0.9
"""How long a job has to stop by itself, before its runner is killed."""

_SHARED_PATIENCE = 0.5
"""How long a question for many jobs may take before its runner counts as stalled."""

_KILL_SECONDS = 5.0
_STACK_BYTES = 64 * 1024
_RECORD_CRASH_SECONDS = 30.0
"""Recording a crash calls plugins' hooks, which may hang."""

_COMMAND = (sys.executable, "-P", "-m", "queuety_worker.runner")

_TICKET_BYTES = 1 << 17
"""Room for the most tickets that a runner can be owed."""


class Crash(NamedTuple):
    """A run whose process died, and the outcome that a runner has yet to complete."""

    claim: Claim
    outcome: Outcome


Task: TypeAlias = Claim | Bundle | Crash
"""What a runner can be given: a job or a bundle to run, or a crash to record."""


def claims_of(task: Task) -> Sequence[Claim]:
    if isinstance(task, Bundle):
        return task.claims
    return [task.claim if isinstance(task, Crash) else task]


class LookAhead(NamedTuple):
    """A job has begun to ask the jobs behind it which locks they will take."""

    serial: int
    since: float


class RunnerState(enum.Enum):
    """Where a runner is in its life."""

    STARTING = enum.auto()
    """It is importing the jobs."""
    READY = enum.auto()
    RESERVED = enum.auto()
    """It has a group of suspects, and no other job. After them it is ready again."""
    RETIRING = enum.auto()
    """It finishes its running jobs, and is given no more."""
    EXITING = enum.auto()
    """It was asked to exit, and is killed at `kill_at` if it has not."""
    KILLING = enum.auto()
    """The supervisor has chosen to kill it, so its death is no crash."""


Launch: TypeAlias = Callable[[Sequence[int]], "subprocess.Popen[bytes] | ForkedProcess"]
"""Starts a runner with these descriptors, in a session of its own."""


class NotYet(Exception):
    """A `Launch` can start no runner for the moment, and has logged why."""


def launch_afresh(fds: Sequence[int]) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [*_COMMAND, *map(str, fds), messages.version()],
        stdin=subprocess.DEVNULL,
        pass_fds=fds,
        start_new_session=True,
    )


class RunnerProcess:
    """Starts a runner, and keeps its pipes, its state, its jobs and their deadlines."""

    def __init__(self, startup: messages.Startup, launch: Launch = launch_afresh) -> None:
        with contextlib.ExitStack() as ours, contextlib.ExitStack() as theirs:
            control, lifeline = _pipe(theirs, ours), _pipe(theirs, ours)
            feed = _pipe(theirs, ours, messages.PIPE_BYTES)
            reports = _pipe(ours, theirs, messages.PIPE_BYTES)
            self._tickets, self._unread_tickets = map(ours.enter_context, socket.socketpair())
            self._tickets.setblocking(False)
            self._unread_tickets.setblocking(True)  # Undo any socket.setdefaulttimeout().
            self._tickets.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _TICKET_BYTES)
            self._unread_tickets.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _TICKET_BYTES)
            # A file would need a writable folder. What does not fit the pipe is dropped.
            self._stack_pipe, stacks = _pipe(ours, theirs)
            os.set_blocking(self._stack_pipe, False)
            os.set_blocking(stacks, False)
            tickets = self._unread_tickets.fileno()
            self.process = launch([feed[0], tickets, control[0], reports[1], lifeline[0], stacks])
            self.close = ours.pop_all().close
        os.set_blocking(reports[0], False)
        self.reports = messages.Reader(reports[0])
        self.feed, self.control = messages.Outbox(feed[1]), messages.Outbox(control[1])
        self.feed.send(startup)

        self.tasks: dict[int, Task] = {}
        """What was fed and is neither reported nor taken back, by serial number."""
        self.given_at: dict[int, float] = {}
        """When each task was fed. One that does not start within a moment is taken back."""
        self.singles: dict[int, Bundle | Claim] = {}
        """Those of the tasks that were given one by one. Any that a local cap counts is here."""
        self.deadlines: dict[int, TimeLimit] = {}
        self.cancelled_at: dict[int, float] = {}
        self.unacknowledged: set[int] = set()
        """Overdue jobs that the order to stop has not reached. Another job may be the cause."""
        self.state = RunnerState.STARTING
        self.served = 0
        self.is_kept_on = False
        """Whether it serves past `max_jobs`, because there is no place for it to retire to."""
        self.promised = 0
        """How many suspects it is to be given, once their starts are stored."""
        self.retired_at = math.inf
        self.active_at = time.monotonic()
        self.looking_ahead: LookAhead | None = None
        self.shared_asks: dict[int, float] = {}
        """When each unanswered question for many jobs was asked, by its number."""
        self.shared_waits: defaultdict[int, float] = defaultdict(float)
        """Per serial number, the seconds that a job waited for an answer on behalf of a batch."""
        self.stuck_since: float | None = None
        self.kill_at: float | None = None
        self._serial = 0
        self._stacks = self._first_ticket = b""
        self._first_since = 0.0
        self._told_overdue: dict[int, float] = {}

    @property
    def is_leaving(self) -> bool:
        return self.state in (RunnerState.RETIRING, RunnerState.EXITING, RunnerState.KILLING)

    def is_stalled(self, now: float) -> bool:
        """Whether it has finished nothing of late, and is not about to hear from the database."""
        if now - self.active_at <= STALL_SECONDS:
            return False
        return all(now - at > _SHARED_PATIENCE for at in self.shared_asks.values())

    def give(self, claims: Sequence[Claim], start_by: float = math.inf) -> None:
        """Send jobs to run. The runner hands back those that it comes to after `start_by`."""
        serials = self._number(claims)
        self._send_tickets(serials)
        rows = [(n, c[:], start_by) for n, c in zip(serials, claims, strict=True)]
        self.feed.send_rows(rows, payload_size(claims))

    def give_one(self, task: Bundle | Claim, start_by: float) -> None:
        if isinstance(task, Bundle):
            (serial,) = self._number([task])
            self._send_tickets([serial])
            self.feed.send([messages.RunBundle(serial, [c[:] for c in task.claims], start_by)])
        else:
            self.give([task], start_by)
        self.singles[self._serial] = task

    def ending_bundle(self, now: float) -> Bundle | None:
        """Return the running bundle if, to judge by the last of its name, it is about to end."""
        first = next(iter(self.singles.values()), None)
        if not isinstance(first, Bundle):
            return None
        return first if abs(self.active_at + first.expected_seconds - now) < STALL_SECONDS else None

    def give_crash(self, crash: Crash) -> None:
        (serial,) = self._number([crash])
        self.feed.send([messages.RecordCrash(serial, *crash)])
        at = time.monotonic() + _RECORD_CRASH_SECONDS
        self.deadlines[serial] = TimeLimit(at, _RECORD_CRASH_SECONDS)
        self._send_tickets([serial])

    def _number(self, tasks: Sequence[Task]) -> range:
        if not self.tasks:
            self.active_at = time.monotonic()
        serials = range(self._serial + 1, self._serial + 1 + len(tasks))
        self._serial = serials[-1]
        self.tasks.update(zip(serials, tasks, strict=True))
        self.given_at.update(dict.fromkeys(serials, time.monotonic()))
        return serials

    def _send_tickets(self, serials: Sequence[int]) -> None:
        tickets = b"".join(map(messages.TICKET.pack, serials))
        with contextlib.suppress(BlockingIOError):
            tickets = tickets[self._tickets.send(tickets) :]
        if tickets:
            # Linux counts each write as hundreds of bytes. In one piece, the unread ones fit.
            self._tickets.sendall(self._drain_tickets() + tickets)

    def take_back(self) -> list[Task]:
        """Return the tasks that have not been started, and now never will be here."""
        unread = messages.TICKET.iter_unpack(self._drain_tickets())
        return [self.finish(serial) for (serial,) in unread]

    def seconds_unread(self, now: float) -> float:
        """Return for how long calls of this have seen the same ticket waiting first in line."""
        first = b""
        with contextlib.suppress(BlockingIOError):
            flags = socket.MSG_PEEK | socket.MSG_DONTWAIT
            first = self._unread_tickets.recv(messages.TICKET.size, flags)
        if not first or first != self._first_ticket:
            self._first_ticket, self._first_since = first, now
        return now - self._first_since

    def finish(self, serial: int) -> Task:
        if self.deadlines or self.cancelled_at or self._told_overdue or self.singles:
            for by_serial in (self.deadlines, self.cancelled_at, self._told_overdue, self.singles):
                by_serial.pop(serial, None)
            self.unacknowledged.discard(serial)
        del self.given_at[serial]
        return self.tasks.pop(serial)

    def cancel(self, serial: int) -> None:
        if serial not in self.cancelled_at:
            self.cancelled_at[serial] = time.monotonic()
            self.control.send((messages.CANCEL, serial))

    def stop_overdue(self, now: float) -> None:
        for serial, (deadline, _) in self.deadlines.items():
            if deadline <= now and self._told_overdue.get(serial) != deadline:
                self._told_overdue[serial] = deadline
                self.unacknowledged.add(serial)
                self.control.send((messages.OVERDUE, serial))
                # A regular expression heeds signals, but keeps the GIL from the control thread.
                signals.nudge(self.process.pid)

    def stuck(self, now: float) -> set[int]:
        """Return the jobs that were told to stop, and have not in their time."""
        told = [(serial, at) for serial, (at, _) in self.deadlines.items()]
        return {n for n, at in (*told, *self.cancelled_at.items()) if at + STOP_GRACE <= now}

    def dismiss(self, patience: float) -> None:
        """Ask an idle runner to exit."""
        self._tickets.shutdown(socket.SHUT_WR)
        self.control.send((messages.EXIT,))
        self.state, self.kill_at = RunnerState.EXITING, time.monotonic() + patience

    def kill_soon(self) -> None:
        """Have the runner write down where it is stuck, and kill it a moment later."""
        signals.dump_stacks(self.process.pid)
        self.state, self.kill_at = RunnerState.KILLING, time.monotonic() + 0.05

    def kill(self) -> None:
        signals.kill_group(self.process.pid)
        try:
            self.process.wait(_KILL_SECONDS)
        except (
            subprocess.TimeoutExpired
        ):  # It is in a call that no signal ends, as on a dead mount.
            log.warning("Runner %d was killed, but has not ended. It is left.", self.process.pid)

    def last_reports(self) -> list[Any]:
        messages = []
        with contextlib.suppress(BlockingIOError, EOFError):
            while True:
                messages += self.reports.read()
        return messages

    def stacks(self) -> str:
        with contextlib.suppress(BlockingIOError):
            self._stacks += os.read(self._stack_pipe, _STACK_BYTES)
        return self._stacks.decode(errors="replace")

    def _drain_tickets(self) -> bytes:
        data = b""
        with contextlib.suppress(BlockingIOError):
            while more := self._unread_tickets.recv(_TICKET_BYTES, socket.MSG_DONTWAIT):
                data += more
        return data


def _pipe(
    reader: contextlib.ExitStack, writer: contextlib.ExitStack, size: int = 0
) -> tuple[int, int]:
    """Open a pipe, each end of which is closed by its owner."""
    ends = os.pipe()
    reader.callback(os.close, ends[0])
    writer.callback(os.close, ends[1])
    if size:
        import fcntl  # Windows has none.

        with contextlib.suppress(AttributeError, OSError):  # Only Linux can, within a quota.
            fcntl.fcntl(ends[0], fcntl.F_SETPIPE_SZ, size)
    return ends
