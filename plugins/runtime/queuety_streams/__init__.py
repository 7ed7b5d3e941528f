"""Lists that a job appends to while it runs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from queuety_core import Change, Channel, Transaction, hookimpl
from queuety_lazy import lazy_names

if TYPE_CHECKING:
    from queuety_streams.appending import count_earlier_runs
    from queuety_streams.commands import stream_command
    from queuety_streams.poller import News
    from queuety_streams.runs import run_of
    from queuety_streams.stream_reader import StreamReader

__all__ = ["News", "StreamReader", "count_earlier_runs", "run_of", "stream_command"]

if not TYPE_CHECKING:
    __getattr__ = lazy_names(
        __name__,
        {
            ".appending": ["count_earlier_runs"],
            ".commands": ["stream_command"],
            ".poller": ["News"],
            ".runs": ["run_of"],
            ".stream_reader": ["StreamReader"],
        },
    )


@hookimpl
def queuety_provides() -> dict[str, str]:
    return {
        "Streams": "queuety_streams.reading:Streams",
        "Run.append": "queuety_streams.appending:append",
        "Run.flush": "queuety_streams.appending:flush",
    }


@hookimpl
def queuety_channels() -> dict[str, Channel]:
    from queuety_streams.layout import CHANNEL
    from queuety_streams.writing import store_appends

    return {CHANNEL: Channel(store_appends)}


@hookimpl
def queuety_jobs_deleted(tx: Transaction, jobs: Sequence[Change]) -> None:
    from queuety_streams.writing import remove_streams

    remove_streams(tx, [job.id for job in jobs])
