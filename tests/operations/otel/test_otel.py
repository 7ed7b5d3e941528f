import contextlib
import json
import subprocess
import sys
import textwrap

import pytest

from queuety_core import ConfigError, Queuety
from support.project import Project

# An SDK can be set up only once in a process, so the test's own process has none.
JOBS = """
    from opentelemetry import baggage, context, trace
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter

    exporter = ConsoleSpanExporter(
        out=open(f"spans-{os.getpid()}", "w"), formatter=lambda s: s.to_json(indent=None) + "\\n"
    )
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=600_000))
    trace.set_tracer_provider(provider)
    tracer = trace.get_tracer("shop")

    class Unprintable(Exception):
        def __str__(self):
            raise RuntimeError

    @job(queue="emails", backoff=0)
    async def flaky(password: str):
        if current().attempt == 1:
            raise ValueError("not yet")
        with tracer.start_as_current_span("inside"):
            follow_up.dispatch()
        return baggage.get_baggage("tenant")

    @job
    def follow_up(): ...

    @job(max_attempts=1)
    def act(how: str):
        if how == "crash":
            os._exit(7)
        if how != "return":
            raise {"defer": Defer(3600), "skip": Skip(), "unprintable": Unprintable()}[how]
"""

PUSHER = """
    from jobs import *

    context.attach(baggage.set_baggage("tenant", "acme"))
    with tracer.start_as_current_span("request"):
        Queuety().push(act.job("crash"), priority=1)
        flaky.dispatch("hunter2")
        for how in ("defer", "skip", "unprintable"):
            act.dispatch(how)
"""


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    """A project whose jobs have run, with `spans` as the SDK exported them."""
    folder = tmp_path_factory.mktemp("otel")
    with contextlib.closing(Project(folder, f"sqlite:///{folder}/jobs.db")) as project:
        project.define(JOBS)
        project.configure("[otel]\nenabled = true", queues=["default", "emails"], strict_order=True)
        subprocess.run([sys.executable, "-c", textwrap.dedent(PUSHER)], cwd=folder, check=True)
        for meta in (None, "text", {"traceparent": 5}, {"traceparent": "garbage"}):
            project.push("act", {"how": "return"}, meta=meta and {"otel": meta})
        project.burst()
        lines = [line for file in folder.glob("spans-*") for line in file.read_text().splitlines()]
        project.spans = sorted(map(json.loads, lines), key=lambda span: span["start_time"])
        yield project


def runs_of(project, job):
    return [s for s in project.spans if s["attributes"].get("messaging.message.id") == str(job)]


def ancestry(project, span):
    by_id = {span["context"]["span_id"]: span for span in project.spans}
    return [span["name"], *(ancestry(project, by_id[p]) if (p := span["parent_id"]) else [])]


@pytest.mark.slow
def test_one_trace_runs_from_the_request_through_a_job_to_the_job_that_it_pushes(traced):
    (follow_up,) = traced.app.jobs(name="jobs.follow_up")
    (span,) = runs_of(traced, follow_up.id)

    assert ancestry(traced, span) == [
        "process default",
        "create default",
        "inside",
        "process emails",
        "create emails",
        "request",
    ]
    assert traced.app.get(2).result == "acme"


def test_spans_follow_the_messaging_conventions_and_hold_no_payload(traced):
    (push,) = [span for span in traced.spans if span["name"] == "create emails"]
    run = runs_of(traced, 2)[1]
    shared = {
        "messaging.system": "queuety",
        "messaging.destination.name": "emails",
        "queuety.job.name": "jobs.flaky",
    }

    assert (push["kind"], run["kind"]) == ("SpanKind.PRODUCER", "SpanKind.CONSUMER")
    assert push["attributes"] == shared | {
        "messaging.operation.name": "create",
        "messaging.operation.type": "create",
    }
    assert run["attributes"] == shared | {
        "messaging.operation.name": "process",
        "messaging.operation.type": "process",
        "messaging.message.id": "2",
        "queuety.job.attempt": 2,
    }
    assert [link["context"]["span_id"] for link in run["links"]] == [push["context"]["span_id"]]
    assert "hunter2" not in json.dumps(traced.spans)


def test_each_attempt_has_a_span_and_a_failed_one_has_the_error(traced):
    first, second = runs_of(traced, 2)

    assert first["status"] == {"status_code": "ERROR", "description": "not yet"}
    assert first["attributes"]["error.type"] == "ValueError"
    assert "in flaky" in first["events"][0]["attributes"]["exception.stacktrace"]
    assert second["status"] == {"status_code": "UNSET"}
    assert first["parent_id"] == second["parent_id"]


def test_a_crash_shows_in_the_trace(traced):
    (span,) = runs_of(traced, 1)

    assert ancestry(traced, span) == ["process default", "create default", "request"]
    assert span["attributes"]["error.type"] == "RunnerCrashed"
    assert "exited with code 7" in span["status"]["description"]


@pytest.mark.parametrize(("job", "event"), [(3, "deferred"), (4, "skipped")])
def test_waiting_and_skipping_are_not_errors(traced, job, event):
    (span,) = runs_of(traced, job)

    assert span["status"] == {"status_code": "UNSET"}
    assert [found["name"] for found in span["events"]] == [event]


def test_tracing_does_not_replace_an_exception_that_cannot_be_described(traced):
    assert traced.app.get(5).history[0].error_class == "Unprintable"
    assert runs_of(traced, 5)[0]["attributes"]["error.type"] == "Unprintable"


def test_a_job_with_no_usable_context_starts_a_trace_of_its_own(traced):
    spans = [span for job in (6, 7, 8, 9) for span in runs_of(traced, job)]

    assert [(span["parent_id"], span["status"]["status_code"]) for span in spans] == [
        (None, "UNSET")
    ] * 4


def test_without_an_sdk_a_push_stores_nothing_more():
    app = Queuety("memory://", settings={"otel": {"enabled": True}})

    assert app.get(app.push("jobs.any")).meta == {}


def test_without_the_extra_switching_it_on_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "opentelemetry.trace", None)
    app = Queuety("memory://", settings={"otel": {"enabled": True}})

    with pytest.raises(ConfigError, match="pip install opentelemetry-api"):
        app.plugins.hook.queuety_check(app=app)
    with pytest.raises(ConfigError, match="pip install opentelemetry-api"):
        app.push("jobs.any")
