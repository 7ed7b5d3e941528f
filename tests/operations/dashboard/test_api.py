import pytest

from queuety_core import job
from support.dashboard import Add, Echo, client_for, fail, text


def test_a_job_can_be_pushed_run_and_read_with_all_its_digits(app):
    web, big = client_for(app), 2**70 + 1
    body = {"name": "web.Add", "payload": {"left": big}, "queue": "a/b", "priority": 3}
    pushed = web.post("/api/jobs", json=body)
    assert pushed.status_code == 201
    path = f"/api/jobs/{pushed.json()['id']}"
    assert web.get(path).json()["why"] == 'No worker serves its queue "a/b".'
    assert web.get("/api/stats").json()["queues"][0]["stats"]["ready"] == 1

    assert web.post("/api/queues/a/b/process").json()["job"]["state"] == "done"
    assert web.post("/api/queues/a/b/process").json() == {"job": None}

    job = web.get(path).json()
    assert (job["result"], job["priority"]) == ({"sum": big + 1}, 3)
    assert job["finished_at"] == app.get(job["id"]).finished_at.isoformat()
    assert [attempt["outcome"] for attempt in job["history"]] == ["done"]
    assert web.get("/api/stats").json()["done"] == 1
    assert web.get("/api/stats?queue=other").json()["done"] == 0


def test_next_before_walks_through_the_matching_jobs(web, memory):
    wanted = memory.push_many([Add(left=n) for n in range(4)])
    fail(memory)
    first = web.get("/api/jobs?state=pending&since=1h&limit=2").json()
    second = web.get(f"/api/jobs?state=pending&limit=2&before={first['next_before']}").json()
    assert [job["id"] for job in first["jobs"] + second["jobs"]] == wanted[::-1]
    assert second["next_before"] is None


def test_a_page_of_large_jobs_is_cut_by_size_and_leads_on_to_the_rest(web, memory):
    wanted = memory.push_many([Echo(value="x" * 900_000)] * 6)
    first = web.get("/api/jobs")
    assert (len(first.content) < 4 * 2**20, first.json()["truncated"]) == (True, True)
    second = web.get(f"/api/jobs?before={first.json()['next_before']}").json()
    assert [job["id"] for job in first.json()["jobs"] + second["jobs"]] == wanted[::-1]
    assert (second["next_before"], second["truncated"]) == (None, False)


def test_a_result_that_was_not_stored_does_not_look_like_a_value(web, memory):
    @job(name="web.opaque")
    def opaque():
        return object()

    memory.push(opaque)
    ran = web.post("/api/queues/default/process").json()["job"]
    assert (ran["result_stored"], list(ran["result"])) == (False, ["unstored"])
    assert text(web.get("/jobs/1"), "result").startswith("Result Not stored: ")


def test_a_bulk_push_gives_ids_in_order_and_a_job_overrides_shared_options(app):
    at = "2031-01-31T09:00:00+00:00"
    jobs = [
        {"payload": {"left": 1}, "unique": "k"},
        {"payload": {"left": 2}, "queue": "own", "at": at},
        {"payload": {"left": 3}, "unique": "k"},
    ]
    body = {"name": "web.Add", "queue": "shared", "jobs": jobs}
    response = client_for(app).post("/api/jobs/bulk", json=body)
    first, second, third = map(app.get, response.json()["ids"])
    assert (response.status_code, first.queue, third.id) == (201, "shared", first.id)
    assert (second.queue, second.available_at.isoformat()) == ("own", at)


@pytest.mark.parametrize("key", ["payload", "meta"])
def test_a_bulk_push_is_limited_by_what_it_would_store(web, memory, key):
    body = {"name": "elsewhere", key: {"html": "x" * 500_000}, "jobs": [{}] * 10_000}
    response = web.post("/api/jobs/bulk", json=body)
    assert (response.status_code, memory.jobs()) == (400, [])
    assert "only the first 33 of these jobs fit" in response.json()["error"]


def test_one_job_can_be_retried_cancelled_and_deleted(web, memory):
    job = fail(memory)
    for action, state in (("retry", "pending"), ("cancel", "cancelled")):
        assert web.post(f"/api/jobs/{job}/{action}").json() == {"count": 1}
        assert memory.get(job).state == state
    assert web.post(f"/api/jobs/{job}/cancel").status_code == 409
    web.post(f"/api/jobs/{job}/delete")
    assert web.get(f"/api/jobs/{job}").json() == {"error": f"There is no job {job}."}


def test_many_jobs_are_changed_by_filter_and_a_dry_run_changes_none(web, memory):
    fail(memory, message="disk"), fail(memory, message="disk"), fail(memory, message="net")
    assert web.post("/api/jobs/retry", json={"error": "disk", "dry_run": True}).json()["count"] == 2
    assert web.post("/api/jobs/delete", json={"ids": []}).json()["count"] == 0
    assert memory.stats().failed == 3
    assert web.post("/api/jobs/retry", json={"error": "disk"}).json()["count"] == 2
    assert memory.stats().failed == 1


def test_a_change_of_every_job_must_be_asked_for_and_a_retry_takes_failed_ones(web, memory):
    fail(memory)
    memory.cancel(memory.push(Add(left=1)))
    for body in ({}, {"all": False}, {"all": "yes"}, {"queue": "default", "group": None}):
        assert web.post("/api/jobs/delete", json=body).status_code == 400
    web.post("/jobs/matching/delete", data={"queue": "default", "group": ""})
    web.post("/jobs/matching/retry", data={"queue": "default"})
    assert [job.state for job in memory.jobs()] == ["cancelled", "pending"]
    assert web.post("/api/jobs/retry", json={"all": True}).json()["count"] == 0
    assert web.post("/api/jobs/retry", json={"state": "cancelled"}).json()["count"] == 1
    assert web.post("/api/jobs/delete", json={"all": True, "group": None}).json()["count"] == 2


def test_a_queue_can_be_paused_resumed_and_reset(web, memory):
    memory.push(Add(left=1))
    for action, paused in (("pause", True), ("resume", False)):
        web.post(f"/api/queues/default/{action}")
        assert memory.queues()[0].paused is paused
    reset = web.post("/api/queues/default/reset", json={"confirm": "default"})
    assert (reset.json(), memory.jobs()) == ({"count": 1, "stopping": 0}, [])


BAD_REQUESTS = [
    ("/api/jobs", "{", "not valid JSON"),
    ("/api/jobs", b"\xff\xfe\xfd", "not valid JSON"),
    ("/api/jobs", "[" * 100_000, "nested too deeply"),
    ("/api/jobs", "[]", "must be a JSON object"),
    ("/api/jobs", "{}", "name is missing"),
    ("/api/jobs", '{"name": "x", "payload": {"a": NaN}}', "JSON has no NaN"),
    ("/api/jobs", '{"name": "x", "payload": {"a": %s}}' % ("9" * 5000), "not valid JSON"),
    ("/api/jobs", '{"name": "x", "payload": 3}', "A payload is a mapping"),
    ("/api/jobs", '{"name": "x", "dealy": 3}', 'Did you mean "delay"?'),
    ("/api/jobs", '{"name": "x", "connection": 3}', 'no key "connection"'),
    ("/api/jobs", '{"name": "x", "\\ud800": 3}', "no key"),
    ("/api/jobs", '{"name": "x", "at": "2030-01-31T09:00"}', "no time zone"),
    ("/api/jobs", '{"name": "x", "at": 5}', "at must be a time"),
    ("/api/jobs", '{"name": "x", "priority": "high"}', "priority must be"),
    ("/api/jobs", '{"name": "x", "unique": []}', "unique"),
    ("/api/jobs", '{"name": "web.Add", "payload": {"left": "x"}}', 'Field "left"'),
    ("/api/jobs", '{"name": "x", "job": 3}', 'no key "job"'),
    ("/api/jobs/bulk", "{}", "jobs is missing. It must be a list"),
    ("/api/jobs/bulk", '{"jobs": [{"name": "x"}, 3]}', "jobs[1] must be a JSON object"),
    ("/api/jobs/bulk", '{"jobs": [{"name": "x"}, {"name": "web.Add"}]}', "jobs[1]: "),
    ("/api/jobs/bulk", '{"name": "x", "jobs": [{}%s]}' % (",{}" * 10_000), "at most 10,000"),
    ("/api/jobs/delete", "", "give a filter"),
    ("/api/jobs/delete", '{"state": "pending", "queue": ""}', "queue is empty"),
    (
        "/api/jobs/delete",
        '{"state": "pending", "ids": null}',
        "ids must be a list of whole numbers, not null",
    ),
    ("/api/jobs/delete", '{"ids": ["1"]}', "whole number"),
    ("/api/jobs/delete", '{"state": "pending", "dryrun": true}', 'Did you mean "dry_run"?'),
    ("/api/jobs/delete", '{"state": "pending", "dry_run": null}', "true or false"),
    ("/api/jobs/delete", '{"all": true, "ids": null}', "ids must be"),
    ("/api/jobs/delete", '{"queue": 0}', "queue must be text, not 0"),
    ("/api/jobs/delete", '{"since": 0}', "since must be"),
    ("/api/jobs/delete", '{"since": true}', "since must be a duration or a time"),
    ("/api/jobs/delete", '{"since": "20240131"}', "could be seconds or a date"),
    ("/api/jobs/delete", '{"since": 20240131}', "could be seconds or a date"),
    ("/api/jobs/delete", '{"queue": "a", "spread": 5}', 'no key "spread"'),
    ("/api/jobs", '{"name": "x", "at": "20300131"}', "at must be a time"),
    ("/api/jobs", '{"name": "x", "expires": "20300131"}', "expires must be a time"),
    ("/api/jobs/delete?dry_run=true", '{"state": "pending"}', "no query parameters"),
    ("/api/jobs/delete?queue=other", '{"state": "pending"}', "no query parameters"),
    ("/api/jobs/1/delete", '{"dry_run": true}', 'no key "dry_run". This path takes none.'),
    ("/api/queues/default/reset", "", "confirm"),
]


def test_bad_bodies_are_refused_with_a_reason_and_change_nothing(web, memory):
    job = memory.push(Add(left=1))
    for path, body, reason in BAD_REQUESTS:
        response = web.post(path, content=body)
        assert response.status_code == 400, (body[:80], response.text)
        assert reason in response.json()["error"]
    assert [job.id for job in memory.jobs()] == [job]


@pytest.mark.parametrize("query", ["limit=0", "limit=1001", "stat=failed", "before=x"])
def test_bad_queries_are_refused(web, query):
    response = web.get(f"/api/jobs?{query}")
    assert response.status_code == 400
    assert query.partition("=")[0] in response.json()["error"]


def test_a_body_past_the_limit_is_refused(web):
    response = web.post("/api/jobs", content=b" " * 4 * 2**20)
    assert (response.status_code, "at most" in response.json()["error"]) == (413, True)
