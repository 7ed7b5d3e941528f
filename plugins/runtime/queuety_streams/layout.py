"""What a running job adds to one of its streams, on its way to the database."""

from typing import NamedTuple


class Append(NamedTuple):
    """One value for a stream."""

    stream: str
    cap: int
    """The most bytes that the stream may hold."""
    sequence: int
    """Counts the run's appends, so that a batch that is written twice adds nothing twice."""
    at: float
    """On this host's monotonic clock."""
    text: str | None
    """The value as JSON. None says that the run has passed the cap, and sends no more."""

    @property
    def size(self) -> int:
        """What the entry counts for against the cap, with its time and attempt."""
        return len((self.text or "").encode()) + 24
