"""The worker's timeout also covers the job's code that runs while its outcome is made."""

import pytest

from support.workers import outcomes, shared_worker

JOBS = """
    class HangsWhenFreed:
        def __del__(self):
            time.sleep(999)

    class HangsWhenRead(Exception):
        def __str__(self):
            time.sleep(999)

    @job(max_attempts=1)
    def local():
        kept = HangsWhenFreed()
        raise ValueError

    @job(max_attempts=1)
    def message():
        raise HangsWhenRead

    @job(max_attempts=1)
    def result():
        return HangsWhenFreed()

    def hang_once(attempt):
        if not os.path.exists("hung"):
            open("hung", "w").close()
            time.sleep(999)
        return 0

    @job(max_attempts=1, backoff=hang_once)
    def backoff():
        raise ValueError

    @job
    def plain():
        pass
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with shared_worker(tmp_path_factory.mktemp("hung"), JOBS, timeout=0.5) as project:
        yield project


@pytest.mark.parametrize("name", ["local", "message", "result", "backoff"])
def test_a_job_that_hangs_after_its_handle_times_out(project, name):
    hung, after = project.push(name), project.push("plain")

    assert project.wait(hung).error.startswith("JobTimeout")
    assert outcomes(project.wait(after)) == ["done"]
