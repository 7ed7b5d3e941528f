"""Slow queries are shared and do not hold up a page. Here they are slow because they are held."""

import threading

import pytest

from queuety_core import DatabaseUnavailable
from queuety_dashboard import counts, matches
from queuety_dashboard.cached_query import CachedQuery
from support.dashboard import Add, client_for, listed, text
from support.waiting import until


class Held:
    """Stands before a method, counts its calls, and holds them while it is closed."""

    def __init__(self, monkeypatch, owner, name):
        self.calls, self.open, self._method = 0, threading.Event(), getattr(owner, name)
        monkeypatch.setattr(owner, name, self)

    def __call__(self, *arguments, **options):
        self.calls += 1
        assert self.open.wait(60)
        return self._method(*arguments, **options)


@pytest.fixture
def big(memory, monkeypatch):
    monkeypatch.setattr(counts, "BIG", 1)
    for timeout in ("_OPTIONAL_WAIT", "_SEARCH_WAIT", "_FIRST_COUNT_WAIT"):
        monkeypatch.setattr(counts, timeout, 0.01)
    memory.push(Add(left=1))
    return memory


def complete(web, path):
    return until(lambda: (page := web.get(path)).status_code == 200 and page)


def test_viewers_share_one_count_and_see_the_last_while_the_next_runs(big, monkeypatch):
    count, web = Held(monkeypatch, big, "queues"), client_for(big)
    assert [web.get("/").status_code for _ in range(3)] == [202] * 3
    assert listed(complete(web, "/jobs")) == [1]
    assert until(lambda: count.calls) == 1

    count.open.set()
    assert 'id="count-pending">1<' in complete(web, "/").text
    count.open.clear()
    page = web.post("/queues/pause", data={"queue": "default"})
    assert "default paused 1" in text(page, "queues")

    web.post("/api/jobs", json={"name": "web.Add", "payload": {"left": 2}})
    count.open.set()
    until(lambda: web.get("/api/stats").json()["pending"] == 2)


def test_a_slow_search_runs_once_while_its_page_reloads(big, monkeypatch):
    search, web = Held(monkeypatch, matches.Matches, "of"), client_for(big)
    monkeypatch.setattr(counts, "newest_id", lambda app: 1)
    for _ in range(3):
        page = web.get("/jobs?name=web.Add")
        assert (page.status_code, 'http-equiv="refresh"' in page.text) == (202, True)
    search.open.set()
    assert listed(complete(web, "/jobs?name=web.Add")) == [1]
    assert search.calls == 1

    newer = big.push(Add(left=2))
    assert listed(complete(web, "/jobs?name=web.Add")) == [newer, 1]
    until(lambda: web.get("/jobs?state=faild").status_code == 400)


def test_a_result_is_reused_for_nine_times_its_cost_unless_something_changed():
    now = [0.0]

    def read():
        now[0] += 2
        return now[0]

    cached = CachedQuery(read, clock=lambda: now[0])
    assert cached.within(60) == 2
    now[0] = 19.9
    assert cached.within(60) == 2
    now[0] = 20
    assert cached.within(60) == 22
    cached.expire()
    assert cached.within(60) == 24


def test_a_query_that_fails_is_reported_and_not_kept():
    answers = [DatabaseUnavailable("down"), "up"]

    def read():
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    cached = CachedQuery(read)
    with pytest.raises(DatabaseUnavailable):
        cached.within(60)
    assert cached.within(60) == "up"
