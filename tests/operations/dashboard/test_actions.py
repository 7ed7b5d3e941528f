"""An action does what its page showed, and its notice tells what happened."""

import random
import re

import pytest

from queuety_core import DatabaseError, job
from queuety_dashboard import actions, shown_ids
from queuety_durable import child, wait_for
from queuety_flows import Batch, list_flows
from support.clocked import drain
from support.dashboard import Add, Break, Echo, client_for, fail, link, problems, submit, text


def test_delete_all_spares_new_jobs_and_old_ones_that_came_to_match(app):
    fails_later = app.push(Break(), queue="later")
    fail(app), fail(app)
    retried = fail(app)
    web = client_for(app)
    question = web.get("/jobs/matching/delete?state=failed")
    assert "Delete 3 jobs" in text(question)

    app.process_next("later")
    new = fail(app)
    app.retry(retried)

    answer = submit(web, question, "/delete")
    assert "Deleted 2 jobs. The state of 1 did not allow it." in text(answer)
    assert [job.id for job in app.jobs()] == [new, retried, fails_later]


def test_a_confirmation_that_cannot_hold_every_job_says_so(web, memory, monkeypatch):
    monkeypatch.setattr(shown_ids, "MOST", 3)
    memory.push_many([Add(left=1)] * 5)
    question = web.get("/jobs/matching/cancel?queue=default")
    assert "5 jobs match. This takes the newest 3." in text(question)
    assert "Cancelled 3 jobs." in text(submit(web, question, "/cancel"))
    assert memory.stats().pending == 2


def test_the_most_ids_fit_a_proxys_limit_and_a_damaged_list_changes_nothing(web, memory):
    ids = sorted(random.Random(1).sample(range(1, 10**8), shown_ids.MOST))
    packed = shown_ids.pack(ids)
    assert len(packed) < 1_000_000
    assert shown_ids.unpack(packed) == ids
    memory.push(Add(left=1))
    for damaged in ("", "é", packed[:400]):
        form = {"queue": "default", "shown": damaged}
        assert web.post("/jobs/matching/delete", data=form).status_code == 400
    assert memory.stats().pending == 1


def test_a_reset_spares_jobs_pushed_after_its_page_was_shown(web, memory):
    memory.push(Add(left=1))
    question = web.get("/queues/reset?queue=default")
    later = memory.push(Add(left=2))
    assert "Deleted 1 job from" in text(submit(web, question, "/reset", confirm="default"))
    assert [job.id for job in memory.jobs()] == [later]


def test_a_running_job_is_not_counted_as_cancelled(web, memory):
    running, *_ = memory.push_many([Add(left=1)] * 4)
    memory.driver.claim("default", 2, 1, "somewhere", 60)
    assert f"Asked job {running} to stop." in text(web.post(f"/jobs/{running}/cancel"))
    answer = submit(web, web.get("/jobs/matching/cancel?queue=default"), "/cancel")
    assert "Cancelled 2 jobs. Asked workers to stop 2 jobs that they had claimed." in text(answer)
    assert memory.stats().cancelled == 2


@pytest.mark.parametrize("spread", ["10 min", "600", " 9m 60 Seconds "])
def test_a_spread_is_read_as_people_write_it_and_a_mistake_stays(web, memory, monkeypatch, spread):
    monkeypatch.setattr(actions, "_BATCH", 2)
    jobs = [fail(memory) for _ in range(4)]
    page = submit(web, web.get("/jobs/matching/retry?state=failed"), "/retry", spread="soon")
    assert ("spread" in problems(page), 'value="soon"' in page.text) == (True, True)

    assert "Retried 4 jobs." in text(submit(web, page, "/retry", spread=spread))
    delays = [(job.available_at - job.created_at).total_seconds() for job in map(memory.get, jobs)]
    assert [round(delay, -2) for delay in sorted(delays)] == [0, 0, 300, 300]


def test_the_chosen_queue_stays_chosen_after_its_job_has_run(web, memory):
    memory.push(Add(left=1), queue="mail")
    for _ in range(2):
        page = web.post("/process", data={"queue": "mail"})
        assert re.findall(r'value="(\w+)" selected', page.text) == ["mail"]


def test_a_button_that_is_out_of_date_says_why_on_its_own_page(web, memory):
    job = fail(memory)
    page = web.get(f"/jobs/{job}")
    memory.retry(job)
    refused = submit(web, page, "/retry")
    assert (refused.status_code, f"Job {job} is pending." in text(refused)) == (409, True)
    assert "it broke" in text(refused, "attempts")


def test_a_button_on_a_search_never_leads_to_the_job_with_that_id(web, memory):
    other, found = memory.push(Echo()), memory.push(Echo(value="order 1"))
    page = web.get("/jobs?q=1")
    fields = dict(re.findall(r'type="hidden" name="(_back)" value="([^"]*)"', page.text))
    by_selection = web.post("/jobs/selected/delete", data=fields | {f"job-{found}": "on"})
    memory.push(Echo(value="order 1"))
    by_filter = submit(web, web.get(link(page, "Delete all…")), "/delete")
    for answer in (by_selection, by_filter):
        assert (answer.url.path, "Deleted 1 job." in text(answer)) == ("/jobs", True)
    assert [each.id for each in memory.jobs()] == [other]


@job(name="web.mother", max_attempts=1)
def mother():
    child("both", Batch([Break(), Add(left=1)]))


def test_a_child_flow_links_to_its_parent_and_its_buttons_warn_about_it(web, memory):
    parent = memory.push(mother)
    memory.process_next()
    page = web.get(f"/flows/{list_flows(memory)[0].id}")
    assert f"Child of #{parent}" in text(page, "flow")
    question = submit(web, page, "/cancel")
    assert f"raises ChildFailed in the parent, job {parent}" in text(question)
    assert (memory.stats().cancelled, "also cancels" in text(question)) == (0, False)
    assert "Cancelled 2 jobs." in text(submit(web, question, "/cancel"))

    drain(memory)
    question = submit(web, web.get(page.url), "/retry")
    assert f"does not restart the parent, job {parent}" in text(question)
    assert "Retried 2 jobs." in text(submit(web, question, "/retry"))


@job(name="web.patient")
def patient():
    return wait_for("go")


def test_a_form_that_meets_an_outage_keeps_what_was_typed(web, memory, monkeypatch):
    def refuse(*arguments, **options):
        raise DatabaseError("The database does not answer.")

    waiting = memory.push(patient)
    drain(memory)
    push, signal = web.get("/push?job=web.Add"), web.get(f"/jobs/{waiting}")
    with monkeypatch.context() as outage:
        for name in ("select", "count", "now", "insert", "read_cells", "scan_cells"):
            outage.setattr(type(memory.driver), name, refuse)
        push = submit(web, push, "/push", job="web.Add", **{"payload.left": "4711"})
        signal = submit(web, signal, "/signal", value='"yes"')
    for page in (push, signal):
        assert (page.status_code, "does not answer" in text(page)) == (503, True)
    assert re.search(r'<input name="payload.left"[^>]* value="4711"', push.text)
    assert "Sent the signal" in text(submit(web, signal, "/signal"))
    drain(memory)
    assert memory.get(waiting).result == "yes"


@pytest.mark.parametrize(
    ("button", "page"),
    [("/jobs/1/delete", "/jobs/1"), ("/jobs/selected/retry", "/jobs"), ("/queues/pause", "/")],
)
def test_a_login_that_leads_on_to_a_buttons_address_ends_on_a_page(memory, button, page):
    memory.push(Add(left=1))
    answer = client_for(memory, "/ops").get(button)
    assert (answer.url.path, "Nothing was changed." in text(answer)) == (f"/ops{page}", True)
    assert memory.stats().pending == 1
