"""The forms of durable steps and of following events that async code awaits."""

from typing import TYPE_CHECKING

from queuety_lazy import lazy_names

if TYPE_CHECKING:
    from queuety_durable.aio import child, sleep, step, wait_for
    from queuety_events.aio import follow, server_sent_events

__all__ = ["child", "follow", "server_sent_events", "sleep", "step", "wait_for"]

if not TYPE_CHECKING:
    __getattr__ = lazy_names(
        __name__,
        {
            "queuety_durable.aio": ["child", "sleep", "step", "wait_for"],
            "queuety_events.aio": ["follow", "server_sent_events"],
        },
    )
