"""What running jobs send through channels, and what a channel's handler is given."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from queuety_core.model.rows import Claim

LINGER = 0.015
"""How long an outcome or a message waits for others to share its commit, unless it says."""


class Message(NamedTuple):
    """On its way from a running job to the engine, perhaps pickled through a pipe."""

    channel: str
    claim: tuple[int, int] | None
    """The id and token of the claim that it is about. It is dropped once that is settled."""
    body: Any
    subjects: Sequence[object] = ()
    """A question is answered after the channel's earlier messages that share a subject with it."""
    linger: float = LINGER


class Request(NamedTuple):
    """A message, as its channel's handler gets it."""

    claim: Claim | None
    body: Any
    is_repeat: bool = False
    """Whether it may be stored already, as when the reply to a commit was lost."""


class Opening(NamedTuple):
    """What a batch's transaction writes and locks first, which a driver can do in one trip."""

    holds: Sequence[tuple[int, int, str | None, bool]] = ()
    """Each claim's id and token, with the `holds` and `reserved` to store in its job's row."""
    cells: Sequence[str] = ()
