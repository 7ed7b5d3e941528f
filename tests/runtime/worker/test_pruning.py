"""Pruning goes in batches that workers share, and that are sized by the time they take."""

from types import SimpleNamespace

import pytest

from queuety_core import Queuety
from queuety_engine import Engine, maintenance, sweeps
from queuety_worker.services import chores
from support.databases import engine_for
from support.waiting import until


def expire(app, queues):
    """Leave one job that is past its retention on each of these queues."""
    ids = [app.push("job", queue=queue) for queue in queues]
    assert app.cancel_many(name="job") == len(ids)
    app.settings = app.settings.model_copy(update={"retention": 0.001})
    ended = max(record.finished_at for record in app.jobs()).timestamp()
    until(lambda: app.driver.now() > ended + 0.01)
    return ids


def test_a_batch_is_bounded_over_all_queues(app):
    expire(app, "aaabbbc")
    steps = [(maintenance.prune(app, app.settings.retention, 3), len(app.jobs())) for _ in range(3)]
    assert steps == [(True, 4), (True, 1), (False, 0)]


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_batch_is_bounded_in_bytes_even_behind_small_jobs(request, monkeypatch, database):
    monkeypatch.setattr(sweeps, "_BATCH_BYTES", 25_000)
    with Queuety(request.getfixturevalue(f"{database}_url")) as app:
        for size in [0] * 5 + [5000] * 7:
            app.cancel(app.push("job", meta={"text": "é" * size}))
        expire(app, "")
        steps = [(maintenance.prune(app, app.settings.retention), len(app.jobs())) for _ in "abc"]
    assert steps == [(True, 4), (True, 1), (False, 0)]


def test_jobs_that_another_worker_has_locked_are_passed_over(postgres_url):
    with Queuety(postgres_url) as app, engine_for(postgres_url).begin() as connection:
        first, second, *_ = expire(app, "aaaa")
        connection.exec_driver_sql(f"SELECT FROM queuety_jobs WHERE id <= {second} FOR UPDATE")
        assert maintenance.prune(app, app.settings.retention, 2)
        assert {record.id for record in app.jobs()} == {first, second}


@pytest.mark.parametrize(
    ("fixed_seconds", "seconds_a_job", "settles_at"),
    [(0, 1e-6, 8000), (0.15, 2e-5, 8000), (0, 1e-4, 4000), (0, 1e-3, 500), (0, 1.0, 250)],
)
def test_the_batch_size_follows_the_speed_of_the_database(
    monkeypatch, fixed_seconds, seconds_a_job, settles_at
):
    sizes, looks = [], []

    def prune(database, retention, most, look_first, sweeps):
        sizes.append(most)
        looks.append(look_first)
        return True

    def now():
        return len(sizes) * fixed_seconds + sum(sizes) * seconds_a_job

    monkeypatch.setattr(chores, "time", SimpleNamespace(monotonic=now))
    monkeypatch.setattr(maintenance, "prune", prune)
    with Queuety("memory://") as app:
        (chore,) = (
            chore for chore in chores.chores_of(app, Engine(app, print)) if chore.name == "prune"
        )
        rests = [chore.run() for _ in range(6)]
    assert sizes[-2:] == [settles_at] * 2
    assert looks == [True] + [False] * 5
    assert all(0 < rest <= 0.1 for rest in rests)
