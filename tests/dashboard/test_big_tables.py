"""Slow readings are shared and do not hold up a page. Here they are slow because they are held."""

import threading

import pytest

from queuety_core import DatabaseUnavailable
from queuety_dashboard import counts as tallies
from queuety_dashboard.cache import Memo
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
    monkeypatch.setattr(tallies, "BIG", 1)
    for patience in ("_EXTRAS", "_SEARCH", "_FIRST_COUNT"):
        monkeypatch.setattr(tallies, patience, 0.01)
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
    search, web = Held(monkeypatch, big, "jobs"), client_for(big)
    for _ in range(3):
        page = web.get("/jobs?name=web.Add")
        assert (page.status_code, 'http-equiv="refresh"' in page.text) == (202, True)
    search.open.set()
    assert listed(complete(web, "/jobs?name=web.Add")) == [1]
    assert search.calls == 1

    newer = big.push(Add(left=2))
    assert listed(complete(web, "/jobs?name=web.Add")) == [newer, 1]
    until(lambda: web.get("/jobs?state=faild").status_code == 400)


def test_a_reading_rests_nine_times_what_it_took_unless_something_changed():
    now = [0.0]

    def read():
        now[0] += 2
        return now[0]

    memo = Memo(read, clock=lambda: now[0])
    assert memo.within(60) == 2
    now[0] = 19.9
    assert memo.within(60) == 2
    now[0] = 20
    assert memo.within(60) == 22
    memo.expire()
    assert memo.within(60) == 24


def test_a_reading_that_fails_is_reported_and_not_kept():
    answers = [DatabaseUnavailable("down"), "up"]

    def read():
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    memo = Memo(read)
    with pytest.raises(DatabaseUnavailable):
        memo.within(60)
    assert memo.within(60) == "up"
