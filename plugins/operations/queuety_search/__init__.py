"""Finds and counts jobs, and says what they wait for."""

from queuety_core import hookimpl

__all__: list[str] = []

_NAMES_BY_MODULE = {
    "bulk_changes": ["Queuety.cancel_many", "Queuety.delete_many", "Queuety.retry_many"],
    "groups": ["Queuety.groups"],
    "records": ["Filters", "GroupInfo", "QueueInfo", "Stats", "WorkerInfo"],
    "reports": ["Queuety.queues", "Queuety.stats", "Queuety.workers"],
    "search": ["Queuety.jobs", "Search", "SearchStep"],
    "why": ["Queuety.why"],
}


@hookimpl
def queuety_provides() -> dict[str, str]:
    return {
        name: f"queuety_search.{module}:{name.removeprefix('Queuety.')}"
        for module, names in _NAMES_BY_MODULE.items()
        for name in names
    }
