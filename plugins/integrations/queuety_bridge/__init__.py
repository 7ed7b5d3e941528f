"""What the SQS and RabbitMQ bridges share: turning each message into exactly one job."""

from typing import TYPE_CHECKING

from queuety_lazy import lazy_names

if TYPE_CHECKING:
    from queuety_bridge.consumer import Consumer
    from queuety_bridge.entry import BridgeEntry, Name, check_entries
    from queuety_bridge.messages import Message
    from queuety_bridge.publishing import PUBLISHING, as_body, own_message_id, pausing_after_timeout

__all__ = [
    "PUBLISHING",
    "BridgeEntry",
    "Consumer",
    "Message",
    "Name",
    "as_body",
    "check_entries",
    "own_message_id",
    "pausing_after_timeout",
]

if not TYPE_CHECKING:
    # Every program reads the bridges' settings, and few need the rest.
    __getattr__ = lazy_names(
        __name__,
        {
            ".consumer": ["Consumer"],
            ".entry": ["BridgeEntry", "Name", "check_entries"],
            ".messages": ["Message"],
            ".publishing": ["PUBLISHING", "as_body", "own_message_id", "pausing_after_timeout"],
        },
    )
