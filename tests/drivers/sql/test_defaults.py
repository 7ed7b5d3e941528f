"""What a new database lets others see, and when its commits are confirmed."""

import contextlib
import os
import uuid

import psycopg
import pytest
import sqlalchemy as sa

from queuety_core import NewJob, Queuety
from support.databases import pgbouncer, run_script, sql


def test_new_sqlite_files_are_closed_to_others_and_a_chosen_mode_is_kept(tmp_path):
    def open_to_others():
        with Queuety(f"sqlite:///{tmp_path}/jobs.db") as app:
            app.push("job")
            with contextlib.closing(app.driver.listen()):
                modes = [path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")]
        assert len(modes) == 5  # The file, its log and index, a folder and a pipe.
        return sorted(modes)

    umask = os.umask(0)
    try:
        assert open_to_others() == [0] * 5
        (tmp_path / "jobs.db").chmod(0o660)
        assert open_to_others() == [0o060] * 4 + [0o070]
    finally:
        os.umask(umask)


@pytest.fixture
def roles(postgres_url):
    """Roles belong to the whole server, and other tests may be making the same ones."""
    ours, theirs = (f"{name}_{uuid.uuid4().hex}" for name in ("shop", "guest"))
    for name in ("anon", "authenticator", ours, theirs):
        with contextlib.suppress(sa.exc.DBAPIError):
            sql(postgres_url, f"CREATE ROLE {name}")
    sql(postgres_url, f"GRANT {theirs} TO authenticator")
    return ours, ["anon", theirs]


@pytest.mark.parametrize("is_printed", [False, True])
@pytest.mark.parametrize("through_public", [False, True])
def test_new_tables_are_closed_to_an_apis_visitors_alone(
    postgres_url, roles, through_public, is_printed
):
    ours, visitors = roles
    grantees = "PUBLIC" if through_public else ", ".join([ours, *visitors])
    for kind in ("TABLES", "SEQUENCES"):
        sql(postgres_url, f"ALTER DEFAULT PRIVILEGES GRANT ALL ON {kind} TO {grantees}")
    with Queuety(postgres_url) as app:
        if is_printed:
            run_script(postgres_url, ";".join(app.driver.schema_sql(0)))
        app.push("job")
        assert [risk for risk in app.driver.risks() if "visitors" in risk] == []
    for role in visitors:
        with psycopg.connect(postgres_url, autocommit=True, options=f"-c role={role}") as visitor:
            with contextlib.suppress(psycopg.errors.InsufficientPrivilege):
                assert visitor.execute("SELECT * FROM queuety_jobs").fetchall() == []
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                visitor.execute("INSERT INTO queuety_cells (cell_key) VALUES ('key')")
    with Queuety(f"{postgres_url}?options=-c%20role%3D{ours}") as app:
        app.push("job")
        assert len(app.driver.claim("default", 9, 1, "worker", 60)) == 2


def test_a_grant_that_was_made_later_is_named(postgres_url, roles):
    with Queuety(postgres_url) as app:
        app.push("job")
        sql(postgres_url, "GRANT SELECT ON queuety_jobs TO anon")
        assert 'REVOKE ALL ON queuety_jobs FROM "anon"' in app.driver.risks()[-1]


@pytest.mark.parametrize("route", [contextlib.nullcontext, pgbouncer])
@pytest.mark.parametrize(("accept_loss", "expected"), [(False, "on"), (True, "off")])
def test_a_commit_waits_for_the_disk_whatever_the_default(
    postgres_url, route, accept_loss, expected
):
    database = sa.make_url(postgres_url).database
    sql(postgres_url, f"ALTER DATABASE {database} SET synchronous_commit = off")
    settings = {"postgres": {"accept_loss": accept_loss}}
    with route(postgres_url) as url, Queuety(url, settings=settings) as app:
        app.driver.migrate()
        run_script(
            postgres_url,
            """
            CREATE TABLE commits (setting text);
            CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                INSERT INTO commits VALUES (current_setting('synchronous_commit')); RETURN NULL;
            END $$;
            CREATE CONSTRAINT TRIGGER note AFTER INSERT OR UPDATE ON queuety_jobs
                INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note();
            """,
        )
        app.push("job")
        app.driver.insert([NewJob("{}", "job")] * 2)
        app.driver.claim("default", 1, 1, "worker", 60)
    assert sql(postgres_url, "SELECT setting FROM commits") == [(expected,)] * 4
