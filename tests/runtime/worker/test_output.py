import contextlib
import json
import os
import re
import subprocess

import pytest

from support.project import COMMAND, Project

JOBS = """
    import logging

    @job
    def fine():
        logging.getLogger("shop").info("from the job")

    @job(max_attempts=2, backoff=0)
    def broken():
        raise ValueError("no good")

    @job(max_attempts=1)
    def sly():
        raise ValueError("one\\n✓ 99 two\\r\\x1b[2J\\u2028three\\x85four")

    @job
    def countdown(number: int):
        if number:
            countdown.dispatch(number - 1)

    @job
    def needless():
        raise Skip("nothing to do")
"""


def lines_of(worker):
    """Return the log's lines, each without the time that it must start with."""
    stamped = [re.fullmatch(r"[\d-]{10} [\d:]{8} (.*)", x) for x in worker.output.splitlines()]
    assert all(stamped), worker.output
    return [found[1] for found in stamped]


def test_a_worker_says_what_it_uses_and_then_one_line_per_run(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    project.configure('[[middleware]]\nuse = "timeout"\nseconds = 60', queues=["default", "mail"])
    for name in ("fine", "sly", "needless", "broken"):
        project.push(name)
    project.push("fine", queue="forgotten")
    project.push("fine", delay=3600)

    worker = project.burst()

    first, *lines = lines_of(worker)
    assert re.fullmatch(rf"Worker \S+:{worker.pid}:\w+ uses .*{project.folder}/jobs.db", first)
    lines.remove('The queue "forgotten" has jobs, but no worker.')  # Another thread says so.
    assert lines[:4] == [
        "Queues: default, mail",
        "Runners: 1, each with 1 thread(s)",
        "Jobs: jobs.broken, jobs.countdown, jobs.fine, jobs.needless, jobs.sly",
        "Middleware: timeout",
    ]
    from_job, fine, sly, *rest = lines[4:]
    assert from_job == "from the job"
    assert re.fullmatch(r"✓ 1 jobs.fine done in [\d.]+ ms", fine)
    assert re.fullmatch(r"✗ 2 jobs.sly failed on attempt 1, for good: ValueError: one.*four", sly)
    assert sly.isprintable()
    assert rest == [
        "· 3 jobs.needless skipped: jobs.needless: nothing to do",
        "✗ 4 jobs.broken failed on attempt 1, and will be tried again: ValueError: no good",
        "✗ 4 jobs.broken failed on attempt 2, for good: ValueError: no good",
    ]
    stats = project.app.stats()
    assert (stats.pending, stats.processing) == (2, 0)  # A burst waits for neither.


@pytest.fixture(scope="module")
def quiet_burst(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quiet")
    with contextlib.closing(Project(folder, f"sqlite:///{folder}/jobs.db")) as project:
        project.define(JOBS)
        for name in ("fine", "needless", "sly", "fine"):
            project.push(name)
        project.app.driver.claim("default", 1, 7, "another worker", 600)
        project.push("countdown", {"number": 20})
        assert project.work("--burst", "--quiet", env={"PYTHONIOENCODING": "ascii"}).wait(60) == 0
        yield project


@pytest.mark.slow
def test_a_quiet_worker_prints_only_failures_even_to_an_ascii_terminal(quiet_burst):
    (line,) = lines_of(quiet_burst.workers[0])

    assert "3 jobs.sly failed on attempt 1" in line


def test_a_burst_runs_what_its_jobs_push_and_does_not_wait_for_another_workers_job(quiet_burst):
    countdown = quiet_burst.app.jobs(name="jobs.countdown")

    assert [job.state for job in countdown] == ["done"] * 21
    assert quiet_burst.app.get(1).state == "processing"


def test_every_line_is_json_on_request(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    fine, sly = project.push("fine"), project.push("sly")

    lines = [json.loads(line) for line in project.burst("--json").output.splitlines()]

    assert all({"time", "level", "logger", "message"} <= line.keys() for line in lines)
    assert [line["message"] for line in lines if line["logger"] == "shop"] == ["from the job"]
    done, failed = [line for line in lines if "job" in line]
    assert (done["level"], done["job"]["id"], done["job"]["state"]) == ("info", fine, "done")
    assert (failed["level"], failed["job"]["id"]) == ("warning", sly)
    assert failed["job"]["detail"] == project.app.get(sly).error
    assert "in sly" in failed["job"]["traceback"]


def test_a_worker_whose_jobs_cannot_be_imported_says_why_and_claims_nothing(sqlite_project):
    project = sqlite_project
    project.define("import a_missing_module")
    job = project.push("fine")

    worker = project.work()

    assert worker.wait(60) == 2
    (line,) = worker.output.splitlines()
    assert "a_missing_module" in line and "jobs.py" in line
    assert project.app.stats().ready == 1 and project.app.get(job).history == ()
    assert project.app.workers() == []


def test_a_worker_stops_in_good_order_once_nothing_reads_its_output(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "work"], cwd=project.folder, text=True, **pipes) as worker:
        try:
            next(line for line in worker.stdout if "Middleware:" in line)
            worker.stdout.close()
            job = project.push("fine")
            assert worker.wait(60) == 1
        finally:
            worker.kill()
        errors = worker.stderr.read()

    assert errors == "Error: The worker stopped, because nothing reads its output any more.\n"
    assert project.app.get(job).state == "done"


@pytest.mark.parametrize("fault", ["full disk", "stalled reader"])
def test_output_that_cannot_be_written_fails_no_job_and_stops_no_worker(sqlite_project, fault):
    if fault == "full disk" and not os.path.exists("/dev/full"):
        pytest.skip("It needs Linux's /dev/full.")
    project = sqlite_project
    project.define("@job(max_attempts=1)\ndef talk(): print('x' * 10_000)")
    project.push_many("talk", [{}] * 30)

    with contextlib.ExitStack() as stack:
        is_full = fault == "full disk"
        output = stack.enter_context(open("/dev/full", "w")) if is_full else subprocess.PIPE
        command = [*COMMAND, "work", "--burst"]
        worker = stack.enter_context(subprocess.Popen(command, cwd=project.folder, stdout=output))
        stack.callback(worker.kill)
        assert worker.wait(60) == 0

    assert project.app.stats().done == 30
