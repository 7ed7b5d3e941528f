import json
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from queuety_core import Defer, Queuety, Wait
from queuety_core.cli.main import cli
from queuety_rate_limited import RateLimited
from queuety_throttles_exceptions import ThrottlesExceptions
from queuety_unique_job import UniqueJob
from queuety_without_overlapping import WithoutOverlapping
from support.scripted import holding, nothing, push, raising, run
from support.waiting import until

NO_WORKER = ' No worker serves its queue "default".'


@pytest.fixture
def app(sql_url, monkeypatch):
    monkeypatch.setattr("queuety_core.app.queuety._default", None)
    with Queuety(sql_url) as app:
        yield app


def why(app, job):
    """Return the library's answer, after checking that the command gives the same."""
    command = ["--url", app.settings.url, "why", str(job)]
    answer = app.why(job)
    assert CliRunner().invoke(cli, command).output == f"{answer}\n"
    return answer


def test_why_explains_delays_pauses_and_missing_code(app):
    delayed = push(app, nothing, at=datetime(2999, 1, 2, 3, 4, 5, tzinfo=UTC))
    assert why(app, delayed) == "It is delayed until 2999-01-02 03:04:05 UTC." + NO_WORKER

    deferred = run(app, raising(Defer(600, "the shop is closed")))
    until_then = f"It is delayed until {deferred.available_at:%Y-%m-%d %H:%M:%S} UTC."
    assert why(app, deferred.id) == f"{until_then} the shop is closed.{NO_WORKER}"

    waiting = run(app, raising(Wait("approval", "It waits for approval.")))
    assert why(app, waiting.id) == "It waits for approval." + NO_WORKER

    unknown = app.push("shop.Unheard")
    assert why(app, unknown) == NO_WORKER.strip()
    app.process_next()
    assert why(app, unknown).startswith("No worker knows the job 'shop.Unheard'.")

    app.pause("mail")
    paused = push(app, nothing, queue="mail")
    assert why(app, paused) == 'Its queue "mail" is paused.'
    printed = CliRunner().invoke(cli, ["--url", app.settings.url, "why", str(paused), "--json"])
    assert json.loads(printed.output) == {"id": paused, "why": app.why(paused)}


def test_why_names_the_limit_and_the_jobs_that_hold_it(app):
    def blocked_by(layer):
        return why(app, run(app, nothing, layer).id).removesuffix(NO_WORKER)

    rate = RateLimited(1, 600, "api")
    run(app, nothing, rate)
    assert blocked_by(rate) == 'It is waiting for the rate limit "api" (1 per 600 s).'

    circuit = ThrottlesExceptions(1, key="api", when_blocked="defer")
    run(app, raising(KeyError()), circuit)
    assert blocked_by(circuit).endswith('UTC. The circuit "api" is open after 1 exception.')

    unique, pool = UniqueJob("a", when_blocked="defer"), WithoutOverlapping("b", limit=2)
    with holding(app, unique, pool) as first, holding(app, pool) as second:
        assert why(app, first).startswith("It is running on worker ")
        assert blocked_by(unique) == f'It is waiting for the unique key "a", held by job {first}.'
        assert blocked_by(pool) == (
            f'It is waiting for the limit "b" (2 at once), held by jobs {first}, {second}.'
        )
        assert blocked_by(UniqueJob("a")).startswith("It has ended as skipped: UniqueJob: Blocked")


def test_why_tells_a_busy_worker_from_none(sqlite_project):
    project = sqlite_project
    project.define("@job\ndef busy(): note('busy'); gate('never')")
    project.push("busy")
    project.work()
    until(project.events)
    served, unserved = project.push("busy"), project.push("busy", queue="mail")
    assert project.app.why(served) == "It is ready, and waits for a free worker."
    assert project.app.why(unserved) == 'No worker serves its queue "mail".'
