"""What a running job needs from whoever holds its claim."""

from collections.abc import Sequence
from typing import Any, Protocol

from queuety_core.model.messages import Message
from queuety_core.model.rows import Claim
from queuety_core.running.deadline import TimeLimit


class Host(Protocol):
    """Carries a run's messages to the `Engine` that claimed its job, wherever that is."""

    def send(self, message: Message) -> None:
        """Have the message stored soon, and in any case before the run's outcome."""

    def ask(self, messages: Sequence[Message]) -> Sequence[Any]:
        """Return the answers to one channel's messages, once they are committed.

        The answer is None to one that could not be stored, or whose claim is settled.
        """

    def unsent(self, claim: Claim) -> Sequence[Message]:
        """Return what the run has sent that may not be stored yet, without waiting for that."""

    def set_progress(self, claim: Claim, fraction: float, message: str) -> None:
        """Pass on how far the job has come."""

    def set_deadline(self, claim: Claim, deadline: TimeLimit | None) -> None:
        """Say when to `poke` the run's `Stopper` next, if ever."""
