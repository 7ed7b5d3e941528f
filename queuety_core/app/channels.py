"""Channels let running jobs' writes and questions share the commits of their worker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from queuety_core.app.queuety import Queuety, Transaction
from queuety_core.model.messages import Opening, Request


@dataclass(frozen=True)
class Channel:
    """Handles messages by the batch, in the process that holds their claims."""

    handle: Callable[[Transaction, Sequence[Request]], Sequence[Any] | None]
    """Returns an answer for each request, if it has any. Write only for those in `tx.claimed`."""
    opening: Callable[[Sequence[Request]], Opening] | None = None


def channels_of(app: Queuety) -> dict[str, Channel]:
    offers = app.plugins.hook.queuety_channels(app=app)
    return {name: channel for offer in offers for name, channel in offer.items()}
