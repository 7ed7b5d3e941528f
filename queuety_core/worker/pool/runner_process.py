"""The supervisor's hold on one runner process: its pipes, its jobs and its deadlines."""

import contextlib
import math
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import Any, TypeAlias

from queuety_core.base import signals
from queuety_core.base.arguments import MAX_TEXT
from queuety_core.model.outcomes import Outcome
from queuety_core.model.rows import Claim
from queuety_core.worker import messages

Work: TypeAlias = tuple[Claim, Outcome | None]
"""A claim to run; or, with an outcome, a crash or kill that only the job's class can price."""

STOP_GRACE = 0.9
"""How long a job has to stop by itself, before its runner is killed."""

_TICKET_BYTES = 1 << 17
"""Room for the most tickets that a runner can be owed."""


class Child:
    def __init__(self, greeting: object) -> None:
        with contextlib.ExitStack() as ours, contextlib.ExitStack() as theirs:
            feed, control, lifeline = (_pipe(theirs, ours) for _ in range(3))
            reports = _pipe(ours, theirs)
            self._tickets, self._unread_tickets = map(ours.enter_context, socket.socketpair())
            self._tickets.setblocking(False)
            self._tickets.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _TICKET_BYTES)
            self._unread_tickets.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _TICKET_BYTES)
            self._stacks = ours.enter_context(tempfile.TemporaryFile())
            tickets, stacks = self._unread_tickets.fileno(), self._stacks.fileno()
            fds = [feed[0], tickets, control[0], reports[1], lifeline[0], stacks]
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "queuety_core.worker.runner", *map(str, fds)],
                stdin=subprocess.DEVNULL,
                pass_fds=fds,
                start_new_session=True,
            )
            self.close = ours.pop_all().close
        os.set_blocking(reports[0], False)
        self.reports = messages.Reader(reports[0])
        self.feed, self.control = messages.Outbox(feed[1]), messages.Outbox(control[1])
        self.feed.send(greeting)

        self.work: dict[int, Work] = {}
        """What was fed and is neither reported nor taken back, by serial number."""
        self.deadlines: dict[int, tuple[float, float]] = {}
        self.cancelled_at: dict[int, float] = {}
        self.unheard: set[int] = set()
        """Overdue jobs that the order to stop has not reached. Another job may be the cause."""
        self.ready = self.retiring = self.alone = False
        self.served = 0
        self.active_at = time.monotonic()
        self.stuck_since: float | None = None
        self.kill_at: float | None = None
        self.doomed = False
        """Whether the supervisor chose to kill it, so that its death is no crash."""
        self._serial = 0
        self._poked: dict[int, float] = {}

    @property
    def takes_work(self) -> bool:
        return self.ready and not (self.retiring or self.alone)

    def give(self, batch: Sequence[Work], start_by: float = math.inf) -> None:
        """Feed the runner. It hands back what it comes to after `start_by`."""
        if len(self.work) == 0:
            self.active_at = time.monotonic()
        serials = range(self._serial + 1, self._serial + 1 + len(batch))
        self._serial = serials[-1]
        self.work.update(zip(serials, batch, strict=True))
        self.feed.send([(n, c[:], v, start_by) for n, (c, v) in zip(serials, batch, strict=True)])
        tickets = b"".join(map(messages.TICKET.pack, serials))
        with contextlib.suppress(BlockingIOError):
            tickets = tickets[self._tickets.send(tickets) :]
        if tickets:
            # Linux counts each write as hundreds of bytes. In one piece, the unread ones fit.
            self._tickets.sendall(self._drain_tickets() + tickets)

    def take_back(self) -> list[Work]:
        """Return the work that has not been started, and now never will be here."""
        unread = messages.TICKET.iter_unpack(self._drain_tickets())
        return [self.work.pop(serial) for (serial,) in unread]

    def finish(self, serial: int) -> Work:
        if self.deadlines or self.cancelled_at or self._poked:
            for book in (self.deadlines, self.cancelled_at, self._poked):
                book.pop(serial, None)
            self.unheard.discard(serial)
        return self.work.pop(serial)

    def cancel(self, serial: int) -> None:
        if serial not in self.cancelled_at:
            self.cancelled_at[serial] = time.monotonic()
            self.control.send((messages.CANCEL, serial))

    def poke_overdue(self, now: float) -> None:
        for serial, (deadline, _) in self.deadlines.items():
            if deadline <= now and self._poked.get(serial) != deadline:
                self._poked[serial] = deadline
                self.unheard.add(serial)
                self.control.send((messages.POKE, serial))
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
        self.kill_at = time.monotonic() + patience

    def doom(self) -> None:
        """Have the runner write down where it is stuck, and kill it a moment later."""
        signals.dump_stacks(self.process.pid)
        self.doomed, self.kill_at = True, time.monotonic() + 0.05

    def kill(self) -> None:
        signals.kill_group(self.process.pid)
        self.process.wait()

    def last_reports(self) -> list[Any]:
        messages = []
        with contextlib.suppress(BlockingIOError, EOFError):
            while True:
                messages += self.reports.read()
        return messages

    def stacks(self) -> str:
        self._stacks.seek(0)
        return self._stacks.read(MAX_TEXT).decode(errors="replace")

    def _drain_tickets(self) -> bytes:
        data = b""
        with contextlib.suppress(BlockingIOError):
            while more := self._unread_tickets.recv(_TICKET_BYTES, socket.MSG_DONTWAIT):
                data += more
        return data


def _pipe(reader: contextlib.ExitStack, writer: contextlib.ExitStack) -> tuple[int, int]:
    """Open a pipe, each end of which is closed by its owner."""
    ends = os.pipe()
    reader.callback(os.close, ends[0])
    writer.callback(os.close, ends[1])
    return ends
