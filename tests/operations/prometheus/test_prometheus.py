import re
import socket
import sys
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from starlette.testclient import TestClient

from queuety_core import ConfigError, Queuety
from queuety_dashboard import create_app
from support.waiting import until
from support.workers import logged

JOBS = """
    @job
    def nap():
        time.sleep(0.11)

    @job(max_attempts=2, backoff=0)
    def broken():
        raise ValueError

    @job(max_attempts=1)
    def crash():
        os._exit(1)
"""


class Scrape:
    def __init__(self, response):
        assert response.status_code == 200
        assert response.headers["content-type"].startswith("text/plain; version=")
        families = text_string_to_metric_families(response.text)
        self.samples = [sample for family in families for sample in family.samples]

    def __call__(self, metric, **labels):
        """Return the sum of the matching series, or None if there are none."""
        values = [
            sample.value
            for sample in self.samples
            if sample.name == f"queuety_{metric}" and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None


def scrape(worker):
    address = until(lambda: re.search(r"Metrics: (http://127\.0\.0\.1:\S+)", worker.output))[1]
    return Scrape(httpx.get(address, trust_env=False, timeout=30))


def dashboard(app, allowed=True):
    return TestClient(create_app(app, authorize=lambda request: allowed))


def test_a_workers_port_gives_outcomes_durations_and_depth(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    project.configure("[prometheus]\nport = 0")
    for name in ("nap", "nap", "broken", "crash"):
        project.push(name)
    project.push("nap", queue="unserved")
    worker = project.work()

    until(lambda: scrape(worker)("runs_total") == 5)

    metric = scrape(worker)
    assert metric("runs_total", queue="default", name="jobs.nap", outcome="done") == 2
    assert metric("runs_total", name="jobs.broken", outcome="error", state="pending") == 1
    assert metric("runs_total", name="jobs.broken", outcome="error", state="failed") == 1
    assert metric("runs_total", name="jobs.crash", outcome="error", state="failed") == 1
    assert metric("run_duration_seconds_bucket", name="jobs.nap", le="0.1") == 0
    assert metric("run_duration_seconds_count", name="jobs.nap") == 2
    assert metric("run_duration_seconds_count", name="jobs.crash") == 1
    assert metric("jobs", queue="default", state="failed") == 2
    assert [metric("queue_depth", queue=queue) for queue in ("default", "unserved")] == [0, 1]
    assert [metric("queue_workers", queue=queue) for queue in ("default", "unserved")] == [1, 0]
    assert worker.stop() == 0
    assert "GET" not in worker.output


def test_a_worker_runs_jobs_while_its_port_is_taken_and_listens_once_it_is_free(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    project.configure("[prometheus]\nqueue_metrics = false")
    with socket.create_server(("127.0.0.1", 0)) as predecessor:
        port = predecessor.getsockname()[1]
        worker = project.work(env={"QUEUETY_PROMETHEUS__PORT": str(port)})
        logged(worker, f"Port {port} is in use")
        assert project.wait(project.push("nap")).state == "done"

    until(lambda: scrape(worker)("runs_total") == 1)
    assert scrape(worker)("jobs") is None


def test_the_dashboard_serves_the_queues_metrics_behind_its_guard(sqlite_url):
    odd = 'a "quoted" \\ queue} 1'
    with Queuety(sqlite_url, settings={"prometheus": {"dashboard": True}}) as app:
        app.push("jobs.nap", queue=odd, at=datetime.now(UTC) - timedelta(seconds=90))
        app.push("jobs.nap", queue=odd, delay=3600)
        app.pause(odd)

        metric = Scrape(dashboard(app).get("/metrics"))
        assert dashboard(app, allowed=False).get("/metrics").status_code == 403

    assert metric("database_up") == 1
    assert (metric("jobs", queue=odd, state="pending"), metric("queue_depth", queue=odd)) == (2, 1)
    assert metric("queue_paused", queue=odd) == 1
    assert 90 <= metric("queue_oldest_wait_seconds", queue=odd) < 300


def test_a_database_that_does_not_answer_is_not_shown_as_empty(tmp_path):
    (tmp_path / "jobs.db").write_text("This is no database. " * 100)
    settings = {"prometheus": {"dashboard": True}}
    with Queuety(f"sqlite:///{tmp_path}/jobs.db", settings=settings) as app:
        metric = Scrape(dashboard(app).get("/metrics"))

    assert (metric("database_up"), metric("queue_depth")) == (0, None)


def test_metrics_are_off_until_asked_for():
    app = Queuety("memory://")

    assert app.plugins.hook.queuety_run_observer(app=app) == []
    assert dashboard(app).get("/metrics").status_code == 404


def test_without_the_extra_switching_it_on_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "prometheus_client", None)
    app = Queuety("memory://", settings={"prometheus": {"port": 0, "dashboard": True}})

    for hook in (app.plugins.hook.queuety_check, app.plugins.hook.queuety_run_observer):
        with pytest.raises(ConfigError, match="pip install prometheus-client"):
            hook(app=app)
    with pytest.raises(ConfigError, match="pip install prometheus-client"):
        dashboard(app)


@pytest.mark.parametrize("port", [True, -1, 65536, "http"])
def test_a_bad_port_is_refused_by_name(port):
    with pytest.raises(ConfigError, match=r"\[prometheus\] port"):
        Queuety("memory://", settings={"prometheus": {"port": port}})


def test_a_malformed_host_stops_the_worker_with_the_fix():
    app = Queuety("memory://", settings={"prometheus": {"port": 0, "host": "two..dots"}})

    with pytest.raises(ConfigError, match=r'cannot listen on "two\.\.dots".*Give another host'):
        app.plugins.hook.queuety_worker_started(app=app)
