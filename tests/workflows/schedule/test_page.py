import pytest
from starlette.testclient import TestClient

from queuety_core import Dispatchable
from queuety_dashboard import create_app
from queuety_schedule import run_now, schedules, set_schedule
from queuety_schedule.named_actions import perform
from support.clocked import ClockedDatabase, drain
from support.dashboard import link, submit, text


class Ping(Dispatchable, name="page.Ping"):
    def handle(self):
        pass


NAME = '<b>"ping"</b>'


def client_of(app, verdict=True):
    site = create_app(app, authorize=lambda request: verdict)
    return TestClient(site, headers={"Origin": "http://testserver"})


def test_the_page_lists_entries_as_text_and_runs_one_now():
    app = ClockedDatabase().open(
        schedule=[{"name": NAME, "job": "page.Ping", "cron": "30 3 * * *"}]
    )
    client = client_of(app)
    assert 'href="/schedules"' in client.get("/").text
    page = client.get("/schedules").text
    assert all(text in page for text in ("&lt;b&gt;", "2030-01-01 03:30:00 UTC", "Run now"))
    assert "<b>" not in page

    assert client.post("/schedules/run", data={"name": NAME}).status_code == 200
    assert [job.meta["schedule"] for job in app.jobs()] == [NAME]
    assert 'href="/jobs/1"' in client.get("/schedules").text
    assert client.post("/schedules/run", data={"name": NAME}).status_code == 409
    assert client.post("/schedules/run").status_code == 400


def test_a_reader_cannot_run_a_schedule():
    app = ClockedDatabase().open(schedule=[{"name": "ping", "job": "page.Ping", "every": 90}])
    client = client_of(app, "read")
    page = client.get("/schedules").text
    assert ("every 1m 30s" in page, "Run now" in page) == (True, False)
    assert client.post("/schedules/run", data={"name": "ping"}).status_code == 403
    assert app.jobs() == []


def test_the_page_says_when_a_tick_has_found_no_worker():
    database = ClockedDatabase()
    app = database.open(schedule=[{"name": "ping", "job": "page.Ping", "every": 60}])
    for chores in app.plugins.hook.queuety_chores(app=app):
        for chore in chores:
            chore.run()
    assert "Overdue" not in client_of(app).get("/schedules").text
    database.now += 120
    assert "Overdue" in client_of(app).get("/schedules").text


def test_an_empty_page_says_how_to_add_a_schedule():
    assert "Add a [[schedule]] entry" in client_of(ClockedDatabase().open()).get("/schedules").text


def test_a_refused_run_shows_its_cause_above_the_list():
    app = ClockedDatabase().open(schedule=[{"name": "ping", "job": "page.Ping", "every": 60}])
    run_now(app, "ping")
    client = client_of(app)
    page = submit(client, client.get("/schedules"), "/schedules/run")
    assert "job 1, has not ended" in text(page)
    assert "ping" in text(page, "schedules")
    assert 'data-address="/schedules"' in page.text  # Where the page refreshes from.


def test_a_run_that_a_unique_key_stops_says_so():
    app = ClockedDatabase().open()
    set_schedule(app, "ping", Ping(), every=60, unique=True)
    holder, client = app.push(Ping(), unique=True), client_of(app)
    answer = text(submit(client, client.get("/schedules"), "/schedules/run"))
    assert (f"Job {holder} holds the key" in answer, "Pushed" in answer) == (True, False)


@pytest.mark.parametrize("action", ["pause", "remove"])
def test_stopping_a_schedule_tells_of_a_job_that_it_has_pushed_for_later(action):
    app = ClockedDatabase().open()
    for name in ("idle", "late"):
        set_schedule(app, name, Ping(), every=600, delay=300)
    job = run_now(app, "late")
    assert f"will still run, such as job {job}," in perform(app, action, "late").sentence
    assert "still" not in perform(app, action, "idle").sentence
    page = text(client_of(app).get("/schedules"))
    assert page.count(f"Paused Job {job} will still run") == (action == "pause")


def test_the_last_run_is_shown_in_its_zone_after_its_job_is_gone():
    app = ClockedDatabase().open()
    set_schedule(app, "ping", Ping(), cron="0 3 * * *", timezone="Asia/Tokyo")
    job = run_now(app, "ping")
    drain(app)
    app.delete(job)
    page = client_of(app).get("/schedules")
    assert "done #1, deleted 2030-01-01 09:00:10 JST" in text(page, "schedules")
    assert 'href="/jobs/1"' not in page.text


def test_a_long_list_is_paged_and_a_pause_keeps_the_readers_place():
    app = ClockedDatabase().open()
    for number in range(100, 160):
        set_schedule(app, f"tenant/{number}", Ping(), every=60)
    client = client_of(app)
    first = client.get("/schedules")
    second = client.get(link(first, "Next page"))
    assert (first.text.count("Run now"), second.text.count("Run now")) == (50, 10)

    paused = submit(client, second, "/schedules/pause", name="tenant/155")
    assert (paused.url, paused.text.count(">Resume<")) == (second.url, 1)
    client.post("/schedules/resume", data={"name": "tenant/155"})
    assert not any(info.paused for info in schedules(app))
    assert client.get("/schedules?prefix=tenant/12").text.count("Run now") == 10


def test_the_api_sets_lists_and_changes_schedules_and_shows_no_payload():
    app = ClockedDatabase().open(schedule=[{"name": "ping", "job": "page.Ping", "every": 60}])
    client = client_of(app)
    body = {"name": "a/b", "job": "any.job", "payload": {"password": "hunter22"}, "queue": "mail"}
    answer = client.post("/api/schedules", json=body | {"cron": "0 3 * * *"})
    assert answer.json()["next_run"] == "2030-01-01T03:00:00+00:00"
    assert client.post("/api/schedules/a/b/pause").json() == {"paused": True}
    job = app.get(client.post("/api/schedules/a/b/run").json()["id"])
    assert (job.queue, job.payload) == ("mail", body["payload"])

    assert client.get("/api/schedules?limit=1").json()["next_after"] == "ping"
    rest = client.get("/api/schedules?after=ping")
    [info] = rest.json()["schedules"]
    assert (info["paused"], info["last_state"], rest.json()["next_after"]) == (1, "pending", None)
    assert "hunter22" not in rest.text + answer.text
    assert client.post("/api/schedules/a/b/resume").json() == {"paused": False}
    assert client_of(app, "read").post("/api/schedules/a/b/remove").status_code == 403
    assert [client.post("/api/schedules/a/b/remove").status_code for _ in "12"] == [200, 404]


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("", {"job": "page.Ping", "every": 5}, "name must be"),
        ("", {"name": "a", "job": "page.Ping", "evry": 5}, 'Did you mean "every"'),
        ("", {"name": "a", "job": "page.Ping", "every": 5, "connection": 1}, "no option"),
        ("", {"name": "a", "job": "page.Ping", "every": 5, "timezone": []}, "timezone must be"),
        ("", [], "must be a JSON object"),
        ("/a/remove", {"dry_run": True}, 'no key "dry_run"'),
        ("?limit=0", None, "from 1 to 1000"),
        ("?prefx=a", None, 'Did you mean "prefix"'),
    ],
)
def test_the_api_refuses_bad_input_by_name(path, body, message):
    client = client_of(ClockedDatabase().open())
    answer = client.request("GET" if body is None else "POST", f"/api/schedules{path}", json=body)
    assert answer.status_code == 400
    assert message in answer.json()["error"]
