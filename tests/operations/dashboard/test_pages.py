import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import pytest

from queuety_core import Dispatchable, Queuety, current
from queuety_dashboard.views import overview
from queuety_flows import Chain
from support.dashboard import Add, client_for, fail, link, listed, mounted, serving, text
from support.waiting import until


def test_empty_lists_say_what_to_do_next(web):
    overview = web.get("/")
    assert "Push a job" in text(overview, "pending")
    assert "queuety work" in text(overview, "running")
    assert "Push one" in text(web.get("/jobs"))
    assert "queuety work" in text(web.get("/workers"), "workers")


def test_the_overview_shows_counts_queues_and_the_next_and_last_jobs(app):
    done = [app.push(Add(left=n), queue="ab"[n % 2]) for n in range(12)]
    for n in range(12):
        app.process_next("ab"[n % 2])
    fail(app)
    late, soon = app.push(Add(left=0), delay=900), app.push(Add(left=0), delay=600)
    plain, urgent = app.push(Add(left=0)), app.push(Add(left=0), priority=5)

    page = client_for(app).get("/")

    counts = dict(re.findall(r'id="count-(\w+)">(\d+)', page.text))
    assert counts == {"pending": "4", "processing": "0", "done": "12", "failed": "1"}
    assert listed(page, "pending") == [urgent, plain, soon, late]
    assert listed(page, "done") == done[:1:-1]
    assert "12 done 1 failed" in text(page, "chart")
    assert re.search(r"default 4 0 1 \S+ none", text(page, "queues"))


def test_paging_keeps_its_filter_and_is_not_shifted_by_new_jobs(app):
    wanted = app.push_many([Add(left=n) for n in range(70)], queue="a&b")
    app.push(Add(left=0), queue="other")
    web = client_for(app)

    first = web.get("/jobs", params={"queue": "a&b", "state": "pending"})
    app.push(Add(left=0), queue="a&b")
    second = web.get(link(first, "Older"))

    assert listed(first) + listed(second) == wanted[::-1]
    assert ">Older<" not in second.text


def test_a_group_of_failures_retries_its_own_exception_only(app):
    timeouts = [fail(app, kind="TimeoutError") for _ in range(2)]
    other = fail(app, kind="ReadTimeoutError")
    web = client_for(app)

    page = web.get("/jobs?state=failed")
    assert re.search(r"2 TimeoutError web.Break .* 1 ReadTimeoutError", text(page, "failures"))
    assert listed(web.get(link(page, "TimeoutError"))) == timeouts[::-1]
    question = web.get(link(page, "Retry…"))
    assert "Retry 2 jobs" in text(question)
    assert app.stats().failed == 3

    form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', question.text))
    assert "Retried 2 jobs." in text(web.post("/jobs/matching/retry", data=form | {"spread": "1h"}))
    assert [job.id for job in app.jobs(state="failed")] == [other]
    assert app.stats().ready == 1


def test_no_count_or_group_is_shown_beside_a_filter_that_it_ignores(web, memory):
    disk, _ = fail(memory, message="disk"), fail(memory, message="net")
    assert "Failed 2" in text(web.get("/jobs?state=failed"))

    page = web.get("/jobs?state=failed&error=disk")
    assert listed(page) == [disk]
    assert "Failed 2" not in text(page) and "Retry…" not in text(page)


def test_since_takes_a_time_as_the_pages_write_it_and_a_mistake_keeps_the_filters(web, memory):
    job = memory.push(Add(left=1))
    pushed = memory.get(job).created_at
    for seconds, expected in ((-1, [job]), (2, [])):
        since = f"{pushed + timedelta(seconds=seconds):%Y-%m-%d %H:%M:%S} UTC"
        assert listed(web.get("/jobs", params={"since": since})) == expected

    page = web.get("/jobs?queue=mail&since=yesterday")
    assert (page.status_code, "not 'yesterday'" in text(page, "message")) == (400, True)
    assert 'value="mail"' in page.text and 'value="yesterday"' in page.text


@pytest.mark.parametrize("rows_per_query", [0, 1000])
def test_the_overview_lists_the_first_and_the_last_of_many_queues(
    web, memory, monkeypatch, rows_per_query
):
    monkeypatch.setattr(overview, "_ROWS_PER_QUERY", rows_per_query)
    names, done, pending = [f"tenant{n:02}" for n in range(15, 0, -1)], [], []
    for name in names:
        done.append(memory.push(Add(left=1), queue=name))
        memory.process_next(name)
        pending.append(memory.push(Add(left=1), queue=name))

    page = web.get("/")
    assert listed(page, "pending") == pending[:10]
    assert listed(page, "done") == done[:4:-1]


def test_a_job_that_raises_keyboard_interrupt_does_not_stop_the_server(web, memory):
    class Quit(Dispatchable, name="web.Quit"):
        def handle(self):
            raise KeyboardInterrupt

    memory.push(Quit())
    assert "KeyboardInterrupt" in text(web.post("/process"))


def test_a_list_says_why_a_job_waits(web, memory):
    Chain(Add(left=1), Add(left=2)).dispatch(app=memory)
    assert re.search(r"It is waiting for web.Add [^#]* left: 2", text(web.get("/jobs"), "jobs"))


def test_a_selection_changes_only_those_jobs_and_says_which_it_could_not(web, memory):
    failed, pending, left_alone = fail(memory), memory.push(Add(left=1)), memory.push(Add(left=2))
    boxes = {f"job-{failed}": "on", f"job-{pending}": "on"}

    page = web.post("/jobs/selected/cancel", data=boxes)
    assert "Cancelled 1 job. The state of 1 did not allow it." in text(page)
    assert "Cancelled 1 job" not in text(web.get("/"))

    web.post("/jobs/selected/delete", data=boxes)
    assert [(job.id, job.state) for job in memory.jobs()] == [(left_alone, "pending")]


@pytest.mark.parametrize("path", ["/jobs/selected/delete", "/jobs/matching/delete"])
def test_no_selection_and_no_filter_never_mean_every_job(web, memory, path):
    memory.push(Add(left=1))
    assert web.post(path, data={"queue": "", "stat": "failed"}).status_code == 400
    assert memory.stats().pending == 1


def test_a_jobs_page_has_each_attempt_the_result_and_why_it_waits(web, memory):
    class Flaky(Dispatchable, name="web.Flaky", backoff=0):
        def handle(self):
            current().progress(0.4, "halfway up")
            if current().attempt < 3:
                raise KeyError(f"try {current().attempt}")
            return {"answer": 42}

    job = memory.push(Flaky())
    assert 'No worker serves its queue "default"' in text(web.get(f"/jobs/{job}"), "why")
    for _ in range(3):
        memory.process_next()

    page = web.get("/jobs", params={"q": f"#{job}"})
    assert '"answer": 42' in text(page, "result")
    assert "40% halfway up" in text(page, "progress")
    attempts = text(page, "attempts")
    assert re.search(r"3 done .* 2 error KeyError: 'try 2' .* 1 error KeyError: 'try 1'", attempts)
    assert attempts.count("Traceback") == 2


@pytest.mark.parametrize(
    ("method", "path", "status", "message"),
    [
        ("GET", "/jobs/99", 404, "There is no job 99."),
        ("GET", "/jobs/" + "9" * 40, 404, "There is no job 999"),
        ("GET", "/jobs/" + "9" * 5000, 414, "at most 2000"),
        ("GET", "/nowhere", 404, "no such page"),
        ("GET", "/jobs?state=faild", 400, "Did you mean"),
        ("GET", "/jobs?before=-1", 400, "before must be a whole number"),
        ("GET", "/jobs?since=soon", 400, "such as 90, 5m"),
        ("GET", "/jobs?queue=%00", 400, "control characters"),
        ("GET", "/push?job=web.Ad", 400, "web.Add"),
        ("GET", "/api/jobs/1/delete", 405, "Method Not Allowed"),
        ("POST", "/jobs/1/retry", 409, "Job 1 is pending."),
        ("POST", "/queues/pause", 400, "queue must be"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_requests_get_a_status_and_a_reason(web, memory, method, path, status, message):
    memory.push(Add(left=1))
    response = web.request(method, path)
    assert (response.status_code, message in response.text) == (status, True)


def test_a_database_that_cannot_be_opened_gives_a_page_that_says_so(tmp_path):
    (tmp_path / "jobs.db").write_text("This is not a database. " * 100)
    with Queuety(f"sqlite:///{tmp_path}/jobs.db") as app:
        page = client_for(app).get("/")
    assert page.status_code == 503
    assert "is not a SQLite database" in text(page)


def test_a_paused_queue_gives_no_job_until_it_is_resumed(web, memory):
    job = memory.push(Add(left=1), queue="a/b c")
    assert "paused" in text(web.post("/queues/pause", data={"queue": "a/b c"}), "queues")
    assert "No job ran" in text(web.post("/process"))
    web.post("/queues/resume", data={"queue": "a/b c"})
    assert f'#{job} web.Add done {{ "sum": 2 }}' in text(web.post("/process"), "ran")


def test_pages_answer_while_the_process_button_runs_a_job(memory):
    started, finish = threading.Event(), threading.Event()

    class Slow(Dispatchable, name="web.Slow"):
        def handle(self):
            started.set()
            return finish.wait(60)

    job = memory.push(Slow())
    with serving(mounted(memory)) as url, ThreadPoolExecutor() as pool:
        click = pool.submit(httpx.post, f"{url}/process", timeout=60)
        assert started.wait(60)
        running = listed(httpx.get(url, timeout=60), "running")
        finish.set()
    assert running == [job]
    assert click.result().headers["location"] == f"/?ran={job}"
    assert memory.get(job).result is True


def test_a_real_worker_shows_with_its_job_and_lock_and_reset_stops_it(sqlite_project):
    project, app = sqlite_project, sqlite_project.app
    project.define("""
        from queuety_without_overlapping import WithoutOverlapping

        class Hold(Dispatchable):
            def middleware(self):
                return [WithoutOverlapping("the-key")]

            def handle(self):
                note("started")
                gate("never")
    """)
    job, kept = project.push("Hold"), project.push("Hold", queue="other")
    project.push("Hold", delay=3600)
    worker = project.work()
    until(lambda: project.events("started") and app.workers())
    web = client_for(app)

    page = web.get("/workers")
    assert re.search(f"pid {worker.pid} default #{job} jobs.Hold", text(page, "workers"))
    assert re.search(f"the-key.* #{job} 1 / 1", text(page, "limits"))
    assert "dashboard loaded" in text(page, "plugins")

    mistyped = web.post("/queues/reset", data={"queue": "default", "confirm": "defualt"})
    assert (mistyped.status_code, len(app.jobs())) == (400, 3)
    answer = web.post("/queues/reset", data={"queue": "default", "confirm": "default"})
    if "Still stopping: 1 job." in text(answer):  # On a very busy machine.
        assert project.wait(job).state == "cancelled"
    else:
        assert [job.id for job in app.jobs()] == [kept]
