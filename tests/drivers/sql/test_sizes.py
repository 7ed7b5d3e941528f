"""What is sized by a count is also sized in bytes."""

import asyncio
import contextlib
import os
import sqlite3

import pytest
from sqlalchemy.ext.asyncio import create_async_engine

from queuety_core import CLAIM_BYTES, Cell, NewJob, Query, Queuety, job
from queuety_sql import batches
from queuety_sqlite import checkpoints
from support.databases import engine_for, sql


@job
def echo(text: str):
    pass


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def driver(request):
    url = (
        "memory://"
        if request.param == "memory"
        else request.getfixturevalue(f"{request.param}_url")
    )
    with contextlib.closing(Queuety(url).driver) as driver:
        yield driver


def test_a_claim_stops_at_the_job_that_reaches_its_bytes(driver):
    small, quarter = NewJob("{}", "job"), "é" * (CLAIM_BYTES // 8)
    half = NewJob(quarter, "job", meta=quarter)
    oversized = NewJob("x" * (CLAIM_BYTES + 1), "job", priority=1)
    jobs = driver.insert([small, half, half, small, small, small, oversized])
    claims = [driver.claim("default", limit, 1, "worker", 60) for limit in (9, 9, 2, 9)]
    taken = [[claim.id for claim in batch] for batch in claims]
    assert taken == [jobs[6:], jobs[:3], jobs[3:5], jobs[5:6]]


def test_a_batch_that_takes_several_statements_is_stored_whole(sql_url, monkeypatch):
    monkeypatch.setattr(batches, "STATEMENT_BYTES", 500)
    texts = [f'"{number:0100}"' for number in range(30)]
    with Queuety(sql_url) as app:
        driver, sizes = app.driver, []
        driver.migrate()
        send = driver.send

        def measuring(cursor, text, params=None):
            sizes.append(sum(len(str(value)) for value in (params or {}).values()))
            return send(cursor, text, params)

        monkeypatch.setattr(driver, "send", measuring)
        jobs = driver.insert([NewJob("{}", "job", meta=text) for text in texts])
        driver.claim("default", 30, 1, "worker", 60)
        rows = [(job, 1, text) for job, text in zip(jobs, texts, strict=True)]
        assert sorted(driver.amend(["result"], rows, {})) == jobs
        driver.update(["note"], [(row.id, row.meta) for row in driver.select(Query())])
        driver.write_cells([Cell(str(job), text) for job, _, text in rows])
        stored = driver.select(Query(order="id"))
        assert [(row.meta, row.result, row.note) for row in stored] == [(t, t, t) for t in texts]
        assert sorted(cell.value for cell in driver.scan_cells("", limit=99)) == texts
        assert max(sizes) < 1000


LONG_TEXTS = ['"é\\n😀%s:a"' * 200, None, "", "7", f'"{"x" * 5000}"']


def assert_long_texts_arrive(driver, connection=None):
    """Each column is long on average, and has short and missing values too."""
    pairs = list(zip(LONG_TEXTS, reversed(LONG_TEXTS), strict=True))
    jobs = [
        NewJob(a or "1", "job", meta=b, payload_marks=a, group=f"{len(a or '')}") for a, b in pairs
    ]
    with driver.transaction(connection=connection) as store:
        ids = store.insert(jobs) + store.insert(
            [j._replace(unique_key=j.payload[:2] + j.group) for j in jobs[::4]]
        )
        store.update(
            ["result", "error"], [(job, *pair) for job, pair in zip(ids, pairs, strict=False)]
        )
        store.write_cells([Cell(f"cell {n}", text) for n, text in enumerate(LONG_TEXTS)])
        rows, cells = store.select(Query(order="id")), store.scan_cells("cell", limit=9)
    assert [(r.id, r.payload, r.meta, r.payload_marks, r.group) for r in rows] == [
        (job, j.payload, j.meta, j.payload_marks, j.group)
        for job, j in zip(ids, jobs + jobs[::4], strict=True)
    ]
    assert [(row.result, row.error) for row in rows[: len(pairs)]] == pairs
    assert [cell.value for cell in cells] == [text for text in LONG_TEXTS if text is not None]


def test_long_texts_arrive_as_they_were(driver):
    assert_long_texts_arrive(driver)


@pytest.mark.parametrize("library", ["psycopg", "psycopg2", "pg8000"])
def test_long_texts_arrive_through_a_callers_connection(postgres_url, library):
    engine = engine_for(postgres_url.replace("postgresql:", f"postgresql+{library}:"))
    with Queuety(postgres_url) as app, engine.connect() as connection:
        wrap = app.plugins.hook.queuety_connection
        assert_long_texts_arrive(app.driver, wrap(connection=connection))
        if library != "pg8000":
            connection.rollback()
            bare = connection.connection.driver_connection
            assert_long_texts_arrive(app.driver, wrap(connection=bare))


async def push_through_asyncpg(app, url, texts):
    engine = create_async_engine(url.replace("postgresql:", "postgresql+asyncpg:"))
    async with engine.begin() as connection:
        jobs = [echo.job(text) for text in texts]
        ids = await app.aio.push_many(jobs, connection=connection)
    await engine.dispose()
    return ids


def test_long_payloads_arrive_through_asyncpg(postgres_url):
    texts = ["é" * 500, "😀" * 900]
    with Queuety(postgres_url) as app:
        ids = asyncio.run(push_through_asyncpg(app, postgres_url, texts))
        assert [app.get(job).payload["text"] for job in ids] == texts


def test_long_texts_arrive_in_a_sqlite_file_that_is_in_utf_16(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "theirs.db")) as theirs:
        theirs.executescript("PRAGMA encoding = 'UTF-16be'; CREATE TABLE orders (id)")
    with Queuety(f"sqlite:///{tmp_path}/theirs.db") as app:
        assert_long_texts_arrive(app.driver)


def test_unique_jobs_in_bulk_get_new_ids_or_their_holders(driver):
    def keyed(keys):
        return [NewJob(f'"{key}"', "job", unique_key=key if key != "-" else None) for key in keys]

    b, d = driver.insert(keyed("bd"))
    ids = driver.insert(keyed("ab-cd-a"))
    assert (ids[1], ids[4], ids[6]) == (b, d, ids[0])
    assert d < ids[0] < ids[2] < ids[3] < ids[5]
    payloads = {row.id: row.payload for row in driver.select(Query())}
    assert [payloads[job] for job in ids] == [f'"{key}"' for key in "ab-cd-a"]
    assert driver.insert(keyed("cc")) == [ids[3]] * 2


def test_sqlites_log_is_checkpointed_and_stays_small(sqlite_url):
    with Queuety(sqlite_url) as app:
        for _ in range(30):
            app.driver.insert([NewJob("x" * 500_000, "job")])
        assert os.path.getsize(f"{sqlite_url.removeprefix('sqlite:///')}-wal") < 6_000_000
        assert app.stats().pending == 30
    assert sql(sqlite_url, "PRAGMA integrity_check") == [("ok",)]


def test_the_sqlite_versions_with_the_wal_reset_bug_are_known():
    affected = [(3, 40, 1), (3, 44, 5), (3, 45, 0), (3, 50, 6), (3, 51, 2)]
    mended = [(3, 44, 6), (3, 50, 7), (3, 51, 3), (3, 53, 0)]
    assert [v for v in affected + mended if checkpoints.has_wal_reset_bug(v)] == affected
