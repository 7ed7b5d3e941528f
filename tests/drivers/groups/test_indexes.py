"""The index that is built once groups are in use."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from queuety_core import Queuety
from queuety_postgres import statements
from support.databases import engine_for, layout, sql
from support.waiting import until

VALID = (
    "SELECT relname FROM pg_index JOIN pg_class ON oid = indexrelid "
    "WHERE relname LIKE 'queuety%grouped' AND indisvalid ORDER BY 1"
)


def claim(app, limit=1):
    return [each.id for each in app.driver.claim("default", limit, 1, "worker", 60)]


def has_ungrouped_index(url):
    return "queuety_ungrouped" in layout(url)["queuety_jobs"][1]


@pytest.fixture
def large_tables(monkeypatch):
    monkeypatch.setattr(statements, "_LARGE_BYTES", -1)


def test_the_first_claim_among_groups_builds_their_index(sql_url):
    with Queuety(sql_url) as app:
        app.push("job", group="a")
        assert not has_ungrouped_index(sql_url)
        claim(app)
    assert has_ungrouped_index(sql_url)


def test_with_migrate_off_the_index_is_left_to_the_command(sql_url, caplog):
    with Queuety(sql_url, settings={"migrate": False}) as app:
        app.driver.migrate()
        jobs = [app.push("job", group=group) for group in ("a", "a", None)]
        assert claim(app, 3) == [jobs[0], jobs[2], jobs[1]]
        assert 'Run "queuety migrate"' in caplog.text
        assert not has_ungrouped_index(sql_url)
        app.driver.migrate()
    assert has_ungrouped_index(sql_url)


def test_large_tables_are_indexed_once_by_simultaneous_migrations(postgres_url, large_tables):
    apps = [Queuety(postgres_url) for _ in range(3)]
    apps[0].push("job", group="a")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda app: (app.driver.migrate(), app.close()), apps))
    assert sql(postgres_url, VALID) == [("queuety_grouped",), ("queuety_ungrouped",)]


def test_a_build_holds_up_nobody_and_one_cut_short_is_made_again(postgres_url, large_tables):
    building = "FROM pg_stat_activity WHERE query LIKE 'CREATE INDEX CONCURRENTLY queuety_ungr%'"
    building += " AND wait_event_type = 'Lock' AND datname = current_database()"
    with Queuety(postgres_url) as app:
        first = app.push("job", group="a")
        with engine_for(postgres_url).begin() as connection:
            app.push("job", connection=connection)  # A concurrent build waits for this writer.
            assert claim(app) == [first]
            until(lambda: sql(postgres_url, f"SELECT 1 {building}"))
            assert [app.push("job", group="b")] == claim(app)
            sql(postgres_url, f"SELECT pg_terminate_backend(pid, 20000) {building}")
        assert sql(postgres_url, VALID) == [("queuety_grouped",)]
        until(lambda: app.driver.migrate() and len(sql(postgres_url, VALID)) == 2)
