"""What a running job needs from whoever holds its claim."""

from collections.abc import Sequence
from typing import Protocol

from queuety_core.model.rows import Claim
from queuety_core.model.slots import Answer, Release, Take
from queuety_core.model.streams import Append
from queuety_core.running.deadline import TimeLimit


class Host(Protocol):
    """A worker's supervisor, reached through the runner's pipes, or `process_next`."""

    def take(self, request: Take) -> Answer:
        """Ask for slots, and block until the answer has been committed."""

    def release(self, request: Release) -> None: ...

    def set_progress(self, claim: Claim, fraction: float, message: str) -> None: ...

    def set_deadline(self, claim: Claim, deadline: TimeLimit | None) -> None:
        """Say when the job must next be stopped, if ever."""

    def append(self, claim: Claim, entry: Append) -> None:
        """Store a stream's entry soon, and in any case before the run's outcome."""

    def flush(self, claim: Claim) -> None:
        """Block until what the run has appended is stored."""

    def unstored(self, claim: Claim) -> Sequence[Append]:
        """Return what the run has appended that may not be stored yet, without waiting for that."""
