import asyncio

import psutil
import pytest

from queuety_core import Queuety
from queuety_events import aio, events_of, follow
from support.databases import sql

pytestmark = pytest.mark.slow

JOBS = """
    from queuety_events import emit

    @job
    def talk(count: int):
        for number in range(count):
            emit(number)
            if number == count // 2:
                gate("second half")

    @job(max_attempts=1)
    def talk_and_crash():
        for number in range(500):
            emit(number)
        os.kill(os.getpid(), signal.SIGKILL)

    @job
    def talk_and_complete(commit: bool):
        import sqlalchemy as sa

        url = current().app.settings.url
        with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
            for number in range(500):
                emit(number)
                if number == 400:
                    current().app.push("other", queue="other", connection=connection)
            current().complete(connection)
            connection.commit() if commit else connection.rollback()
"""


def test_a_follower_resumes_without_a_gap_or_a_repeat_over_a_killed_worker(project):
    project.define(JOBS)
    project.configure(lease=2)
    worker, job, seen = project.work(), project.push("talk", {"count": 20_000}), []

    for event in follow(project.app, job):
        seen.append(event)
        if len(seen) == 3000:
            break
    worker.kill()
    worker.wait()
    project.open_gate("second half")
    project.work()
    with Queuety(project.url) as another:
        seen += follow(another, job, after=seen[-1].number)

    assert [event.number for event in seen] == list(range(1, len(seen) + 1))
    assert [event.value for event in seen] == [*range(len(seen) - 20_000), *range(20_000)]


def test_all_that_a_job_emitted_is_stored_before_its_ending(project):
    project.define(JOBS)
    project.configure(processes=2, threads=4)
    project.open_gate("second half")
    project.work()

    for job in project.push_many("talk", [{"count": 500}] * 40):
        project.wait(job)
        assert [event.value for event in events_of(project.app, job)] == list(range(500))


@pytest.mark.parametrize("commit", [True, False])
def test_a_job_that_completes_in_its_own_transaction_keeps_each_event_once(project, commit):
    project.define(JOBS)
    project.configure(threads=2)
    project.work()

    for job in project.push_many("talk_and_complete", [{"commit": commit}] * 6):
        project.wait(job)
        assert [event.value for event in events_of(project.app, job)] == list(range(500))


def test_a_follower_of_a_job_whose_runner_is_killed_gets_all_that_it_emitted(project):
    project.define(JOBS)
    job = project.push("talk_and_crash")
    project.work()

    seen = [event.value for event in follow(project.app, job)]

    ended = project.app.get(job)
    assert (ended.state, seen) == ("failed", [*range(500)] * len(ended.history))


def test_a_thousand_followers_use_one_connection(project):
    project.define(JOBS)
    project.configure(threads=10, lease=2)
    jobs = project.push_many("talk", [{"count": 200}] * 10)
    worker, halfway = project.work(), []
    is_postgres = project.url.startswith("postgres")
    app = Queuety(f"{project.url}?application_name=followers" if is_postgres else project.url)

    def connections():
        if is_postgres:
            ours = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'followers'"
            return len(sql(project.url, ours))
        return sum(file.path.endswith("jobs.db") for file in psutil.Process().open_files())

    async def collect(job):
        seen = []
        async for event in aio.follow(app, job):
            seen.append(event.value)
            if event.number == 101:
                halfway.append(job)
        return seen

    async def main():
        followers = asyncio.gather(*map(collect, jobs * 100))
        while len(halfway) < 1000:
            await asyncio.sleep(0.02)
        assert connections() == 1
        worker.kill()
        worker.wait()
        project.open_gate("second half")
        project.work()
        return await followers

    project.app.close()
    with app:
        seen = asyncio.run(asyncio.wait_for(main(), 90))
    assert seen == [[*range(101), *range(200)]] * 1000
