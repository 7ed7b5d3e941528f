"""Chunks among other jobs, behind limits and caps, while workers are killed."""

import contextlib

import pytest

from queuety import chunk_of
from support import mysql_server, redis_server
from support.project import Project
from support.workers import noted

pytestmark = pytest.mark.slow

JOBS = """
from queuety import RateLimited, chunked

def limit(numbers):
    return [RateLimited(max=100, window=0.5, cost=len(numbers))]

@chunked(size=16, wait=0.05, max_attempts=1, middleware=limit)
async def invert(numbers: list[int]) -> list[float]:
    note("call", size=len(numbers))
    await asyncio.sleep(0.02)
    return [1 / number for number in numbers]

@job
def plain():
    time.sleep(0.005)
"""


@pytest.fixture(params=["postgres", "redis", "mariadb"])
def url(request):
    if request.param == "postgres":
        yield request.getfixturevalue("postgres_url")
    elif request.param == "redis":
        with redis_server.running("--appendonly", "yes") as server:
            yield server.url
    else:
        with mysql_server.running("mariadb") as server:
            yield server.create_database()


def test_only_the_bad_jobs_fail(tmp_path, url):
    with contextlib.closing(Project(tmp_path, url)) as project:
        project.define(JOBS)
        project.configure("[queue.default]\ngroup_concurrency = 20", threads=2, lease=2)
        numbers, others = {}, []
        for group in range(4):
            payloads = [{"numbers": [number]} for number in range(100)]
            numbers |= dict(
                zip(project.push_many("invert", payloads, group=group), range(100), strict=True)
            )
            others += project.push_many("plain", [{}] * 10, group=group)
        doomed, _ = project.work().ready(), project.work()
        noted(project, "call", 3)
        doomed.kill()
        jobs = {each: project.wait(each) for each in numbers}
        assert {each: (job.result, job.attempts) for each, job in jobs.items()} == {
            each: (1 / number if number else None, 1) for each, number in numbers.items()
        }
        assert {project.wait(each).state for each in others} == {"done"}
        assert all(each in chunk_of(project.app, each) for each in list(numbers)[::37])
        assert 16 in [call["size"] for call in project.events("call")]
