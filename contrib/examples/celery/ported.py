"""A task that has become a job. The same worker runs both kinds."""

from queuety import job


@job
def announce(total: int) -> str:
    return f"The poem has {total} words."
