import contextlib

import psutil
import pytest

from queuety_core import UnstoredResult
from support.postgres import scratch_database
from support.waiting import until
from support.workers import outcomes, shared_worker

JOBS = """
    import multiprocessing

    class NeedsTwo(Exception):
        def __init__(self, code, reason):
            super().__init__(f"{code} {reason}")

    class Unprintable(Exception):
        def __str__(self):
            raise RuntimeError

    ERRORS = {
        "two arguments": lambda: NeedsTwo(503, "busy"),
        "nul": lambda: ValueError("a\\0b"),
        "surrogate": lambda: ValueError("a\\ud800b"),
        "unprintable": Unprintable,
        "huge": lambda: ValueError("x" * 5_000_000),
        "exit": lambda: SystemExit(0),
        "interrupt": KeyboardInterrupt,
    }

    @job(backoff=0)
    def raises(error: str):
        if current().attempt == 1:
            raise ERRORS[error]()

    @job
    def returns(what: str):
        note(what)
        loop = []
        loop.append(loop)
        return {"object": object(), "loop": loop, "too big": "x" * 2_000_000}[what]

    @job
    def always_fails():
        raise ValueError

    @job(max_attempts=1)
    def hoard():
        note("hoard")
        ballast = b"x" * 20_000_000
        raise ValueError(len(ballast))

    @job
    def shout():
        for _ in range(2000):
            print("y" * 500)
            print("z" * 500, file=sys.stderr)
        return sys.stdin.read()

    @job
    def delegate():
        echoed = subprocess.run(["echo", "hello"], capture_output=True, text=True).stdout
        with multiprocessing.get_context("fork").Pool(2) as pool:
            return [echoed, pool.map(abs, [-1, -2])]

    @job
    def fork_and_return():
        if child := os.fork():
            os.waitpid(child, 0)
        return "parent" if child else "child"

    def chatter(_):
        for _ in range(20):
            current().progress(0.5, "x" * 60_000)

    @job
    def report_from_forks():
        with multiprocessing.get_context("fork").Pool(4) as pool:
            pool.map(chatter, range(4))

    @job(max_attempts=1)
    async def stop_the_loop(how: str):
        async def leave():
            sys.exit(3) if how == "exit" else asyncio.get_running_loop().stop()

        await asyncio.gather(leave())
"""


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def project(request, tmp_path_factory):
    database = contextlib.nullcontext()
    if request.param == "postgres":
        database = scratch_database(request.getfixturevalue("postgres_server_url"))
    with database as url, shared_worker(tmp_path_factory.mktemp("odd"), JOBS, url=url) as project:
        yield project


sqlite_only = pytest.mark.parametrize("project", ["sqlite"], indirect=True)


@pytest.mark.parametrize(
    ("error", "error_class", "start"),
    [
        ("two arguments", "NeedsTwo", "503 busy"),
        ("nul", "ValueError", "a"),
        ("surrogate", "ValueError", "a"),
        ("unprintable", "Unprintable", "(its message could not be read)"),
        ("huge", "ValueError", "xxx"),
        ("exit", "SystemExit", "0"),
        ("interrupt", "KeyboardInterrupt", ""),
    ],
)
def test_an_odd_exception_is_an_ordinary_failed_attempt(project, error, error_class, start):
    done = project.wait(project.push("raises", {"error": error}))

    first = done.history[0]
    assert (outcomes(done), done.attempts) == (["error", "done"], 2)
    assert first.error_class == error_class
    assert first.message.startswith(start)
    assert "in raises" in first.traceback
    assert max(len(first.message), len(first.traceback)) <= 64 * 1024


@pytest.mark.parametrize("what", ["object", "loop", "too big"])
def test_a_result_that_cannot_be_stored_does_not_rerun_the_job(project, what):
    done = project.wait(project.push("returns", {"what": what}))

    assert (done.state, len(project.events(what))) == ("done", 1)
    assert isinstance(done.result, UnstoredResult)
    assert done.reason.startswith("Its result was not stored.")


@pytest.mark.parametrize("attempt", [17, 50, 2000])
def test_the_backoff_of_a_late_attempt_is_the_cap(project, attempt):
    job = project.push("always_fails", delay=1000, max_attempts=5000)
    with project.app.driver.transaction() as store:
        store.update(["attempts", "status"], [(job, attempt - 1, "ready")])

    (run,) = until(lambda: project.app.get(job).history)

    wait = project.app.get(job).available_at - run.finished_at
    assert run.number == attempt
    assert 3599 < wait.total_seconds() < 3660


@sqlite_only
def test_memory_stays_flat_while_jobs_that_hoard_it_fail(project):
    project.wait(project.push("hoard"))
    runner = psutil.Process(project.events("hoard")[0]["pid"])
    before = runner.memory_info().rss

    jobs = project.push_many("hoard", [{}] * 100)

    assert {project.wait(job).error for job in jobs} == {"ValueError: 20000000"}
    assert {event["pid"] for event in project.events("hoard")} == {runner.pid}
    assert runner.memory_info().rss - before < 60_000_000


@sqlite_only
def test_a_job_may_print_a_great_deal_and_read_its_input(project):
    done = project.wait(project.push("shout"))

    assert done.result == ""
    output = project.workers[0].output
    assert (output.count("y" * 500), output.count("z" * 500)) == (2000, 2000)


@sqlite_only
def test_a_job_may_start_processes_of_its_own(project):
    assert project.wait(project.push("delegate")).result == ["hello\n", [1, 2]]


@sqlite_only
def test_a_forked_copy_of_a_job_reports_nothing(project):
    done = project.wait(project.push("fork_and_return"))

    assert (done.result, outcomes(done)) == ("parent", ["done"])


@sqlite_only
def test_forked_copies_that_report_progress_at_once_do_not_stop_the_worker(project):
    assert outcomes(project.wait(project.push("report_from_forks"))) == ["done"]


@sqlite_only
def test_the_event_loop_outlasts_a_job_that_stops_it(project):
    exited, stopped = project.push_many("stop_the_loop", [{"how": "exit"}, {"how": "stop"}])

    assert project.wait(exited).error == "SystemExit: 3"
    assert project.wait(stopped).state == "done"
