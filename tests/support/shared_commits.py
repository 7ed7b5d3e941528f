"""Makes writes meet in one commit, and checks that on any store."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

from queuety_commits import group_commit
from queuety_core import Pipeline, Query, Stopper, current, job
from support.waiting import until


@contextlib.contextmanager
def gathering(monkeypatch):
    """Writes wait as if another were under way. Yields a function that lets `count` go as one."""
    turn, joined = threading.Lock(), []
    turn.acquire()
    init, join = group_commit._Line.__init__, group_commit._Line.join

    def busy_line(line, *arguments):
        init(line, *arguments)
        line.turn = turn

    def counting_join(line, share):
        has_joined = join(line, share)
        joined.append(share)
        return has_joined

    def go(count, before=lambda: None):
        until(lambda: len(joined) >= count)
        before()
        turn.release()

    with monkeypatch.context() as patch:
        patch.setattr(group_commit, "_PATIENCE_SECONDS", 60)
        patch.setattr(group_commit._Line, "__init__", busy_line)
        patch.setattr(group_commit._Line, "join", counting_join)
        yield go


def at_once(monkeypatch, calls, before=lambda: None):
    """Return each call's value or error. They must be the first writes of their kind."""
    with gathering(monkeypatch) as go, ThreadPoolExecutor(len(calls)) as threads:
        futures = [threads.submit(call) for call in calls]
        go(len(calls), before)
        return [future.exception() or future.result() for future in futures]


def sizes_of_calls(monkeypatch, driver, method):
    sizes, real = [], getattr(driver, method)
    monkeypatch.setattr(driver, method, lambda items: sizes.append(len(items)) or real(items))
    return sizes


@job
def numbered(n: int, text: str = ""):
    pass


@job
def writes_a_cell():
    run = current()
    run.write_texts({f"cell:{run.id}": str(run.id)}, needs=["durable"])


def writers(app, count):
    """Return claims, and for each a call that runs it and gives the outcome."""
    app.push_many([writes_a_cell.job()] * count)
    claims, pipeline = app.driver.claim("default", count, 7, "worker", 600), Pipeline(app)
    return claims, [lambda it=it: pipeline.run(it, None, Stopper()) for it in claims]


def check_pushes_share_a_commit(app, monkeypatch):
    app.stats()
    sizes = sizes_of_calls(monkeypatch, app.driver, "insert")
    pushes = [lambda n=n: app.push(numbered.job(n), priority=n % 2, delay=n % 3) for n in range(9)]
    records = [app.get(id) for id in at_once(monkeypatch, pushes)]
    assert sizes == [9]
    assert [(it.payload["n"], it.priority) for it in records] == [(n, n % 2) for n in range(9)]


def check_cells_share_a_commit(app, monkeypatch):
    (lost, changed, *others), runs = writers(app, 6)
    app.driver.update(["token"], [(lost.id, 8)])
    app.transact(lambda tx: tx.need([changed.id], "flows"))
    sizes = sizes_of_calls(monkeypatch, app.driver, "write_cells_if_claimed")
    refused, *outcomes = at_once(monkeypatch, runs)
    assert sizes[0] == 6 and len(sizes) <= 3
    assert refused.failure.error_class.endswith("ClaimLost")
    assert {outcome.kind for outcome in outcomes} == {"done"}
    assert app.scan("cell:") == {f"cell:{it.id}": it.id for it in (changed, *others)}
    needs = [row.options.get("queuety:needs") for row in app.select(Query(order="id"))]
    assert needs == [None, ["durable", "flows"], *[["durable"]] * 4]
