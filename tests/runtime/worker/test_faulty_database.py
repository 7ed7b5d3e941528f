"""A worker in this process, on a driver whose calls time out, hang or lose their reply."""

import contextlib
import threading

import pytest

from queuety_core import Queuety, Worker, hookimpl
from queuety_core.base.errors import CommitUnknown, DatabaseTimeout
from queuety_core.storage import settling
from queuety_worker import watchdog
from queuety_worker.pulse import Pulse
from queuety_worker.services import claimer
from support.project import Project
from support.waiting import until
from support.workers import outcomes

JOBS = """
    @job
    def echo(text: str = ""):
        note("ran", job=current().id)
        return text
"""


class Ending:
    """A plugin whose hook raises for the jobs in `refused`."""

    def __init__(self):
        self.refused, self.refusals = set(), 0

    @hookimpl
    def queuety_jobs_ended(self, jobs):
        if self.refused & {job.id for job in jobs}:
            self.refusals += 1
            raise KeyError("a fault")


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    with contextlib.closing(Project(folder, f"sqlite:///{folder}/jobs.db")) as project:
        project.define(JOBS)
        project.configure(lease=1)
        project.plugin = Ending()
        app = project.workers_app = Queuety(
            config=folder / "queuety.toml", plugins=[project.plugin]
        )
        project.worker = Worker(app)
        thread = threading.Thread(target=project.worker.run)
        thread.start()
        until(app.workers)  # A fault made before this would hit the worker as it starts.
        yield project
        project.worker.stop()
        thread.join()
        app.close()


def together(project, payloads):
    project.app.pause("default")
    jobs = project.push_many("echo", payloads)
    project.app.resume("default")
    return jobs


@pytest.mark.slow
def test_an_outcome_that_a_hook_refuses_is_kept_and_holds_up_no_other(scene, caplog):
    scene.app.pause("default")
    job = scene.push("echo", {"text": "kept"})
    scene.plugin.refused.add(job)
    scene.app.resume("default")
    until(lambda: scene.plugin.refusals >= 5)  # That takes longer than the lease.
    assert scene.wait(scene.push("echo")).state == "done"
    scene.plugin.refused.clear()

    done = scene.wait(job)
    assert (outcomes(done), done.result) == (["done"], "kept")
    assert f"The outcome of job {job} could not be stored" in caplog.text
    assert 'The plugin "' in caplog.text


def test_batches_that_time_out_are_split(scene, monkeypatch):
    settle, claim = settling.settle, scene.workers_app.driver.claim

    def settle_few(unit, runs):
        if len(runs) > 3:
            raise DatabaseTimeout("Too slow.")
        return settle(unit, runs)

    def claim_few(queue, limit, *rest):
        if limit > 20:
            raise DatabaseTimeout("Too slow.")
        return claim(queue, limit, *rest)

    monkeypatch.setattr(settling, "settle", settle_few)
    monkeypatch.setattr(scene.workers_app.driver, "claim", claim_few)

    jobs = together(scene, [{"text": str(number)} for number in range(60)])

    assert [scene.wait(job).result for job in jobs] == [str(number) for number in range(60)]


def test_a_claim_whose_reply_was_lost_is_handed_back_uncharged(scene, monkeypatch):
    claim, lost = scene.workers_app.driver.claim, []

    def lose_one_reply(*arguments):
        claims = claim(*arguments)
        if claims and not lost:
            lost.extend(claims)
            raise CommitUnknown("The connection was lost.")
        return claims

    monkeypatch.setattr(scene.workers_app.driver, "claim", lose_one_reply)
    job = scene.push("echo")

    until(lambda: lost)
    assert outcomes(scene.wait(job)) == ["done"]


def test_claims_are_sized_in_bytes(scene, monkeypatch):
    claim, sizes = scene.workers_app.driver.claim, []

    def counted(*arguments):
        sizes.append(len(claims := claim(*arguments)))
        return claims

    monkeypatch.setattr(claimer, "_BATCH_BYTES", 50_000)
    monkeypatch.setattr(scene.workers_app.driver, "claim", counted)
    scene.wait(scene.push("echo", {"text": "x" * 10_000}))

    scene.wait(together(scene, [{"text": "x" * 10_000}] * 50)[-1])

    assert 1 <= max(sizes) <= 5


@pytest.mark.slow
def test_a_worker_that_cannot_renew_claims_nothing_and_is_unhealthy(scene, monkeypatch, caplog):
    driver, unstuck, stuck_calls = scene.workers_app.driver, threading.Event(), []
    write_cells = driver.write_cells

    def hang(cells):
        stuck_calls.append(threading.current_thread())
        unstuck.wait(60)
        write_cells(cells)

    monkeypatch.setattr(watchdog.Watchdog, "_patience", lambda self, service: 0.5)
    monkeypatch.setattr(driver, "write_cells", hang)
    try:
        until(lambda: len(set(stuck_calls)) == 4)  # It has tried on new threads.
        job = scene.push("echo")
        until(lambda: "heartbeat" in str(Pulse(driver.location).stuck_threads()))
        assert "stuck thread: heartbeat" in scene.run("health").stderr
        assert scene.app.get(job).state == "pending"
    finally:
        unstuck.set()

    assert outcomes(scene.wait(job)) == ["done"]
    assert "heartbeat thread has been stuck" in caplog.text
