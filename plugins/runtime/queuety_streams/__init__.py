"""Lists that a job appends to while it runs."""

from typing import TYPE_CHECKING

from queuety_lazy import lazy_names

if TYPE_CHECKING:
    from queuety_streams.poller import News
    from queuety_streams.commands import stream_command
    from queuety_streams.stream_reader import StreamReader

__all__ = ["News", "StreamReader", "stream_command"]

if not TYPE_CHECKING:
    __getattr__ = lazy_names(
        __name__,
        {".poller": ["News"], ".commands": ["stream_command"], ".stream_reader": ["StreamReader"]},
    )
