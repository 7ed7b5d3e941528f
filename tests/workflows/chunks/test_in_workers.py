"""Chunks and local caps in real workers."""

import itertools

import pytest

from queuety import chunk_of
from support.waiting import until
from support.workers import noted, outcomes

JOBS = """
from queuety import RateLimited, Timeout, WithoutOverlapping, chunked

def work(words):
    note("call", words=words)
    if "crash" in words:
        os.kill(os.getpid(), signal.SIGKILL)
    if "raise" in words:
        raise ValueError("bad")
    if "slow" in words:
        time.sleep(600)
    if "stuck" in words:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGURG])
        time.sleep(600)
    if "gate" in words:
        gate("open")
    time.sleep(0.02)
    note("end")
    return [word.upper() for word in words]

def define(name, **options):
    @chunked(**{"name": f"jobs.{name}", "size": 8, "wait": 600, "max_attempts": 1} | options)
    def upper(words: list[str]) -> list[str]:
        return work(words)

define("patient")
define("hasty", wait=0.1)
define("timed", middleware=[Timeout(seconds=1)])
define("limited", middleware=[RateLimited(max=1, window=0.3)])
define("locked", middleware=[WithoutOverlapping()])

@job
def plain(word: str = ""):
    return work([word])
"""


def push(project, name, words, **options):
    return project.push_many(name, [{"words": [word]} for word in words], **options)


def sizes(project):
    return [len(call["words"]) for call in project.events("call")]


def most_at_once(project):
    changes = [1 if each["event"] == "call" else -1 for each in project.events()]
    return max(itertools.accumulate(changes))


def test_default_threads_fill_chunks_and_a_filling_chunk_holds_up_nothing(project):
    project.define(JOBS)
    project.configure(processes=2)
    ids = push(project, "patient", map(str, range(43)))
    worker = project.work()
    assert [project.wait(each).result for each in ids[:40]] == [*map(str, range(40))]
    assert sizes(project) == [8] * 5
    assert chunk_of(project.app, ids[9]) == ids[8:16]

    assert project.wait(project.push("plain")).state == "done"
    assert project.wait(*push(project, "hasty", ["lone"])).result == "LONE"
    project.app.cancel(ids[40])
    assert project.wait(ids[40]).state == "cancelled"
    words = ["a", "b", "raise", "c", "d", "e"]
    late = [project.wait(each) for each in [project.push("patient", {"words": [w]}) for w in words]]
    assert project.events("call")[7]["words"] == ["41", "42", *words]
    assert [each.state for each in late] == ["done", "done", "failed", "done", "done", "done"]

    [held] = push(project, "patient", ["held"])
    until(lambda: project.app.get(held).state == "processing")
    assert worker.stop() == 0
    assert (project.app.get(held).state, project.app.get(held).history) == ("pending", ())


def test_a_local_cap_counts_a_call_as_one_and_leaves_other_queues_alone(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    project.configure("[queue.gpu]\nlocal_concurrency = 1", threads=3, queues=["gpu", "default"])
    ids = push(project, "patient", ["gate", *"abcdefghijklmnopqrstuvw"], queue="gpu")
    ids += project.push_many("plain", [{}] * 4, queue="gpu")
    project.work()
    noted(project, "call")
    assert project.wait(project.push("plain")).state == "done"
    assert sizes(project) == [8, 1]
    assert [each.local_concurrency for each in project.app.workers()] == [{"gpu": 1}]
    assert "[queue.gpu] has local_concurrency = 1." in project.app.why(ids[-1])
    project.open_gate("open")
    assert {project.wait(each).state for each in ids} == {"done"}
    assert sorted(sizes(project)) == [1] * 5 + [8] * 3
    changes = [1 if each["event"] == "call" else -1 for each in project.events()]
    assert max(itertools.accumulate(changes[:1] + changes[3:])) == 1


@pytest.mark.parametrize(
    "word, error",
    [
        ("crash", "RunnerCrashed"),
        pytest.param("slow", "JobTimeout", marks=pytest.mark.slow),
        pytest.param("stuck", "JobTimeout", marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_a_crash_or_a_timeout_costs_only_its_cause_an_attempt(sqlite_project, word, error):
    project = sqlite_project
    project.define(JOBS)
    project.configure("[queue.default]\nlocal_concurrency = 1")
    ids = push(project, "timed", ["a", word, "b", "c"])
    project.burst()
    jobs = [*map(project.app.get, ids)]
    assert jobs.pop(1).error.startswith(error)
    assert [(each.result, each.attempts) for each in jobs] == [("A", 1), ("B", 1), ("C", 1)]


HANGING = """
from typing import Annotated
from pydantic import AfterValidator
from queuety import chunked

Word = Annotated[str, AfterValidator(lambda word: time.sleep(600 * (word == "slow")) or word)]

@chunked(max_attempts=1)
def checked(words: list[Word]) -> list[str]:
    return words
"""


@pytest.mark.slow
def test_the_workers_timeout_ends_a_validator_that_hangs_on_one_member(sqlite_project):
    project = sqlite_project
    project.define(HANGING)
    project.configure(timeout=2)
    ids = push(project, "checked", ["a", "slow", "b"])
    project.burst()
    jobs = [*map(project.app.get, ids)]
    assert jobs.pop(1).error.startswith("JobTimeout")
    assert [(each.result, each.attempts) for each in jobs] == [("a", 1), ("b", 1)]


@pytest.mark.slow
def test_killing_the_worker_in_mid_call_loses_nothing_and_uses_no_attempt(project):
    project.define(JOBS)
    project.configure(lease=1)
    ids = push(project, "patient", ["gate", *"abcdefg"])
    worker = project.work()
    noted(project, "call")
    worker.kill()
    worker.wait()
    project.work()
    noted(project, "call", 2)
    project.open_gate("open")
    jobs = [*map(project.wait, ids)]
    assert {(each.state, each.attempts, outcomes(each)[0]) for each in jobs} == {
        ("done", 1, "lost")
    }
    assert sizes(project) == [8, 8]


@pytest.mark.slow
def test_a_call_is_stopped_only_once_all_its_jobs_are_cancelled(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    project.configure(processes=2)
    doomed = push(project, "patient", ["slow"] * 8)
    first, *others = push(project, "patient", ["gate"] * 8)
    project.work()
    noted(project, "call", 2)
    for each in (first, *doomed):
        project.app.cancel(each)
    assert {project.wait(each).state for each in doomed} == {"cancelled"}
    project.open_gate("open")
    assert {project.wait(each).result for each in others} == {"GATE"}
    assert sizes(project) == [8, 8]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["limited", "locked"])
def test_a_backlog_behind_a_limit_runs_in_full_calls_one_at_a_time(project, name):
    project.define(JOBS)
    project.configure(processes=2)
    ids = push(project, name, map(str, range(64)))
    project.work()
    assert {project.wait(each).state for each in ids} == {"done"}
    assert (sizes(project), most_at_once(project)) == ([8] * 8, 1)


@pytest.mark.slow
def test_a_chunk_gets_its_turn_among_jobs_that_outlast_its_wait(sqlite_project):
    project = sqlite_project
    project.define(JOBS + "\n@job\ndef long():\n    time.sleep(0.6)\n")
    [member] = push(project, "hasty", ["a"])
    others = project.push_many("long", [{}] * 20)
    project.work()
    assert project.wait(member).result == "A"
    assert project.app.get(others[-1]).state == "pending"
