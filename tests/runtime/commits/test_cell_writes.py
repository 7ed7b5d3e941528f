import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from queuety import job, signal, step
from queuety_core import Query, Queuety
from support.proxy import Proxy
from support.shared_commits import (
    at_once,
    check_cells_share_a_commit,
    gathering,
    sizes_of_calls,
    writers,
)
from support.waiting import until


def test_jobs_share_a_commit_and_each_is_held_to_its_own_claim(sql_url, monkeypatch):
    with Queuety(sql_url) as app:
        check_cells_share_a_commit(app, monkeypatch)


def test_jobs_share_a_commit_in_a_schema_of_their_own(postgres_url, monkeypatch):
    with Queuety(postgres_url, settings={"postgres": {"schema": "Jobs"}}) as app:
        check_cells_share_a_commit(app, monkeypatch)


@pytest.mark.parametrize("locked", ["row", "cell"])
def test_a_job_that_waits_for_a_lock_holds_up_no_other(postgres_url, monkeypatch, locked):
    with Queuety(postgres_url) as app:
        (first, *others), runs = writers(app, 3)
        with gathering(monkeypatch) as go, ThreadPoolExecutor(3) as threads:
            with app.driver.transaction() as store:
                if locked == "row":
                    store.select(Query(ids=[first.id]), lock="wait")
                else:
                    store.read_cells([f"cell:{first.id}"], lock=True)
                waiting, *futures = [threads.submit(run) for run in runs]
                go(3)
                assert [future.result(60).kind for future in futures] == ["done"] * 2
                assert [*app.scan("cell:").values()] == [it.id for it in others]
            assert waiting.result(60).kind == "done"
        assert app.read(f"cell:{first.id}") == first.id


def test_after_a_lost_reply_each_job_writes_again(postgres_url, monkeypatch):
    with contextlib.closing(Proxy(postgres_url)) as proxy, Queuety(proxy.url) as app:
        claims, runs = writers(app, 3)
        proxy.break_next("WITH asked", "lose the reply")
        assert {outcome.kind for outcome in at_once(monkeypatch, runs)} == {"done"}
        assert proxy.has_broken
        until(lambda: [*app.scan("cell:").values()] == [claim.id for claim in claims])


@job
def stepping():
    return [step(name, lambda: 1) for name in "ab"]


def test_a_new_jobs_steps_take_one_statement_each(postgres_url, monkeypatch):
    with Queuety(postgres_url) as app:
        job_id = app.push(stepping.job())
        sizes = sizes_of_calls(monkeypatch, app.driver, "write_cells_if_claimed")
        reads = sizes_of_calls(monkeypatch, app.driver, "read_cells")
        assert app.process_next().result == [1, 1]
        assert (sizes, reads) == ([1, 1], [])
        assert app.select(Query(ids=[job_id]))[0].options == {"queuety:needs": ["durable"]}


def test_a_header_that_a_signal_made_before_the_first_run_is_kept(app):
    job_id = app.push(stepping.job())
    signal(app, job_id, "early")
    [before] = app.scan("durable:job:").values()
    app.process_next()
    assert [*app.scan("durable:job:").values()] == [before | {"entries": 2}]
