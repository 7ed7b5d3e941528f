"""Old and new code meet in one queue."""

import pytest

from queuety_core import Query
from support.waiting import until
from support.workers import noted, outcomes

OLD = """
    class Invoice(Dispatchable, max_attempts=1):
        total: int

        def handle(self):
            return self.total

        def failed(self, error):
            note("failed", error=str(error), total=self.total)
"""

NEW = """
    @job(max_attempts=1)
    def novel():
        return "new code"

    class Invoice(Dispatchable, max_attempts=1):
        total: int | str
        currency: str = "EUR"

        def handle(self):
            return f"{self.total} {self.currency}"
"""


def skip_the_wait(app, job, seconds=0):
    """Make a delayed job ready, as if it had first been found unfit `seconds` earlier."""
    with app.driver.transaction() as store:
        (row,) = store.select(Query(ids=[job], statuses=["delayed"]), lock="wait")
        store.update(["status", "unfit_since"], [(row.id, "ready", row.unfit_since - seconds)])


@pytest.mark.slow
def test_what_old_code_cannot_run_waits_visibly_for_new_code(sqlite_project):
    project = sqlite_project
    app = project.app
    project.define(OLD)
    novel = project.push("novel")
    unfit, abandoned = project.push_many("Invoice", [{"total": "plenty"}] * 2)
    old = project.work()

    until(lambda: "No worker knows the job 'jobs.novel'" in app.why(novel))
    until(lambda: all("newer code" in app.why(job) for job in (unfit, abandoned)))
    assert "total" in app.why(unfit)
    assert project.wait(project.push("Invoice", {"total": 5})).result == 5
    assert {(app.get(job).state, app.get(job).attempts) for job in (novel, unfit)} == {
        ("pending", 0)
    }

    skip_the_wait(app, abandoned, seconds=3600)
    failed = project.wait(abandoned)
    assert (failed.state, failed.attempts) == ("failed", 0)
    assert "total" in failed.error
    (call,) = noted(project, "failed")
    assert (call["error"], call["total"]) == (failed.error, "plenty")

    assert old.stop() == 0
    assert old.output.count("No worker knows") == 1
    project.define(NEW)
    skip_the_wait(app, unfit)
    project.burst()

    assert [app.get(job).result for job in (novel, unfit)] == ["new code", "plenty EUR"]
    assert [outcomes(app.get(job)) for job in (novel, unfit)] == [["done"], ["done"]]
