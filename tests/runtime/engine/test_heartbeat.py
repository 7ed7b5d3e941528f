"""When a worker may take back the jobs of another, whose lease has run out."""

import time
from types import SimpleNamespace

import pytest

from queuety_core import DatabaseUnavailable, Query, Queuety, hookimpl
from queuety_core.base.errors import Conflict, DatabaseTimeout
from queuety_core.model.rows import ClaimKey
from queuety_engine import Engine, Outage, heartbeat, maintenance
from queuety_engine.held_claims import HeldClaims
from queuety_worker.services.capped_claims import CappedClaims
from queuety_worker.services.claimer import Claimer

LEASE = 16
BEAT = 2


def heartbeat_of(app, worker, claims):
    held = HeldClaims()
    held.by_key = claims
    beating = heartbeat.Heartbeat(app, Outage(), worker, held, print)
    beating.profile = {"queues": []}
    return beating


def holding(job):
    return {(key := ClaimKey(job, 7)): key}


class Scene:
    """A heartbeat on a clock that the test moves, and another worker's job with a lapsed lease."""

    def __init__(self, app, monkeypatch):
        self.app, self.monotonic, self.slept = app, 0.0, 0.0
        monkeypatch.setattr(heartbeat, "time", SimpleNamespace(monotonic=lambda: self.monotonic))
        monkeypatch.setattr(app.driver, "now", lambda: 1000 + self.monotonic + self.slept)
        self.heartbeat = heartbeat_of(app, "us", {})

    def add_lapsed_job(self):
        self.job = self.app.push("job")
        self.app.driver.claim("default", 1, 7, "them", -1)

    def beat(self):
        self.monotonic += BEAT
        self.heartbeat.step()

    def seconds_until_rescue(self):
        began = self.monotonic
        while self.app.get(self.job).state == "processing" and self.monotonic < began + 100:
            self.beat()
        return self.monotonic - began


@pytest.fixture
def scene(monkeypatch):
    monkeypatch.setenv("QUEUETY_WORKER__LEASE", str(LEASE))
    return Scene(Queuety("memory://"), monkeypatch)


def test_a_worker_that_starts_during_an_outage_gives_the_others_time_to_renew(scene, monkeypatch):
    def wait_for_the_lock(cells):
        scene.monotonic += 5

    scene.add_lapsed_job()
    with monkeypatch.context() as patch:
        patch.setattr(scene.app.driver, "write_cells", wait_for_the_lock)
        scene.heartbeat.beat()

    assert scene.seconds_until_rescue() == BEAT


def test_after_its_host_has_slept_a_worker_rescues_nothing_for_a_lease(scene):
    scene.beat()
    scene.slept = 3600
    scene.add_lapsed_job()

    assert scene.seconds_until_rescue() == BEAT + LEASE


def test_a_listener_that_keeps_failing_does_not_hold_up_rescues(scene):
    scene.beat()
    scene.add_lapsed_job()
    scene.heartbeat.outage.failed(DatabaseUnavailable("LISTEN is refused."))

    assert scene.seconds_until_rescue() == BEAT


@pytest.mark.parametrize(
    ("error", "wait"), [(DatabaseUnavailable, LEASE), (DatabaseTimeout, 0), (Conflict, 0)]
)
def test_a_refused_write_to_jobs_holds_up_rescues_unless_it_was_only_slow(scene, error, wait):
    scene.beat()
    scene.add_lapsed_job()
    scene.heartbeat.outage.failed(error("No."), writing_jobs=True)

    assert scene.seconds_until_rescue() == BEAT + wait


def test_a_write_refused_just_after_a_claim_holds_up_rescues_too(scene, monkeypatch):
    def refuse(*_):
        raise DatabaseUnavailable("The disk is full.")

    app, delivered = scene.app, []
    scene.beat()
    crashed = app.push("job")
    app.driver.claim("default", 1, 5, "us", LEASE)
    app.driver.amend([], [ClaimKey(crashed, 5)], {"status": "ready", "alone": True})
    engine = Engine(app, print)
    engine.outage = scene.heartbeat.outage
    claimer = Claimer(
        engine, app.driver, app.settings.worker, CappedClaims({}, 0), delivered.append, print
    )
    claimer.allow(1, 1, {})
    with monkeypatch.context() as patch:
        patch.setattr(app.driver, "amend", refuse)
        claimer.step()
    scene.add_lapsed_job()

    assert delivered[0].isolated == [crashed]
    assert scene.seconds_until_rescue() == BEAT + LEASE


def test_a_live_worker_gets_a_heartbeat_in_which_to_renew_a_lease_that_has_run_out(scene):
    held = {}
    theirs = heartbeat_of(scene.app, "them", held)
    scene.beat()
    scene.add_lapsed_job()
    theirs.beat()  # It passes over the job, as it would if the row were locked.

    scene.beat()
    assert scene.app.get(scene.job).state == "processing"

    held.update(holding(scene.job))
    for _ in range(2 * LEASE // BEAT):
        theirs.beat()
        scene.beat()
    assert scene.app.get(scene.job).history == ()


def test_a_job_whose_row_is_locked_at_each_of_its_workers_heartbeats_is_not_rescued(
    scene, monkeypatch
):
    app = scene.app
    scene.beat()
    scene.add_lapsed_job()
    held = holding(scene.job)
    theirs = heartbeat_of(app, "them", held)
    for _ in range(2 * LEASE // BEAT):
        with monkeypatch.context() as patch:
            patch.setattr(app.driver, "amend", lambda *_, skip_locked: {})
            theirs.beat()
        scene.beat()
    assert app.get(scene.job).state == "processing"

    assert scene.seconds_until_rescue() <= LEASE  # Its worker has gone silent.


@pytest.mark.parametrize(
    ("error", "state"), [(DatabaseUnavailable, "processing"), (DatabaseTimeout, "pending")]
)
def test_a_live_worker_keeps_its_jobs_while_renewals_are_refused_but_not_if_it_is_too_slow(
    scene, monkeypatch, error, state
):
    def refuse(*_, **__):
        raise error("No.")

    app = scene.app
    job = app.push("job")
    app.driver.claim("default", 1, 7, "them", LEASE)
    theirs = heartbeat_of(app, "them", holding(job))
    theirs.beat()
    for _ in range(3 * LEASE // BEAT):
        scene.beat()
        with monkeypatch.context() as patch, pytest.raises(error):
            patch.setattr(app.driver, "amend", refuse)
            theirs.beat()
    assert app.get(job).state == state

    for _ in range(LEASE // BEAT + 1):  # Now it is lost indeed.
        scene.beat()
    assert app.get(job).state == "pending"


def test_a_job_that_its_live_worker_does_not_renew_is_rescued_after_that_heartbeat(scene):
    scene.beat()
    scene.job = scene.app.push("job")
    scene.app.driver.claim("default", 1, 7, "us", -1)

    assert scene.seconds_until_rescue() == 2 * BEAT


def test_a_job_whose_ending_makes_a_hook_raise_does_not_keep_the_others_lost(sqlite_url, caplog):
    class Faulty:
        @hookimpl
        def queuety_jobs_ended(self):
            raise KeyError("a fault")

    with Queuety(sqlite_url, plugins=[Faulty()]) as app:
        before, ending, after = [app.push("job") for _ in range(3)]
        app.driver.claim("default", 3, 7, "them", -1)
        app.cancel(ending)

        assert [row.id for row in maintenance.rescue(app, time.time())] == [before, after]
        assert [row.id for row in app.driver.select(Query(statuses=["processing"]))] == [ending]
        assert f"Job {ending} could not be rescued." in caplog.text


def test_a_rescue_that_times_out_is_tried_with_fewer_jobs(scene, monkeypatch):
    def rescue_few(app, query, leases, rescue=maintenance.rescue_once):
        if query.limit > 10:
            raise DatabaseTimeout("Too slow.")
        return rescue(app, query, leases)

    monkeypatch.setattr(maintenance, "rescue_once", rescue_few)
    scene.beat()
    scene.add_lapsed_job()

    assert scene.seconds_until_rescue() == BEAT
