import os
import signal
import time

import pytest

from queuety_engine import maintenance
from support.waiting import until
from support.workers import is_gone, logged, noted, outcomes


def lose(app):
    """Claim the next job as a worker that is never heard of again."""
    assert app.driver.claim("default", 1, 7, "a lost worker", 0.001)
    time.sleep(0.01)


def rescue(app):
    until(lambda: maintenance.rescue(app, app.driver.now()))


@pytest.mark.slow
def test_a_killed_supervisors_runners_die_and_its_job_runs_again_after_the_lease(sqlite_project):
    project = sqlite_project
    project.define("""
        import ctypes

        @job(max_attempts=1)
        def slow():
            if os.environ.get("FIRST"):
                note("started", child=subprocess.Popen(["sleep", "100"]).pid)
                # Only Linux can end an orphaned runner that holds the GIL.
                (ctypes.PyDLL(None) if sys.platform == "linux" else time).sleep(100)
    """)
    project.configure(lease=1)
    job = project.push("slow")
    first = project.work(env={"FIRST": "yes"})
    (start,) = noted(project, "started")

    first.kill()
    until(lambda: is_gone(start["pid"]) and is_gone(start["child"]))
    until(lambda: "was lost" in project.app.why(job))
    second = project.work()

    done = project.wait(job)
    assert (done.state, done.attempts, outcomes(done)) == ("done", 1, ["lost", "done"])
    assert [run.worker.split(":")[-2] for run in done.history] == [str(first.pid), str(second.pid)]
    logged(second, f"Rescued 1 job(s) from lost worker(s): {done.history[0].worker}")


@pytest.mark.slow
def test_a_job_that_keeps_losing_its_worker_runs_alone_and_fails_the_fifth_time(sqlite_project):
    project = sqlite_project
    project.define("""
        class Hog(Dispatchable, max_attempts=1):
            def handle(self):
                note("started")
                gate("never")

            def failed(self, error):
                note("failed", error=str(error))

        @job
        def neighbour():
            return os.getpid()
    """)
    project.configure(lease=0.5, threads=4)
    hog = project.push("Hog")

    lose(project.app)
    rescue(project.app)
    for losses in (1, 2):
        worker = project.work()
        noted(project, "started", losses)
        started = project.events("started")[-1]
        is_beside = project.wait(project.push("neighbour")).result == started["pid"]
        assert is_beside == (losses < 2)
        worker.kill()
        rescue(project.app)
    lose(project.app)
    rescue(project.app)
    assert project.app.get(hog).state == "pending"
    lose(project.app)
    project.burst()

    failed = project.app.get(hog)
    assert (failed.state, failed.attempts, outcomes(failed)) == ("failed", 0, ["lost"] * 5)
    assert failed.error == "WorkerLost: Its worker was lost 5 times."
    assert [event["error"] for event in project.events("failed")] == [failed.error]
    assert len(project.events("started")) == 2


@pytest.mark.slow
def test_a_frozen_worker_changes_nothing_after_losing_its_claims(project):
    project.define("""
        WHO = os.environ["WHO"]

        @job(max_attempts=1)
        def contested(ending: str):
            note("started")
            if WHO == "heir":
                gate("heir" if ending == "hangs" else "frozen")
                return WHO
            gate("frozen")
            current().progress(0.5, WHO)
            if ending == "hangs":
                try:
                    while not current().cancelled:
                        time.sleep(0.01)
                finally:
                    note("told to stop")
            if ending == "raises":
                raise ValueError(WHO)
            if ending == "writes":
                try:
                    current().transact(lambda tx: tx.set("written", WHO))
                except ClaimLost:
                    note("refused")
            return WHO
    """)
    project.configure(lease=1, threads=4)
    endings = ["returns", "raises", "writes", "hangs"]
    *ended, hanging = jobs = project.push_many("contested", [{"ending": e} for e in endings])
    frozen = project.work(env={"WHO": "frozen"})
    noted(project, "started", 4)

    def freeze(tx):
        # Frozen with SQLite's write lock, the worker would stop everyone. We hold it now.
        tx.set("lock", True)
        frozen.send_signal(signal.SIGSTOP)
        os.waitpid(frozen.pid, os.WUNTRACED)

    project.app.transact(freeze)
    project.work(env={"WHO": "heir"})
    noted(project, "started", 8)
    project.open_gate("frozen")
    noted(project, "refused")
    before = [project.wait(job) for job in ended] + [project.app.get(hanging)]

    frozen.send_signal(signal.SIGCONT)
    noted(project, "told to stop")
    assert frozen.stop() == 0

    assert [project.app.get(job) for job in jobs] == before
    assert project.app.read("written") is None
    assert "✓" not in frozen.output and "✗" not in frozen.output
    project.open_gate("heir")
    for job in map(project.wait, jobs):
        assert (job.result, job.progress, outcomes(job)) == ("heir", None, ["lost", "done"])


@pytest.mark.slow
def test_only_the_job_that_was_running_is_charged_for_killing_its_worker(sqlite_project):
    project = sqlite_project
    project.define("""
        @job
        def poison():
            time.sleep(0.2)  # Time for a free runner to start another job, were that allowed.
            os.kill(os.getppid(), signal.SIGKILL)
            gate("never")

        @job
        def good():
            gate("good")
    """)
    project.configure(processes=2, threads=4, lease=600)
    poison, good = project.push("poison"), project.push_many("good", [{}] * 3)

    def lose_all():
        maintenance.rescue(project.app, project.app.driver.now() + 1000)

    for _ in range(3):
        project.app.driver.claim("default", 4, 7, "a lost worker", 1)
        lose_all()
    for _ in range(2):
        assert project.work().wait(60) == -signal.SIGKILL
        lose_all()
    project.open_gate("good")
    project.burst()

    assert outcomes(project.app.get(poison)) == ["lost"] * 5
    assert [outcomes(project.app.get(job)) for job in good] == [["lost"] * 3 + ["done"]] * 3
