"""Finds, counts and describes jobs, for the library, the commands and the pages."""

from typing import TYPE_CHECKING

from queuety_core import hookimpl
from queuety_lazy import lazy_names
from queuety_search import hookspecs

if TYPE_CHECKING:
    from queuety_search.masking import Masker
    from queuety_search.pending import PendingCounts, count_pending, pending_kinds
    from queuety_search.reports import total_stats
    from queuety_search.wording import counted, job_detail, percent, span

__all__ = [
    "Masker",
    "PendingCounts",
    "count_pending",
    "counted",
    "job_detail",
    "pending_kinds",
    "percent",
    "span",
    "total_stats",
]

if not TYPE_CHECKING:
    __getattr__ = lazy_names(
        __name__,
        {
            ".masking": ["Masker"],
            ".pending": ["PendingCounts", "count_pending", "pending_kinds"],
            ".reports": ["total_stats"],
            ".wording": ["counted", "job_detail", "percent", "span"],
        },
    )

_NAMES_BY_MODULE = {
    "bulk_changes": ["Queuety.cancel_many", "Queuety.delete_many", "Queuety.retry_many"],
    "groups": ["Queuety.groups"],
    "records": ["Filters", "GroupInfo", "QueueInfo", "Stats", "WorkerInfo"],
    "reports": ["Queuety.queues", "Queuety.stats", "Queuety.workers"],
    "search": ["Queuety.jobs", "Search", "SearchStep"],
    "why": ["Queuety.why"],
}


@hookimpl
def queuety_hookspecs() -> list[object]:
    return [hookspecs]


@hookimpl
def queuety_provides() -> dict[str, str]:
    return {
        name: f"queuety_search.{module}:{name.removeprefix('Queuety.')}"
        for module, names in _NAMES_BY_MODULE.items()
        for name in names
    }
