"""Single pushes that are in no transaction."""

from queuety_commits.group_commit import GROUP_BYTES, GroupCommit
from queuety_core import NewJob, Queuety


def size_in_group(job: NewJob) -> int | None:
    """Return about how many bytes a job adds to a shared insert, or None if it can join none.

    A key may be locked by an open transaction, for which the whole group would then wait.
    """
    if job.options_json or job.unique_key is not None:
        return None
    return len(job.payload) + len(job.meta or "") + len(job.payload_marks or "")


class Pushes:
    """Stores one app's jobs, as its driver's `insert` does."""

    def __init__(self, app: Queuety) -> None:
        self._driver = app.driver
        self._group = GroupCommit[NewJob, int](
            lambda jobs: self._driver.insert(jobs), size_in_group
        )

    def insert(self, jobs: list[NewJob]) -> list[int]:
        driver, size = self._driver, size_in_group(jobs[0]) if len(jobs) == 1 else None
        # A store in memory has no commit to share, and a large job's cost is not in its commit.
        if size is None or size > GROUP_BYTES // 8 or not driver.shared:
            return driver.insert(jobs)
        if driver.single_writer:
            driver.check_own_lock(0)  # Only this thread knows which transactions it is inside.
        return [self._group.run(jobs[0], self._insert_alone)]

    def _insert_alone(self, job: NewJob) -> int:
        return self._driver.insert([job])[0]
