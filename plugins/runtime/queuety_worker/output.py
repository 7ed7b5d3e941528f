"""Standard output and error that neither fail nor hang.

A full disk or a stuck log shipper is no fault of the job that prints. So what cannot be written
is dropped, and a line says how much once writing works again.
"""

import atexit
import io
import os
import queue
import stat
import sys
import threading
from collections.abc import Callable
from typing import Any

_STALL_SECONDS = 2.0
_CHUNK_BYTES = 1 << 16
_outputs: list["Output"] = []


class Output(io.RawIOBase):
    """Writes to a descriptor, and gives up on a reader that takes nothing for two seconds.

    A write to a pipe cannot have a timeout unless the pipe is made non-blocking, and that would
    affect every process that shares it. So a thread does the writing, and the caller waits for
    it until no more than `backlog` bytes are left.
    """

    def __init__(self, fd: int, name: str, backlog: int, on_broken: Callable[[], None]) -> None:
        self.name = name
        self._fd = fd
        self._backlog = backlog
        self._on_broken = on_broken
        self._may_stall = not stat.S_ISREG(os.fstat(fd).st_mode)
        self.begin()

    def begin(self) -> None:
        """Make it this process's, with nothing left to write."""
        self._pid = os.getpid()
        self._chunks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._progress = threading.Condition()
        self._unwritten = self._dropped = 0
        self._is_stalled = False
        self._thread: threading.Thread | None = None

    def fileno(self) -> int:
        return self._fd

    def isatty(self) -> bool:
        return os.isatty(self._fd)

    def writable(self) -> bool:
        return True

    def write(self, data: Any, /) -> int:
        chunk = bytes(data[:_CHUNK_BYTES])
        if not self._may_stall or os.getpid() != self._pid:  # A forked child lacks the thread.
            self._write_now(chunk)
            return len(chunk)
        with self._progress:
            if self._is_stalled:
                self._dropped += len(chunk)
                return len(chunk)
            if self._thread is None:
                thread = threading.Thread(target=self._pump, name="queuety-output", daemon=True)
                thread.start()
                self._thread = thread
            self._unwritten += len(chunk)
            self._chunks.put(chunk)
        self.drain(self._backlog)
        return len(chunk)

    def drain(self, backlog: int = 0) -> None:
        """Wait until at most `backlog` bytes are unwritten, or the reader has stalled."""
        if os.getpid() == self._pid:
            with self._progress:
                while self._unwritten > backlog and not self._is_stalled:
                    self._is_stalled = not self._progress.wait(_STALL_SECONDS)

    def _pump(self) -> None:
        while True:
            self._write_now(chunk := self._chunks.get())
            with self._progress:
                self._unwritten -= len(chunk)
                self._is_stalled = self._is_stalled and self._unwritten > 0
                self._progress.notify_all()

    def _write_now(self, chunk: bytes) -> None:
        try:
            if dropped := self._dropped:
                notice = f"\n{dropped} bytes of output could not be written, and were dropped.\n"
                os.write(self._fd, notice.encode())
                self._dropped -= dropped
            while chunk:
                chunk = chunk[os.write(self._fd, chunk) :]
        except OSError as error:
            self._dropped += len(chunk)
            if isinstance(error, BrokenPipeError):
                self._on_broken()


def protect_output(*, backlog: int = 0, on_broken: Callable[[], None] = lambda: None) -> None:
    """Put `sys.stdout` and `sys.stderr` on an `Output`, unless something has replaced them.

    `on_broken` is called when the reader of standard output has gone for good.
    """
    for name, callback in (("stdout", on_broken), ("stderr", lambda: None)):
        stream = getattr(sys, name)
        if stream is None or stream is not getattr(sys, f"__{name}__"):
            continue
        stream.flush()
        output = Output(stream.fileno(), stream.name, backlog, callback)
        _outputs.append(output)
        atexit.register(output.drain)
        text = io.TextIOWrapper(
            io.BufferedWriter(output),
            stream.encoding,
            "backslashreplace",
            line_buffering=True,
        )
        text.mode = "w"  # type: ignore[misc]
        setattr(sys, name, text)
        setattr(sys, f"__{name}__", text)


def resume_output() -> None:
    """Protect a forked child's output as its parent's was."""
    for output in _outputs:
        output.begin()
