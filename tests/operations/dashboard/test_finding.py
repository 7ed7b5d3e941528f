"""Finding jobs on the pages and in the API, and what a search must not give away."""

import threading

import pytest

from queuety_core import Defer, Dispatchable, NewJob, Queuety, Search, SearchStep, current, hookimpl
from queuety_dashboard import counts, masker_of, searches, shown_ids
from queuety_search import search
from support.dashboard import Add, Echo, client_for, fail, link, listed, submit, text
from support.waiting import until


def api_ids(web, **query):
    return [job["id"] for job in web.get("/api/jobs", params=query).json()["jobs"]]


def test_the_box_says_whether_an_id_or_a_payload_matched(web, memory):
    first, second = memory.push(Echo(value="order 2")), memory.push(Echo(value="a\0b 4711"))
    both = web.get("/jobs?q=2")
    assert (listed(both, "same-id"), listed(both)) == ([second], [first])
    assert "Matched by its id" in text(both)
    assert "Matched by payload" in text(both)

    by_payload = web.get("/jobs?q=+4711+")
    assert (listed(by_payload), "No job has that id" in text(by_payload)) == ([second], True)
    assert listed(web.get("/jobs?q=a%00b")) == [second]
    assert "No payload contains “zebra”" in text(web.get("/jobs?q=zebra"))
    assert web.get("/jobs?q=%232").url.path == "/jobs/2"

    third = memory.push(Echo())
    by_id = web.get(f"/jobs?q={third}")
    assert (by_id.url.path, "Matched by its id" in text(by_id)) == (f"/jobs/{third}", True)


def test_pages_and_the_api_take_values_and_groups(web, memory):
    ours = memory.push(Add(left=4711), group="acme", meta={"user": "ada"})
    other = memory.push(Add(left=47110))
    for query in ["payload=left=4711", 'payload={"left": 4711}', "meta=user=ada", "group=acme"]:
        assert listed(web.get(f"/jobs?{query}")) == [ours]
        assert [job["id"] for job in web.get(f"/api/jobs?{query}").json()["jobs"]] == [ours]
    assert "Group acme" in text(web.get(f"/jobs/{ours}"))
    for bad in ("4711", "{}", "{oops"):
        page = web.get("/jobs", params={"payload": bad})
        assert (page.status_code, f'value="{bad}"' in page.text) == (400, True)
    assert web.post("/api/jobs/delete", json={"payload": {}}).status_code == 400

    question = web.get(link(web.get("/jobs?payload=left=4711"), "Cancel all…"))
    assert "Cancelled 1 job." in text(submit(web, question, "/cancel"))
    assert web.post("/api/jobs/delete", json={"payload": {"left": 47110}}).json() == {"count": 1}
    assert other not in api_ids(web)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("text", "hunter2-s", "hunter3-s"),
        ("text", "in-a-url", "in-a-uri"),
        ("error", "hunter2", "hunter3"),
        ("error", "HUNTER2", "HUNTER3"),
        ("payload", {"api_key": "hunter2-secret"}, {"api_key": "hunter3-secret"}),
        ("meta", {"token": "hunter2-token"}, {"token": "hunter3-token"}),
    ],
)
def test_a_right_guess_at_a_masked_value_looks_like_a_wrong_one(web, memory, name, right, wrong):
    job = fail(memory, api_key="hunter2-secret", message="hunter2-secret at /?password=in-a-url")
    other = memory.push(Echo(), meta={"token": "hunter2-token"})
    assert memory.jobs(**{name: right}) or name == "error"  # That is stored masked.

    def answers(guess):
        typed = guess if isinstance(guess, str) else "=".join(*guess.items())
        forged = {name: typed, "shown": shown_ids.pack([job, other]), f"job-{job}": "on"}
        pages = [
            web.get("/jobs", params={name: typed}),
            web.get("/jobs", params={"q": typed}),
            web.get("/jobs/matching/delete", params={name: typed}),
            web.post("/jobs/matching/delete", data=forged),
            web.post("/jobs/selected/delete", data=forged | {"_back": "/push"}),
        ]
        return [
            *(text(page).replace(typed, "") for page in pages),
            api_ids(web, **{name: typed}),
            web.post("/api/jobs/delete", json={name: guess, "dry_run": True}).json(),
            web.post("/api/jobs/delete", json={name: guess}).json(),
        ]

    assert answers(right) == answers(wrong)
    assert api_ids(web) == [other, job]
    assert api_ids(web, text="password=", error="ValueError") == [job]


def test_a_slow_search_shows_its_newest_matches_and_how_far_it_is(memory, monkeypatch):
    monkeypatch.setattr(counts, "_SEARCH_WAIT", 0.01)
    monkeypatch.setattr(search, "_NARROWEST", 4)
    ids = memory.push_many([Echo(value="needle"), *[Echo()] * 8, Echo(value="needle")])
    steps, may_go_on = Search.steps, threading.Event()

    def held(self):
        for step in steps(self):
            yield step
            assert may_go_on.wait(60)

    monkeypatch.setattr(Search, "steps", held)
    web = client_for(memory)
    page = until(lambda: "40% searched" in (page := web.get("/jobs?q=needle")).text and page)
    assert (page.status_code, listed(page, "searching")) == (202, [ids[-1]])
    may_go_on.set()
    page = until(lambda: (page := web.get("/jobs?q=needle")).status_code == 200 and page)
    assert listed(page) == [ids[-1], ids[0]]


def test_slow_searches_hold_up_no_list_and_give_way_once_their_page_is_left(memory, monkeypatch):
    monkeypatch.setattr(counts, "BIG", 1)
    monkeypatch.setattr(counts, "_SEARCH_WAIT", 0.01)
    monkeypatch.setattr(searches, "_UNWATCHED_SECONDS", 3600)
    job, steps = memory.push(Echo(value="needle")), Search.steps
    ending, stopped = threading.Event(), []

    def endless(self):
        try:
            while not ending.wait(0.01):
                yield SearchStep([], 0.5)
        finally:
            stopped.append(self.query.queue)

    def found(path):
        return (page := web.get(path)).status_code == 200 and listed(page)

    monkeypatch.setattr(Search, "steps", lambda s: endless(s) if s.query.queue else steps(s))
    web = client_for(memory)
    try:
        until(lambda: "50% searched" in web.get("/jobs?q=a&queue=first").text)
        until(lambda: "50% searched" in web.get("/jobs?q=a&queue=second").text)
        assert until(lambda: found("/jobs")) == [job]
        assert not found("/jobs?q=needle")

        monkeypatch.setattr(searches, "_UNWATCHED_SECONDS", 0)
        assert until(lambda: found("/jobs?q=needle")) == [job]
        assert until(lambda: stopped) == ["first"]
    finally:
        ending.set()


@pytest.fixture
def waiting(app):
    """A pending job of each kind, by its kind."""
    job = NewJob("{}", "web.Echo")
    later = job._replace(status="delayed", delay=3600)
    jobs = {
        "ready": job._replace(status="delayed", at=1.0),
        "scheduled": later,
        "retrying": later._replace(waits_for="retry"),
        "limit": job.parked("a", "Words.", waits_for="limit"),
        "signal": later._replace(wait_key="b", waits_for="signal"),
        "flow": job.parked("c", "Words.", waits_for="flow"),
        "child": job.parked("d", "Words.", waits_for="child"),
        "sequence": job.parked("e", "Words.", waits_for="sequence"),
        "unique": job.parked("f", "Words.", waits_for="unique"),
        "encryption": later._replace(wait_key="g", waits_for="encryption"),
        "code": job.parked("h", "Words.", waits_for="code"),
        "other": job.parked("flows:1", "Words."),
    }
    return dict(zip(jobs, app.driver.insert(list(jobs.values())), strict=True))


def test_pending_jobs_are_split_and_only_those_waiting_for_a_time_can_run_now(app, waiting):
    web = client_for(app)
    assert web.get("/api/pending").json() == dict.fromkeys(waiting, 1)
    assert not any(web.get("/api/pending?queue=mail").json().values())
    assert "Retrying 1 Child 1 Encryption 1 Flow" in text(web.get("/jobs?state=pending"), "kinds")
    for kind, job in waiting.items():
        assert api_ids(web, pending=kind) == [job]
        offered = "Run now" in text(web.get(f"/jobs/{job}"))
        assert offered == (kind in ("scheduled", "retrying")), kind
    assert 'Did you mean "limit"' in web.get("/api/jobs?pending=limits").json()["error"]
    assert web.post(f"/api/jobs/{waiting['signal']}/run-now").status_code == 409

    question = web.get(link(web.get("/jobs?pending=retrying"), "Run all now…"))
    assert "Made 1 job ready to run." in text(submit(web, question, "/run-now"))
    assert web.post("/api/jobs/run-now", json={"queue": "default"}).json() == {"count": 1}
    assert api_ids(web, pending="ready") == [waiting[k] for k in ("retrying", "scheduled", "ready")]
    assert web.post("/api/jobs/cancel", json={"pending": "limit"}).json() == {"count": 1}
    assert api_ids(web, state="cancelled") == [waiting["limit"]]


class FailsThenDefers(Dispatchable, name="web.FailsThenDefers", backoff=3600):
    waits_for: str | None

    def handle(self):
        raise OSError if current().attempt == 1 else Defer(3600, waits_for=self.waits_for)


@pytest.mark.parametrize(
    ("waits_for", "kind"), [(None, "scheduled"), ("sleep", "scheduled"), ("weather", "other")]
)
def test_a_deferred_job_that_once_failed_is_not_retrying(web, memory, waits_for, kind):
    job = memory.push(FailsThenDefers(waits_for=waits_for))
    memory.process_next()
    assert api_ids(web, pending="retrying") == [job]
    memory.run_now(job)
    memory.process_next()
    assert (api_ids(web, pending="retrying"), api_ids(web, pending=kind)) == ([], [job])
    assert web.get("/api/pending").json()[kind] == 1
    assert "Run now" in text(web.get(f"/jobs/{job}"))


def test_the_kinds_of_wait_come_from_the_plugins_in_use():
    class Weather:
        @hookimpl(optionalhook=True)
        def queuety_waits(self):
            return {"weather": "Waiting for sun"}

    with Queuety("memory://", plugins=[Weather()], settings={"disable_plugins": ["flows"]}) as app:
        parked = NewJob("{}", "web.Echo").parked("k", "Words.", waits_for="weather:berlin")
        [job], web = app.driver.insert([parked]), client_for(app)
        kinds = web.get("/api/pending").json()
        assert (kinds["weather"], kinds["other"], "flow" in kinds) == (1, 0, False)
        assert api_ids(web, pending="weather") == [job]


def test_a_push_takes_the_options_of_plugins_and_the_job_shows_them(web, memory):
    body = {"name": "web.Echo", "unique": "a", "debounce": 60, "expires": "2999-01-01T00:00:00Z"}
    job = web.post("/api/jobs", json=body).json()["id"]
    assert memory.get(job).options.keys() >= {"debounce", "expires"}
    page = web.get(f"/jobs/{job}")
    assert '"debounce"' in text(page, "options")
    assert f"Made job {job} ready to run." in text(submit(web, page, "/run-now"))
    assert memory.process_next().id == job


def test_plugins_can_mask_what_their_routes_answer(memory):
    assert masker_of(memory).value({"password": "x", "to": "y"}) == {
        "password": "••••••",
        "to": "y",
    }


@pytest.mark.parametrize("path", ["/jobs", "/jobs/matching/delete", "/api/jobs"])
def test_a_filter_that_would_be_ignored_is_refused(web, path):
    for query, error in [
        ("state=failed&id=5", "There is no key"),
        ("state=failed&state=done", "can be given only once"),
    ]:
        answer = web.get(f"{path}?{query}")
        assert (answer.status_code, error in answer.text) == (400, True)
