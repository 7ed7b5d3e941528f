"""What an outcome records, and what it does to its job."""

from queuety_core import JobRow, job
from queuety_core.model.outcomes import Outcome, advance

RUNNING = JobRow(
    1, "job", "default", "{}", None, 0, 0, "processing", 0, None, None, False, None, None
)


def test_a_suspect_runs_alone_until_it_has_had_a_run_without_a_crash():
    suspect = advance(RUNNING, Outcome("suspect", begun=True), now=1)
    assert suspect.alone
    assert advance(suspect, Outcome("returned"), now=2).alone
    assert advance(suspect, Outcome("deferred", wait_key="a lock"), now=2).alone
    assert advance(suspect, Outcome("error", begun=True), now=2).alone
    assert not advance(suspect, Outcome("deferred", begun=True, wait_key="a signal"), now=2).alone
    assert not advance(suspect, Outcome("deferred", begun=True, delay=60), now=2).alone


def test_a_traceback_starts_in_the_jobs_own_code(app):
    @job(name="divides")
    def divides():
        return 1 / 0

    divides.dispatch()
    lines = app.process_next().history[0].traceback.splitlines()
    assert (__file__ in lines[1], lines[1].endswith("in divides")) == (True, True)
