from datetime import UTC, datetime

import pytest

from queuety_core import Query
from support.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]

COUNT = 100_000


def test_a_mass_of_jobs_expires_beside_other_work_though_a_worker_is_killed(project):
    project.define("@job\ndef ping(): pass")
    project.configure(lease=2)
    app = project.app
    late = app.prepare("jobs.ping", queue="unserved", expires=datetime.now(UTC))
    jobs = [late._replace(unique_key=f"key {n}") if n % 10 == 0 else late for n in range(COUNT)]
    ids = app.transact(lambda tx: tx.insert(jobs))

    def left():
        return sum(
            app.driver.count(Query(statuses=["ready"], queue="unserved"), ["queue"]).values()
        )

    victim = project.work()
    until(lambda: left() < COUNT * 0.9)
    victim.kill()
    victim.wait()
    assert left() > 0
    project.work().ready()
    left_at_pings = []

    def are_all_gone_after_a_ping():
        assert project.wait(project.push("ping")).state == "done"
        left_at_pings.append(left())
        return left_at_pings[-1] == 0

    until(are_all_gone_after_a_ping, timeout=200)

    assert len(set(left_at_pings)) > 20, "Other jobs must run all along."
    assert app.stats("unserved").cancelled == COUNT
    assert app.get(ids[-1]).reason.startswith("It expired")
    assert app.driver.scan_cells("expiry:", limit=1) == []
    again = [job._replace(meta=None) for job in jobs[::10]]
    assert min(app.transact(lambda tx: tx.insert(again))) > ids[-1]
