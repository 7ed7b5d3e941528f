"""How many jobs to claim from a queue on which a job is not simply a task."""

from typing import NamedTuple


class Quota(NamedTuple):
    """For a queue that has a local cap, or whose jobs have lately gone into bundles."""

    received: int
    """How many of the queue's claims this takes into account."""
    most_tasks: float
    most_bundles: int
    size: int
    gathered: int
    """How many claims are in bundles that still wait to fill."""
    top_up: int
    """How many more claims the bundles that have not started could take. These need no thread."""

    def jobs_for(self, tasks: int) -> int:
        tasks = int(min(tasks, self.most_tasks))
        return max(self.top_up, tasks, min(tasks, self.most_bundles) * self.size - self.gathered)
