"""The messages between a supervisor and its runners, and how they cross a pipe.

Both ends are our own processes, so messages are pickled tuples. Nothing stored is.
"""

import os
import pickle
import struct
from typing import Any

TICKET = struct.Struct("q")
"""A job's serial number. Whoever reads it from the ticket socket decides the job's fate: a
runner starts the job, and the supervisor takes it back."""

# From a runner.
READY, REFUSED, OUTCOME, TAKE, RELEASE, PROGRESS, DEADLINE, HEARD, RETIRE = range(9)
# To a runner's control thread.
ANSWER, POKE, CANCEL, EXIT = range(9, 13)

_LENGTH = struct.Struct("I")


def frame(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(data)) + data


class Reader:
    def __init__(self, fd: int) -> None:
        self.fd = fd
        self._buffer = bytearray()

    def read(self) -> list[Any]:
        """Read once and return the messages completed. Raises `EOFError` at the pipe's end."""
        data = os.read(self.fd, 1 << 16)
        if not data:
            raise EOFError
        buffer, messages, start = self._buffer, [], 0
        buffer += data
        size = len(buffer)
        while (
            start + 4 <= size and (end := start + 4 + _LENGTH.unpack_from(buffer, start)[0]) <= size
        ):
            messages.append(pickle.loads(buffer[start + 4 : end]))
            start = end
        del buffer[:start]
        return messages


class Outbox:
    """Writes without blocking, since a runner that holds the GIL reads nothing."""

    def __init__(self, fd: int) -> None:
        os.set_blocking(fd, False)
        self.fd = fd
        self.unsent = bytearray()

    def send(self, message: object) -> None:
        self.unsent += frame(message)
        self.flush()

    def flush(self) -> None:
        try:
            del self.unsent[: os.write(self.fd, self.unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self.unsent.clear()  # The runner has died, which its reports pipe will show.
