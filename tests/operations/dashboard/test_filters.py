"""The filters that look into a job's JSON, on each driver and on one without a text search."""

import asyncio
import json
import random
import re
import uuid

import pytest

from queuety_core import CLAIM_BYTES, InvalidArgument, NewJob, Queuety, Search
from queuety_search import search
from support.dashboard import Echo


def found(app, **filters):
    return [job.id for job in app.jobs(**filters)]


def test_values_match_as_json_and_text_matches_at_any_depth(app):
    key = uuid.uuid4()
    number, word, real, flag, one, nested, null, nul, by_key = app.driver.insert(
        [
            NewJob(json.dumps(payload), "x")
            for payload in [
                *({"order": value} for value in (4711, "4711", 4711.0, True, 1)),
                {"lines": [{"order": 147110}]},
                {"order": None},
                {"note": 'a\0b "50%_" \\ \n'},
                {"key": str(key)},
            ]
        ]
    )
    literal, escaped = app.driver.insert(
        [NewJob('{"city":"Köln 🌍"}', "x"), NewJob(json.dumps({"city": "Köln 🌍"}), "x")]
    )
    for filters, ids in [
        ({"payload": {"order": 4711}}, [real, number]),
        ({"payload": {"order": "4711"}}, [word]),
        ({"payload": {"order": True}}, [flag]),
        ({"payload": {"order": 1}}, [one]),
        ({"payload": {"order": None}}, [null]),
        ({"payload": {"lines": [{"order": 147110}]}}, [nested]),
        ({"payload": {"order": 4711, "more": 1}}, []),
        ({"payload": {"key": key}}, [by_key]),
        ({"payload": {"city": "Köln 🌍"}}, [escaped, literal]),
        ({"payload": {"note": 'a\0b "50%_" \\ \n'}}, [nul]),
        ({"text": "4711", "before": by_key}, [nested, real, word, number]),
        ({"text": "4711", "limit": 2, "before": nested}, [real, word]),
        ({"text": "öln 🌍"}, [escaped, literal]),
        *(({"text": text}, [nul]) for text in ("\0", '"50%_"', "\\", "\n")),
        *(({"text": text}, []) for text in ("u0000", "u00f6", "köln", "\t", "\ud83c", "4%1")),
    ]:
        assert found(app, **filters) == ids, filters


def test_meta_and_group_are_told_apart_and_bulk_changes_take_them(app):
    ours = app.push(Echo(value=1), group="größe", meta={"user": 7})
    other = app.push(Echo(value=2), group="größer", meta={"user": 77, "about": "größe"})
    plain = app.push(Echo(value=2))
    assert found(app, group="größe") == found(app, meta={"user": 7}) == [ours]
    assert [job.id for job in asyncio.run(app.aio.jobs(payload={"value": 2}))] == [plain, other]

    assert app.cancel_many(payload={"value": 2}, dry_run=True) == 2
    assert app.cancel_many(payload={"value": 2}, group="größer") == 1
    assert found(app, state="cancelled") == [other]
    assert app.retry_many(text="2", state="cancelled") == 1
    assert app.delete_many(meta={"user": 7}) == 1
    assert found(app, state="pending") == [plain, other]


@pytest.mark.parametrize(
    "filters",
    [
        {"text": ""},
        {"text": 5},
        {"payload": "a=1"},
        {"meta": {1: 2}},
        {"payload": {"a": object()}},
        {"group": ""},
    ],
)
def test_a_bad_filter_is_refused_by_its_name(memory, filters):
    memory.push(Echo())
    with pytest.raises(InvalidArgument, match=next(iter(filters))):
        memory.delete_many(**filters)
    assert memory.stats().pending == 1


def test_steps_find_each_match_once_across_gaps(app, monkeypatch):
    monkeypatch.setattr(search, "_NARROWEST", 4)
    monkeypatch.setattr(search, "_MOST_ROWS", 5)
    generator = random.Random(4)
    tags = [generator.choice("aab") for _ in range(300)]
    ids = app.driver.insert([NewJob(json.dumps({"t": tag}), "x") for tag in tags])
    gone = {*ids[:7], *ids[100:220], *generator.sample(ids, 40)}
    app.driver.delete(list(gone))
    wanted = [job for job, tag in zip(ids, tags, strict=True) if tag == "a" and job not in gone]

    steps = list(Search.of(app, payload={"t": "a"}).steps())
    assert [row.id for step in steps for row in step.rows] == wanted[::-1]
    progress = [step.progress for step in steps]
    assert (progress, progress[-1]) == (sorted(progress), 1)
    assert progress[0] < 0.1
    assert len(list(Search.of(app).rows())) == len(ids) - len(gone)


def test_a_search_stops_at_its_limit_and_never_reads_many_large_payloads(monkeypatch):
    with Queuety("memory://", settings={"max_payload_bytes": CLAIM_BYTES}) as app:
        app.push_many([Echo(value="x")] * 100)
        select, read = app.driver.select, []

        def counting(query, bodies=True):
            rows = select(query, bodies=bodies)
            read.extend([len(rows)] * bodies)
            return rows

        monkeypatch.setattr(app.driver, "select", counting)
        assert len(list(Search.of(app, text="x").rows(10))) == 10
        assert read == [4, 4, 4]


@pytest.mark.parametrize("change", ["cancel_many", "delete_many"])
def test_a_bulk_change_spares_a_job_that_left_its_state_after_it_was_found(
    memory, change, monkeypatch
):
    taken, _ = memory.push_many([Echo()] * 2)
    transact = memory.transact

    def after_a_worker(*arguments, **options):
        monkeypatch.undo()
        if change == "cancel_many":
            memory.driver.claim("default", 1, 1, "worker", 600)
        else:
            memory.process_next()
        return transact(*arguments, **options)

    monkeypatch.setattr(memory, "transact", after_a_worker)
    assert getattr(memory, change)(state="pending") == 1
    assert re.match("It is running|It has ended as done", memory.why(taken))
