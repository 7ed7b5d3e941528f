"""What running jobs send through channels, and what a channel's handler is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from queuety_core.model.records import State
from queuety_core.model.rows import Claim


class Message(NamedTuple):
    """On its way from a running job to the engine, perhaps pickled through a pipe."""

    channel: str
    claim: tuple[int, int] | None
    """The id and token of the claim that it is about. It is dropped once that is settled."""
    body: Any
    subjects: Sequence[object] = ()
    """A question is answered after the channel's earlier messages that share a subject with it."""
    linger: float = 0.015
    """How many seconds it may wait for others to share its commit."""


class Request(NamedTuple):
    """A message, as its channel's handler gets it."""

    claim: Claim | None
    body: Any
    is_repeat: bool = False
    """Whether it may be stored already, as when the reply to a commit was lost."""
    state: State | None = None
    """For a body that was attached to an outcome, the state in which that has left the job."""


class Opening(NamedTuple):
    """What a batch's transaction writes and locks first, which a driver can do in one trip."""

    holds: Sequence[tuple[int, int, str | None, bool]] = ()
    """Each claim's id and token, with the `holds` and `reserved` to store in its job's row."""
    cells: Sequence[str] = ()


@dataclass(frozen=True)
class Channel:
    """Handles messages by the batch, in the process that holds their claims."""

    handle: Callable[[Any, Sequence[Request]], Sequence[Any] | None]
    """Takes a `Transaction`, writes only for the claims in its `claimed`, and returns an answer
    for each request, if it has any."""
    opening: Callable[[Sequence[Request]], Opening] | None = None
