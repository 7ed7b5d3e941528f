"""The messages between a supervisor and its runners, and how they cross a pipe.

Both ends are our own processes, so messages are pickled tuples. Nothing stored is.
"""

import functools
import importlib.metadata
import io
import os
import pickle
import struct
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from queuety_core import Claim, Outcome

TICKET = struct.Struct("q")
"""A job's serial number. Whoever reads it from the ticket socket decides the job's fate: a
runner starts the job, and the supervisor takes it back."""

# From a runner. REFUSED must stay 1: a supervisor of any version has to understand it.
READY, REFUSED, OUTCOME, PROGRESS, DEADLINE, ACKNOWLEDGED, RETIRE, PREPARED = range(8)
SEND, ASK, UNSENT, LOOKING_AHEAD, OUTCOMES, WAITED = range(8, 14)
# To a runner's control thread.
ANSWER, OVERDUE, CANCEL, EXIT, PREPARE = range(14, 19)

PIPE_BYTES = 512 * 1024
"""Through the usual 64 KiB, large payloads and results would wait for every turn of the loop."""

_FIRST_BUFFER_BYTES = 16 * 1024
_LENGTH = struct.Struct("I")


class Startup(NamedTuple):
    """The first message to a runner: what it needs to build the same app as its supervisor's."""

    sys_path: list[str]
    app: bytes
    """Pickled apart, since building it needs `sys_path`."""
    log_level: int
    runs_jobs: bool = True
    """False for a runner that is started only to prepare one job."""
    looks_ahead: bool = True
    """Whether to preview jobs. That calls the `middleware()` of jobs that have not started."""
    has_single_writer: bool = False
    """Whether the driver is a `single_writer`."""
    defaults: dict[str, Any] | None = None
    """What plugins gave for the `[worker]` settings that the user left out."""


class Ready(NamedTuple):
    """What a runner has learned by importing the jobs."""

    names: list[str]
    warnings: list[str]
    queues: Sequence[str] = ()
    listed: Sequence[str] = ()
    """The names without those of plugins' own jobs."""
    bundles: Mapping[str, tuple[int, float]] = {}
    """The `size` and `wait` of each `Bundling`."""


class RunJob(NamedTuple):
    """Asks a runner to run a job. It crosses the pipe as a plain tuple, which pickles faster."""

    serial: int
    claim: tuple[Any, ...]
    start_by: float
    """When the claim's lease may run out, on the monotonic clock."""


class RunBundle(NamedTuple):
    """Asks a runner to run several claims as one task, and report `OUTCOMES`."""

    serial: int
    claims: list[tuple[Any, ...]]
    start_by: float


class RecordCrash(NamedTuple):
    """Asks a runner to complete the outcome of a job whose process died.

    That takes the class's backoff and attempts, and the supervisor imports no job.
    """

    serial: int
    claim: Claim
    outcome: Outcome


@functools.cache
def version() -> str:
    """Return the version of Queuety that was installed when this process first asked."""
    return importlib.metadata.version("queuety")


def frame(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(data)) + data


def _large_frame(message: object) -> memoryview:
    """Pickle without looking for repeated objects, which would take two thirds of the time."""
    pickler = pickle.Pickler(data := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    pickler.fast = True
    data.seek(_LENGTH.size)
    pickler.dump(message)
    _LENGTH.pack_into(whole := data.getbuffer(), 0, len(whole) - _LENGTH.size)
    return whole


class Reader:
    """Splits what arrives on a pipe into messages."""

    def __init__(self, fd: int) -> None:
        self.fd = fd
        self._buffer = memoryview(bytearray(_FIRST_BUFFER_BYTES))
        self._end = 0
        self.is_busy = False
        """Whether so much came at the last read that a pause might hold up the writer."""

    def read(self) -> list[Any]:
        """Read once and return the messages completed. Raises `EOFError` at the pipe's end."""
        buffer, messages, start = self._buffer, [], 0
        if not (count := os.readv(self.fd, [buffer[self._end :]])):
            raise EOFError
        size, self.is_busy = self._end + count, count > PIPE_BYTES // 8
        while (
            start + 4 <= size and (end := start + 4 + _LENGTH.unpack_from(buffer, start)[0]) <= size
        ):
            messages.append(pickle.loads(buffer[start + 4 : end]))
            start = end
        self._end = size - start
        if size == len(buffer) < 2 * (self._end + PIPE_BYTES):
            self._buffer = memoryview(bytearray(2 * size))
        if start or self._buffer is not buffer:
            self._buffer[: self._end] = buffer[start:size]
        return messages


class Outbox:
    """Writes without blocking, since a runner that holds the GIL reads nothing."""

    def __init__(self, fd: int) -> None:
        os.set_blocking(fd, False)
        self.fd = fd
        self.unsent: deque[memoryview] = deque()

    def send(self, message: object) -> None:
        self.unsent.append(memoryview(frame(message)))
        self.flush()

    def send_rows(self, rows: list[tuple[Any, ...]], size: int) -> None:
        """Send many tuples of plain values, of about that size in all, as lists.

        Each list fits the pipe, so that a runner can start on the first while the rest wait.
        """
        step = max(len(rows) * PIPE_BYTES // (2 * size + 1), 1)
        for start in range(0, len(rows), step):
            self.unsent.append(_large_frame(rows[start : start + step]))
        self.flush()

    def flush(self) -> None:
        try:
            while self.unsent:
                if rest := self.unsent[0][os.write(self.fd, self.unsent[0]) :]:
                    self.unsent[0] = rest
                    return
                self.unsent.popleft()
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self.unsent.clear()  # The runner has died, which its reports pipe will show.
