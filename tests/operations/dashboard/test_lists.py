"""Lists put what matters first, say when they are cut, and never guess at a filter."""

import re

import pytest

from queuety_core import Dispatchable, LimitInfo, Queuety, hookimpl
from queuety_throttles_exceptions import ThrottlesExceptions
from support.dashboard import Add, Break, client_for, fail, link, listed, submit, text


def test_an_exception_spread_over_many_queues_leads_with_one_retry(web, memory):
    for n in range(12):
        memory.push(Break(kind="ConnectionError"), queue=f"q{n}")
        memory.process_next(f"q{n}")
        fail(memory, kind=f"Odd{n}"), fail(memory, kind=f"Odd{n}")

    page = web.get("/jobs?state=failed")
    groups = text(page, "failures")
    assert "largest 10 of 13. The others have 6 jobs. Show more 12 ConnectionError" in groups
    assert text(web.get(link(page, "Show more")), "failures").count("Retry…") == 13
    assert "1 ConnectionError web.Break in q0" in text(web.get(link(page, "ConnectionError")))
    assert "Retried 12 jobs." in text(submit(web, web.get(link(page, "Retry…")), "/retry"))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [({"name": "break"}, "web.Break"), ({"queue": "mail"}, "mail-eu"), ({"error": "DOWN"}, None)],
    ids=str,
)
def test_a_near_miss_gets_at_most_a_suggestion_and_no_button(web, memory, typed, meant):
    fail(memory, message="gateway down")
    memory.push(Add(left=1), queue="mail-eu")
    page = web.get("/jobs", params=typed)
    assert (listed(page), "Delete all" in text(page)) == ([], False)
    assert re.findall(r'Did you mean "(.*?)"', text(page)) == ([meant] if meant else [])


@pytest.mark.parametrize("when_blocked", ["defer", "fail"])
def test_an_open_circuit_shows_its_waiting_jobs_and_when_it_closes(web, memory, when_blocked):
    class Call(Dispatchable, name=f"web.Call.{when_blocked}", backoff=300):
        def middleware(self):
            return [ThrottlesExceptions(1, 10.5, key="bank", when_blocked=when_blocked)]

        def handle(self):
            raise ConnectionError

    memory.push(Add(left=1), delay=60)
    for _ in memory.push_many([Call()] * 7):
        memory.process_next()
    limits = text(web.get("/workers"), "limits")
    assert 'open circuit "bank" lets jobs through again in 10m 1 / 1 6' in limits
    assert web.get("/api/limits").json()["limits"][0]["waiting"] == 6
    kinds = web.get("/api/pending").json()
    expected = (7, 1) if when_blocked == "defer" else (1, 7)
    assert (kinds["scheduled"], kinds["retrying"]) == expected


@pytest.mark.parametrize("when_blocked", ["defer", "fail"])
def test_circuits_with_one_key_each_count_their_own_waiting_jobs(web, memory, when_blocked):
    class Call(Dispatchable, name=f"web.Twin.{when_blocked}", backoff=3600):
        minutes: int

        def middleware(self):
            return [ThrottlesExceptions(1, self.minutes, key="bank", when_blocked=when_blocked)]

        def handle(self):
            raise ConnectionError

    for _ in memory.push_many([Call(minutes=5)] * 2 + [Call(minutes=9)] * 4):
        memory.process_next()
    assert [limit["waiting"] for limit in web.get("/api/limits").json()["limits"]] == [3, 1]


def test_limits_with_waiting_jobs_come_first_and_a_cut_list_says_so():
    class Many:
        @hookimpl(optionalhook=True)
        def queuety_dashboard_limits(self):
            return [LimitInfo(f"k{n}", f"limit {n}", 1, 1, (), n // 120) for n in range(121)]

    with Queuety("memory://", plugins=[Many()]) as app:
        web = client_for(app)
        assert re.search(
            r"there are more .* Waiting Limit 120 ", text(web.get("/workers"), "limits")
        )
        assert web.get("/api/limits").json()["truncated"] is True


@pytest.mark.parametrize(("lease", "is_lost"), [(60, False), (-1, True)])
def test_a_lost_worker_is_told_from_a_program_that_runs_a_job(web, memory, lease, is_lost):
    memory.push(Add(left=1))
    memory.driver.claim("default", 1, 1, "host:7", lease)
    workers = text(web.get("/workers"), "workers")
    assert "No worker is alive" in workers
    assert ("was lost" in workers, "was lost" in text(web.get("/"), "running")) == (is_lost,) * 2
