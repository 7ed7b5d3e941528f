"""Groups and caps, and the costs and closing of rate limits, on the pages and in the API."""

from queuety_core import Dispatchable, Queuety
from queuety_dashboard.views import groups
from queuety_rate_limited import RateLimited, RetryAfter, adjust_cost
from support.dashboard import Echo, add_worker, client_for, link, listed, text


class Ask(Dispatchable, name="web.Ask"):
    used: int
    is_refused: bool = False

    def middleware(self):
        return [RateLimited(90_000, 600, key="tokens", cost=5000)]

    def handle(self):
        adjust_cost(self.used)
        if self.is_refused:
            raise RetryAfter(630)


def test_each_group_shows_beside_its_cap_and_leads_to_its_jobs(sql_url, monkeypatch):
    caps = {"queue": {"imports": {"concurrency": 8, "group_concurrency": 2}}}
    with Queuety(sql_url, settings=caps) as app:
        web = client_for(app)
        add_worker(app, "w", ["imports"], caps=caps["queue"])
        app.push(Echo(), queue="plain")
        assert "No group has work" in text(web.get("/groups"))

        large = app.push_many([Echo()] * 5, queue="imports", group="<large>")
        app.driver.claim("imports", 2, 1, "worker", 600)
        app.push(Echo(), queue="imports", group="small")
        app.push(Echo(), queue="imports")
        page = web.get("/groups")
        shown = text(page, "groups")
        assert "imports Processing in the queue 2 / 8" in shown
        for row in ("<large> 3 2 / 2", "small 1 0 / 2", "Jobs without a group 1 0"):
            assert row in shown
        assert "plain" not in shown
        assert listed(web.get(link(page, "&lt;large&gt;"))) == large[::-1]

        answer = web.get("/api/groups?queue=imports").json()
        first = {"name": "<large>", "ready": 3, "running": 2, "caps": caps["queue"]["imports"]}
        assert (answer["groups"][0], answer["truncated"]) == (first, False)

        monkeypatch.setattr(groups, "_SHOWN_OF_EACH", 1)
        cut = web.get("/groups")
        assert "small" not in text(cut)
        assert "small" in text(web.get(link(cut, "Show more")))


def test_a_limit_shows_its_costs_and_that_it_is_closed_even_with_nothing_spent(memory, web):
    memory.push(Ask(used=1200))
    memory.process_next()
    assert "1,200 / 90,000 0" in text(web.get("/workers"), "limits")

    with Queuety("memory://") as app:
        app.push(Ask(used=0, is_refused=True))
        app.process_next()
        app.cancel_many(all=True)
        shown = text(client_for(app).get("/workers"), "limits")
        assert "lets jobs through again in 10m 0 / 90,000 0" in shown
