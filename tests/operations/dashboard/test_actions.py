"""An action does what its page showed, and its notice tells what happened."""

import random
import re

import pytest

from queuety_dashboard import actions, shown_ids
from support.dashboard import Add, Break, client_for, fail, problems, submit, text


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
    assert "Cancelled 2 jobs. Asked 2 running jobs to stop." in text(answer)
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
