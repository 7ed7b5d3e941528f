"""Rescue and pruning go on past the jobs whose plugin this process lacks."""

from queuety_core import Query
from queuety_engine import maintenance
from queuety_engine.sweeps import new_sweeps
from support.scripted import nothing, push, scripted


def needy(app, count):
    jobs = [app.prepare(scripted(nothing, [])).needing("absent") for _ in range(count)]
    return app.transact(lambda tx: tx.insert(jobs))


def test_rescue_leaves_only_those_that_would_end(app, monkeypatch):
    monkeypatch.setattr(maintenance, "BATCH", 2)
    *stopped, running = needy(app, 4)
    plain = push(app, nothing)
    app.driver.claim("default", 9, 1, "lost", 1)
    app.transact(lambda tx: tx.cancel([*stopped, plain]))

    rescued = maintenance.rescue(app, app.now() + 60)
    assert [(row.id, row.status) for row in rescued] == [(running, "ready"), (plain, "cancelled")]
    assert {app.get(id).state for id in stopped} == {"processing"}


def test_pruning_keeps_them_and_takes_the_others(app):
    ids = [push(app, nothing) for _ in range(6)]
    while app.process_next():
        pass
    for id in ids[:5]:
        app.transact(lambda tx, id=id: tx.need([id], "absent"))

    sweeps = new_sweeps(60)
    while maintenance.prune(app, -1, 2, sweeps=sweeps):
        pass
    assert [row.id for row in app.select(Query(order="id"))] == ids[:5]
