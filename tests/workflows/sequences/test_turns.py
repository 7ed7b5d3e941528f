"""What keeps a job's place in its sequence, and what lets the next one go."""

import asyncio
import random
import uuid

import pytest

from queuety import (
    Cancel,
    Defer,
    Fail,
    InvalidArgument,
    InvalidState,
    Queuety,
    RateLimited,
    SequencePlace,
    Skip,
    job,
    place_in_sequence,
    sleep,
)
from queuety_core import Query
from support.clocked import drain
from support.dashboard import client_for

ran = []
ERRORS = {"error": OSError(), "fail": Fail(), "skip": Skip(), "cancel": Cancel(), "defer": Defer(9)}


@job(name="sequences.act", backoff=9)
def act(label: str, how: str = ""):
    ran.append(label)
    if how == "sleep":
        sleep("rest", 9)
    elif how and ran.count(label) == 1:
        raise ERRORS[how]


@job(name="sequences.limited", middleware=[RateLimited(1, 9)])
def limited(label: str):
    ran.append(label)


@job(name="sequences.post", sequence_by="account")
def post(account, label: str = ""):
    ran.append(label)


@pytest.fixture(autouse=True)
def _nothing_has_run():
    ran.clear()


def line(app, labels, key="k"):
    return app.push_many([act.job(label) for label in labels], sequence=key)


def test_names_queues_priorities_groups_and_delays_do_not_change_the_order(queuety):
    app = queuety.app
    app.push(act.job("a"), sequence=7, delay=60, queue="slow", group="x")
    app.push(post.job(7, "b"), priority=9, group="y")
    app.push(act.job("c"), sequence="7", delay=90)
    asyncio.run(app.aio.push(act.job("d"), sequence=7))
    app.push(post.job(8, "other"))
    queuety.drain()
    assert ran == ["other"]
    queuety.advance(89)
    assert ran == ["other", "a", "b"]
    queuety.advance(1)
    assert (ran[3:], app.scan("sequence:")) == (["c", "d"], {})


@pytest.mark.parametrize("how", ["error", "defer", "sleep"])
def test_a_job_that_will_run_again_keeps_its_place(queuety, how):
    queuety.app.push_many([act.job("a", how), act.job("b")], sequence="k")
    queuety.advance(5)
    assert ran == ["a"]
    queuety.advance(60)
    assert ran == ["a", "a", "b"]


def test_a_job_at_a_limit_keeps_its_place(queuety):
    limited.dispatch("spender")
    queuety.app.push_many([limited.job("a"), act.job("b")], sequence="k")
    queuety.advance(60)
    assert ran == ["spender", "a", "b"]


def test_every_ending_lets_the_next_go(app):
    hows = ["", "fail", "skip", "cancel", "error", ""]
    jobs = [act.job(str(n), how) for n, how in enumerate(hows)]
    app.push_many(jobs, sequence="k", max_attempts=1)
    drain(app)
    assert (ran, app.scan("sequence:")) == ([*"012345"], {})


def test_a_job_whose_worker_is_lost_keeps_its_place_until_it_fails(app):
    first, _ = line(app, "ab")
    for token in range(1, 6):
        assert [claim.id for claim in app.driver.claim("default", 9, token, "lost", 9)] == [first]
        app.transact(lambda tx: tx.take_back(tx.store.select(Query(ids=[first]), lock="wait")))
    drain(app)
    assert (app.get(first).state, ran) == ("failed", ["b"])


def test_the_http_api_pushes_to_a_sequence_and_counts_its_waits(queuety):
    web = client_for(queuety.app)
    push = {"name": "sequences.act", "payload": {"label": "a"}, "sequence": 7}
    assert [web.post("/api/jobs", json=push).status_code for _ in range(3)] == [201] * 3
    counts = web.get("/api/pending").json()
    assert (counts["ready"], counts["sequence"]) == (1, 2)


def test_expiry_ends_a_job_wherever_it_stands(queuety):
    app = queuety.app
    app.push(act.job("a"), sequence="k", queue="unserved", expires=30)
    late = app.push(act.job("b"), sequence="k", expires=10)
    app.push(act.job("c"), sequence="k", delay=40, expires=10)
    queuety.advance(20, "default")
    assert (app.get(late).state, ran) == ("cancelled", [])
    queuety.advance(19, "default")
    assert ran == []
    queuety.advance(1, "default")
    assert (ran, app.scan("sequence:")) == (["c"], {})


def test_a_job_that_is_retried_after_its_end_goes_to_the_back(app):
    first = app.push(act.job("a", "fail"), sequence="k")
    line(app, "bc")
    app.process_next()
    app.retry(first)
    line(app, "d")
    drain(app)
    assert ran == [*"abcad"]


def test_any_mix_of_changes_keeps_the_order_and_leaves_nothing_behind(app):
    chance, model, ended = random.Random(1), {"x": [], "y": []}, {}
    for _ in range(120):
        ids = model[key := chance.choice("xy")]
        some = sorted(chance.sample(ids, min(len(ids), chance.randint(1, 3))))
        match chance.choice(["push", "push", "cancel", "delete", "retry"]):
            case "push":
                ids += line(app, "j" * chance.randint(1, 4), key)
            case "retry" if ended:
                app.retry(again := chance.choice([*ended]))
                model[ended.pop(again)].append(again)
            case ("cancel" | "delete") as action:
                app.transact(lambda tx, do=action, some=some: getattr(tx, do)(some))
                ids[:] = [each for each in ids if each not in some]
                ended |= dict.fromkeys(some, key) if action == "cancel" else {}
        ready = {row.id for row in app.select(Query(statuses=["ready"]))}
        assert ready == {ids[0] for ids in model.values() if ids}
    for key, ids in model.items():
        assert [place_in_sequence(app, each) for each in ids] == [
            SequencePlace(key, n, len(ids), ids[0]) for n in range(1, len(ids) + 1)
        ]
    order = [record.id for record in iter(app.process_next, None)]
    assert {key: [each for each in order if each in ids] for key, ids in model.items()} == model
    assert app.scan("sequence:") == {}


def test_a_wait_is_explained_and_counted_and_cannot_be_cut_short(app):
    first, second = line(app, "ab", "account-7")
    assert f"its sequence, where it is the turn of job {first}." in app.why(second)
    assert app.count(Query(statuses=["waiting"]), ["waits_for"]) == {("sequence",): 1}
    assert app.get(second).options == {"sequence": "account-7"}
    with pytest.raises(InvalidState, match="its sequence"):
        app.run_now(second)
    app.process_next()
    assert place_in_sequence(app, first) is place_in_sequence(app, act.dispatch("c")) is None


def test_the_work_of_a_batch_does_not_grow_with_its_keys_or_their_lines(sqlite_url, monkeypatch):
    from queuety_sql.store import SqlStore

    def statements(keys, length):
        jobs = [post.job(f"{keys}-{key}") for key in range(keys)]
        firsts = app.push_many(jobs * length)[:keys]
        sent.clear()
        app.push_many(jobs)
        app.transact(lambda tx: tx.cancel(firsts))
        return len(sent), sum(sent) / keys

    def run(store, statement, /, **params):
        sent.append(len(rows := real(store, statement, **params)))
        return rows

    sent, real = [], SqlStore.run
    monkeypatch.setattr(SqlStore, "run", run)
    with Queuety(sqlite_url) as app:
        few, many = statements(2, 3), statements(20, 50)
    assert few[0] == many[0] and many[1] <= few[1]


def test_a_key_comes_from_a_field_unless_the_push_gives_one(queuety):
    def key(*arguments, **options):
        return queuety.app.prepare(post.job(*arguments), **options).options.get("sequence")

    account = uuid.UUID(int=7)
    assert [key(account), key(None), key(7, sequence="own")] == [str(account), None, "own"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sequence": ""}, "sequence"),
        ({"sequence": True}, "sequence"),
        ({"sequence_by": "lable"}, 'no field "lable" for sequence_by. Did you mean "label"'),
        ({"sequence": "k", "unique": True}, "cannot have both"),
        ({"sequence_by": "label", "unique": "u", "debounce": 1}, "cannot have both"),
    ],
)
def test_bad_options_are_refused(queuety, options, message):
    with pytest.raises(InvalidArgument, match=message):
        queuety.app.push(act.job("a"), **options)
    queuety.assert_not_pushed()


def test_a_process_without_the_plugin_cannot_strand_a_line(sqlite_url):
    without = Queuety(sqlite_url, settings={"disable_plugins": ["sequences"]})
    with Queuety(sqlite_url) as app, without, pytest.raises(InvalidState, match="sequences"):
        without.cancel(line(app, "ab")[0])
