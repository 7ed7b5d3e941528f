"""A worker's life in a Django project."""

import contextlib

import pytest

from queuety_core import Queuety
from support.databases import sql
from support.postgres import PostgresServer
from support.waiting import until

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("max_age", [0, None])
def test_no_orm_job_fails_after_postgres_restarts(site_on, max_age):
    with contextlib.closing(PostgresServer()) as server, Queuety(server.url) as app:
        site = site_on(server.url)
        site.configure(f"DATABASES['default']['CONN_MAX_AGE'] = {max_age}")
        site.migrate()
        sql(server.url, "INSERT INTO shop_order VALUES (1, 'found')")
        site.work()

        def results():
            names = ["shop.jobs.read_note", "shop.jobs.read_note_async"] * 4
            jobs = [app.push(name, {"order": 1}) for name in names]
            return {app.wait(job, timeout=60).result for job in jobs}

        assert results() == {"found"}
        server.stop()
        server.start()
        assert results() == {"found"}
        # The async jobs' threads keep no connection. Each of the two job threads may keep one.
        djangos = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SELECT \"shop_order%'"
        until(lambda: sql(server.url, djangos)[0][0] <= (0 if max_age == 0 else 2))


def test_reload_runs_the_new_code_and_a_plugin_may_import_models(sqlite_site, sqlite_url):
    sqlite_site.configure("QUEUETY['load_plugins'] = ['shop.hooks']")
    sqlite_site.migrate()
    sqlite_site.work("--reload")
    file = sqlite_site.folder / "shop" / "jobs.py"
    with Queuety(sqlite_url) as app:

        def edition():
            return app.wait(app.push("shop.jobs.edition"), timeout=60).result

        assert edition() == "first"
        file.write_text(file.read_text().replace('"first"', '"second"'))
        until(lambda: edition() == "second")
    assert "Orders at the start: 0" in sqlite_site.output


@pytest.mark.parametrize(
    "attached",
    ["'root': to", "'loggers': {'queuety': to, 'shop': to}"],
    ids=["root", "named loggers"],
)
def test_logging_gets_each_line_once(sqlite_site, sqlite_url, attached):
    sqlite_site.configure(f"""
        to = {{"handlers": ["file", "console"], "level": "INFO"}}
        file = {{"class": "logging.FileHandler", "filename": ROOT / "project.log"}}
        handlers = {{"file": file, "console": {{"class": "logging.StreamHandler"}}}}
        LOGGING = {{"version": 1, "handlers": handlers, {attached}}}
    """)
    sqlite_site.migrate()
    with Queuety(sqlite_url) as app:
        app.push("shop.jobs.speak")
    console = sqlite_site.manage("queuety", "work", "--burst")
    for text in (console, (sqlite_site.folder / "project.log").read_text()):
        lines = ["Middleware:", "A job spoke", "A runner spoke", "shop.jobs.speak done"]
        assert [text.count(line) for line in lines] == [1, 1, 1, 1], text
