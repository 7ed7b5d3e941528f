import pytest

from support.waiting import until
from support.workers import is_gone, noted, outcomes, shared_worker

JOBS = """
    import ctypes, resource, threading
    from queuety_timeout import Timeout

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    @job(max_attempts=1)
    def healthy(batch: str):
        note(batch, job=current().id)

    class Crash(Dispatchable, max_attempts=2, backoff=0):
        how: str

        def handle(self):
            os._exit(3) if self.how == "exit" else ctypes.string_at(0)

        def failed(self, error):
            note(f"failed {current().id}", error=str(error), how=self.how)

    @job(max_attempts=1)
    def gated(name: str):
        note(name, job=current().id)
        gate(name)

    @job(max_attempts=1, middleware=[Timeout(seconds=0.5)])
    def stuck():
        while True:
            try:
                time.sleep(100)
            except BaseException:
                pass

    @job(max_attempts=1, middleware=[Timeout(seconds=0.5)])
    def wait_for_a_child():
        child = subprocess.Popen(["sleep", "100"])
        note("child", child=child.pid)
        child.wait()

    @job(max_attempts=1, middleware=[Timeout(seconds=1)])
    async def wait_for_the_loop():
        pass

    @job
    async def block_the_loop():
        note("blocking")
        gate("unblock")

    class Garbled(Skip):
        def __init__(self):
            pass

    @job(max_attempts=1)
    def break_the_pipeline():
        threading.Thread(target=time.sleep, args=[100], daemon=False).start()
        raise Garbled
"""


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    with shared_worker(tmp_path_factory.mktemp("single"), JOBS) as project:
        yield project


@pytest.fixture(scope="module")
def threaded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("threaded")
    with shared_worker(folder, JOBS, threads=4, neighbour_grace=0.3) as project:
        yield project


@pytest.mark.parametrize(
    ("how", "attempts", "death"),
    [("exit", 2, "exited with code 3"), ("segfault", 1, "was killed by signal SIGSEGV")],
)
def test_a_crash_is_named_and_reruns_none_of_the_jobs_around_it(single, how, attempts, death):
    single.app.pause("default")
    around = single.push_many("healthy", [{"batch": how}] * 100)
    crash = single.push("Crash", {"how": how}, max_attempts=attempts)
    around += single.push_many("healthy", [{"batch": how}] * 100)
    single.app.resume("default")

    failed = single.wait(crash)
    assert (failed.state, outcomes(failed)) == ("failed", ["error"] * attempts)
    assert failed.error == f"RunnerCrashed: Its process {death}."
    if how == "segfault":
        assert "in handle" in failed.history[0].traceback
    assert {tuple(outcomes(single.wait(job))) for job in around} == {("done",)}
    assert sorted(event["job"] for event in single.events(how)) == around
    (call,) = noted(single, f"failed {crash}")
    assert (call["error"], call["how"]) == (failed.error, how)


def test_a_timeout_ends_the_processes_that_the_job_started(single):
    failed = single.wait(single.push("wait_for_a_child"))

    assert failed.error.startswith("JobTimeout")
    until(lambda: is_gone(single.events("child")[0]["child"]))
    assert single.wait(single.push("healthy", {"batch": "after"})).state == "done"


def test_a_crash_among_threads_is_charged_only_to_the_culprit(threaded):
    neighbours = threaded.push_many("gated", [{"name": "beside"}] * 3)
    noted(threaded, "beside", 3)
    crash = threaded.push("Crash", {"how": "exit"}, max_attempts=1)
    until(lambda: threaded.app.get(crash).history)
    threaded.open_gate("beside")

    failed = threaded.wait(crash)
    assert (failed.state, failed.attempts, outcomes(failed)) == ("failed", 1, ["suspect", "error"])
    for job in map(threaded.wait, neighbours):
        assert (job.state, job.attempts, outcomes(job)) == ("done", 1, ["suspect", "done"])


def test_a_job_that_is_killed_for_its_neighbours_timeout_uses_no_attempt(threaded):
    neighbour = threaded.push("gated", {"name": "innocent"})
    noted(threaded, "innocent")

    failed = threaded.wait(threaded.push("stuck"))
    threaded.open_gate("innocent")

    assert failed.error.startswith("JobTimeout")
    assert "in stuck" in failed.history[0].traceback
    done = threaded.wait(neighbour)
    assert (done.attempts, outcomes(done)) == (1, ["returned", "done"])


def test_a_job_that_is_overdue_because_another_blocks_the_loop_uses_no_attempt(threaded):
    blocker = threaded.push("block_the_loop")
    noted(threaded, "blocking")
    job = threaded.push("wait_for_the_loop")
    until(lambda: threaded.app.get(job).history)
    threaded.open_gate("unblock")

    assert outcomes(threaded.wait(job)) == ["suspect", "done"]
    assert threaded.wait(blocker).attempts == 1


def test_a_job_that_ends_its_thread_is_not_left_running(threaded):
    failed = threaded.wait(threaded.push("break_the_pipeline"))

    assert failed.error == "RunnerCrashed: Its process exited with code 1."


def test_cancelling_a_running_job_stops_it_and_uses_no_attempt(single):
    job = single.push("gated", {"name": "unwanted"})
    (start,) = noted(single, "unwanted")

    single.app.cancel(job)

    cancelled = single.wait(job)
    assert (cancelled.state, cancelled.attempts) == ("cancelled", 0)
    single.wait(single.push("healthy", {"batch": "next"}))
    assert single.events("next")[0]["pid"] == start["pid"]
