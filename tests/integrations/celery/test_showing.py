"""Pages, the API and `show` give a task's arguments and id."""

import base64
import json

import pytest
from celery import Celery

from queuety_masking import MASK
from support.dashboard import client_for, text


class Planted:
    def __reduce__(self):
        return pytest.fail, ("A pickle was loaded.",)

    def __repr__(self):
        return "<planted>"


@pytest.fixture
def send(sqlite_project):
    with sqlite_project.app, Celery(broker="queuety://") as client:
        yield lambda *args, **options: client.send_task("charge", *args, **options).id


def test_arguments_are_shown_masked_and_a_job_is_found_by_its_tasks_id(sqlite_project, send):
    send([8])
    task_id = send([7], {"password": "hunter2hunter2"})
    web = client_for(sqlite_project.app)
    expected = {"args": [7], "kwargs": {"password": MASK}, "id": task_id}
    assert web.get("/api/jobs/2").json()["payload"] == expected
    assert "hunter2" not in web.get("/jobs/2").text + web.get("/jobs").text
    assert text(web.get("/jobs", params={"q": task_id}), "jobs").count("charge") == 1
    shown = json.loads(sqlite_project.run("show", 1, "--json").stdout)["payload"]
    assert (shown["args"], sorted(shown)) == ([8], ["args", "id", "kwargs"])


def test_a_pickle_is_neither_loaded_nor_shown(sqlite_project, send):
    send([Planted()], {"password": "hunter2hunter2"}, serializer="pickle")
    body = sqlite_project.app.get(1).payload["body"]["base64"]
    assert b"hunter2" in base64.b64decode(body)
    web = client_for(sqlite_project.app)
    assert "<planted>" in web.get("/api/jobs/1").json()["payload"]["args"]
    pages = "".join(web.get(path).text for path in ("/api/jobs/1", "/jobs/1", "/jobs"))
    assert "hunter2" not in pages and body[:20] not in pages
    [listed] = json.loads(sqlite_project.run("jobs", "--json").stdout)
    assert sorted(listed["payload"]) == ["args", "id", "kwargs"]


def test_a_senders_own_repr_hides_the_arguments(sqlite_project, send):
    send(["4111 1111"], argsrepr="(<card>,)")
    web = client_for(sqlite_project.app)
    assert web.get("/api/jobs/1").json()["payload"]["args"] == "(<card>,)"
    assert "charge" not in text(web.get("/jobs", params={"q": "4111 1111"}), "jobs")
