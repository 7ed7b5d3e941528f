"""Children in `steps_of`, on the command line, in the JSON API and on jobs' pages."""

import contextlib
import json

import pytest
from starlette.testclient import TestClient

from queuety_core import Fail, job
from queuety_dashboard import create_app
from queuety_durable import ChildFailed, child, step, steps_of
from queuety_flows import Batch, list_flows
from support.clocked import drain
from support.dashboard import submit, text

SECRET = "hunter2hunter2"


@job
def fetch(fails: bool):
    step("inner", lambda: 1)
    if fails:
        raise Fail(f"<b>Refused https://bo:{SECRET}@example.com")
    return {"rows": 3, "api_key": SECRET}


@job(queue="unserved")
def later():
    pass


@job
def gather():
    child("<b>first", fetch.job(False))
    step("token", lambda: SECRET)
    with contextlib.suppress(ChildFailed):
        child("second", fetch.job(True))
    child("rest", Batch([later.job()]), timeout=3600)


@pytest.fixture
def client(clocked):
    gather.dispatch()
    drain(clocked)
    return TestClient(create_app(clocked, authorize=lambda request: True))


def test_steps_of_lists_children_in_order_among_the_steps(clocked, client):
    first, _, second, rest = steps = steps_of(clocked, 1)
    assert [(s.kind, s.state, s.job_id) for s in steps] == [
        ("child", "done", 2),
        ("step", "done", None),
        ("child", "failed", 3),
        ("child", "waiting", None),
    ]
    assert (first.value["rows"], "Refused" in second.reason) == (3, True)
    assert (rest.flow_id, (rest.until - rest.at).seconds) == (list_flows(clocked)[0].id, 3600)


def test_a_parents_page_and_its_childrens_lead_to_each_other(clocked, client):
    page, flow = client.get("/jobs/1").text, list_flows(clocked)[0].id
    assert all(f'href="{path}"' in page for path in ("/jobs/2", "/jobs/3", f"/flows/{flow}"))
    assert (">failed<" in page, "<b>" in page, SECRET in page) == (True, False, False)
    assert text(client.get("/jobs/1"), "child-second").count("ended") == 2  # Wide, and on a phone.
    copy = later.job().dispatch(meta=clocked.get(2).meta)
    for id in (2, 3, 4, copy):
        page = client.get(f"/jobs/{id}").text
        shown = 'id="parent"' in page and 'href="/jobs/1"' in page
        assert (shown, "<b>" in page) == (id != copy, False)


@job(queue="middle")
def middle():
    child("last", later.job())


@job
def top():
    step("charge", lambda: "ch_1", undo=len)
    child("next", middle.job())


def test_a_button_first_says_what_it_would_do_to_steps_children_and_parents(app):
    client = TestClient(create_app(app, authorize=lambda request: True))
    parent, plain = app.push(top.job()), app.push(later.job())
    app.process_next()
    second = app.process_next("middle").id
    effects = [
        "also runs the undo of 1 step.",
        'cancels 2 children: 1 in the queue "middle", 1 in the queue "unserved".',
    ]
    for page in [
        client.post(f"/jobs/{parent}/delete"),
        client.post("/jobs/selected/cancel", data={f"job-{parent}": "on"}),
        client.get("/queues/reset?queue=default"),
    ]:
        assert [effect for effect in effects if effect in text(page)] == effects
    assert f"Cancelled job {plain}." in text(client.post(f"/jobs/{plain}/cancel"))
    everything = text(client.get("/jobs/matching/cancel?state=pending"))
    assert ("undo of" in everything, "child" in everything.lower()) == (True, False)

    question = client.post(f"/jobs/{second}/cancel")
    assert f"raises ChildFailed in the parent, job {parent}," in text(question)
    assert app.get(second).state == "pending"
    submit(client, question, "/cancel")
    assert app.process_next().state == "failed"
    warning = f"does not restart the parent, job {parent}."
    assert warning in text(client.post(f"/jobs/{second}/retry"))


def test_cancelling_a_parent_names_its_child_flow(client):
    assert "what is left of 1 child flow." in text(client.post("/jobs/1/cancel"))


def test_the_api_lists_them_without_secrets(client):
    answer = client.get("/api/jobs/1/steps")
    assert [step["job_id"] for step in answer.json()["steps"]] == [2, None, 3, None]
    assert SECRET not in answer.text
    assert client.get("/api/jobs/99/steps").status_code == 404


@pytest.mark.slow
def test_the_command_lists_them(sqlite_project):
    with sqlite_project.app as app:
        gather.dispatch()
        drain(app)
    assert (
        "failed" in sqlite_project.run("steps", 1).stdout.partition("second")[2].split("job 3")[0]
    )
    listed = json.loads(sqlite_project.run("steps", 1, "--json").stdout)
    assert [step["state"] for step in listed] == ["done", "done", "failed", "waiting"]
