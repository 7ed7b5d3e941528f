"""How connections are opened, and what a refusal by the server counts as."""

import contextlib
import sys
import types
import uuid
from dataclasses import dataclass, field
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa

from queuety_copy.copier import Copier
from queuety_core import (
    ConfigError,
    DatabaseError,
    DatabaseUnavailable,
    InvalidArgument,
    Queuety,
    SettingsSource,
    hookimpl,
)
from queuety_dbapi import DbapiConnection
from queuety_postgres.identity import Identity
from queuety_postgres.urls import read_url
from support.databases import sql
from support.postgres import scratch_database


@dataclass(frozen=True)
class Source(SettingsSource):
    opener: object = field(default=None, kw_only=True)

    def connect(self):
        return self.opener()


def app_with_source(url, opener, /, **settings):
    class Framework:
        @hookimpl
        def queuety_settings_source(self):
            return Source("Mine", {"url": url}, Path.cwd(), opener=opener)

    return Queuety(plugins=[Framework()], settings=settings)


@pytest.fixture
def url(own_server):
    with scratch_database(own_server.url) as url:
        yield url


@pytest.fixture
def role(url):
    sql(url, f"CREATE ROLE {(name := f'r{uuid.uuid4().hex}')} LOGIN")
    sql(url, f"GRANT ALL ON SCHEMA public TO {name}")
    return name


@pytest.fixture
def vault(monkeypatch):
    monkeypatch.setitem(sys.modules, "vault", module := types.ModuleType("vault"))
    return module


def test_each_new_connection_gets_a_fresh_password(url, vault):
    vault.token = iter(["one", "two"]).__next__
    stale = url.replace("queuety@", "queuety:stale@")
    with Queuety(stale, settings={"password_provider": "vault:token"}) as app:
        for password in ("one", "two"):
            with app.driver.reading() as cursor:
                assert cursor.connection.info.password == password
            app.driver.engine.dispose()
        with pytest.raises(DatabaseUnavailable, match='"vault:token" raised StopIteration'):
            app.stats()


@pytest.mark.parametrize(
    ("provider", "words"),
    [("hunter2", "module:function"), ("os:absent", "imported"), ("os:getpid", "a str, not int")],
)
def test_a_bad_password_provider_is_refused_by_its_fault(provider, words):
    with pytest.raises(ConfigError, match=words) as caught:
        Queuety("memory://", settings={"password_provider": provider}).settings.fresh_password()
    assert "hunter2" not in str(caught.value)


def test_a_source_makes_all_connections_to_its_own_url_and_no_others(url, role):
    opened = []

    def opener():
        options = {"row_factory": psycopg.rows.dict_row, "client_encoding": "latin1"}
        opened.append(connection := psycopg.connect(url, **options))
        connection.execute(f"SET ROLE {role}")
        return connection

    unusable = url.replace("queuety@", "absent@")
    with app_with_source(unusable, opener) as app:
        assert app.get(app.push("job", {"text": "😀"})).payload == {"text": "😀"}
        before, listener = len(opened), app.driver.listen()
        assert listener.wait(0) and len(opened) == before + 1
        listener.close()
    owner = "SELECT tableowner FROM pg_tables WHERE tablename = 'queuety_jobs'"
    assert sql(url, owner) == [(role,)]
    with app_with_source(unusable, lambda: 1 / 0, url=url) as app:
        assert app.stats().pending == 1


def test_a_slow_statement_under_an_assumed_role_is_not_taken_for_a_stall(url, role):
    with Queuety(f"{url}?options=-crole%3D{role}", settings={"worker": {"lease": 1}}) as app:
        assert app.driver.execute(sa.text("SELECT 1 FROM pg_sleep(0.6)"), {}) == [(1,)]


def test_a_source_that_cannot_connect_is_an_outage(url):
    with pytest.raises(DatabaseUnavailable, match="division by zero"):
        app_with_source(url, lambda: 1 / 0).stats()


def test_a_revoked_grant_is_an_outage(url, role):
    with Queuety(url.replace("queuety@", f"{role}@")) as app:
        app.push("job")
        sql(url, f"REVOKE ALL ON queuety_jobs FROM {role}")
        with pytest.raises(DatabaseUnavailable, match="permission denied"):
            app.push("job")
        sql(url, f"GRANT ALL ON queuety_jobs TO {role}")
        assert app.stats().pending == 1


def test_a_read_only_sqlite_database_is_an_outage(sqlite_url):
    with Queuety(sqlite_url) as app:
        app.push("job")
        with app.driver.writing() as cursor:
            cursor.execute("PRAGMA query_only = on")
        with pytest.raises(DatabaseUnavailable, match="readonly"):
            app.push("job")


@pytest.mark.parametrize("through_sqlalchemy", [False, True])
def test_a_connection_in_pipeline_mode_is_refused_and_stays_usable(url, through_sqlalchemy):
    engine = sa.create_engine(url.replace("://", "+psycopg://"), poolclass=sa.NullPool)
    with Queuety(url) as app, engine.connect() as wrapped:
        native = wrapped.connection.driver_connection
        connection = wrapped if through_sqlalchemy else native
        with native.pipeline(), pytest.raises(InvalidArgument, match="pipeline mode"):
            app.push("job", connection=connection)
        assert app.push("job", connection=connection) == 1


def test_a_push_that_a_trigger_drops_is_not_repeated_for_ever(url):
    with Queuety(url) as app:
        app.stats()
        sql(url, "CREATE FUNCTION f() RETURNS trigger AS 'BEGIN RETURN NULL; END' LANGUAGE plpgsql")
        sql(url, "CREATE TRIGGER t BEFORE INSERT ON queuety_jobs FOR EACH ROW EXECUTE FUNCTION f()")
        with pytest.raises(DatabaseError, match="gave no id"):
            app.push("job")


@pytest.mark.parametrize(
    ("difference", "is_trusted"),
    [
        ({}, True),
        ({"host": "localhost"}, True),
        ({"user": "another_project"}, False),
        ({"options": "endpoint=another"}, False),
        ({"host": "127.1"}, False),
    ],
)
def test_only_the_same_route_through_a_pooler_is_trusted_unasked(url, difference, is_trusted):
    identity = Identity(read_url(url).options | difference, lambda: "another server")
    with psycopg.connect(url) as connection:
        assert identity.matches(DbapiConnection.of(connection)) == is_trusted


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ("supa=base-pooler.x&workaround=supabase-pooler.vercel", {}),
        ("schema=public&connection_limit=1&pool_timeout=0&uselibpqcompat=true", {}),
        ("sslmode=no-verify", {"sslmode": "require"}),
        ("sslmode=require&sslaccept=strict", {"sslmode": "verify-full"}),
        ("sslmode=verify-ca&sslaccept=accept_invalid_certs", {"sslmode": "verify-ca"}),
        ("currentSchema=shop", {"options": "-c search_path=shop"}),
    ],
)
def test_the_options_of_hosts_and_other_clients_are_taken(query, options):
    assert read_url(f"postgresql:///?{query}").options == options


def test_the_target_of_a_copy_does_not_get_the_sources_password(url, sqlite_url, vault):
    asked = []
    vault.token = lambda: asked.append(1) or "secret"
    with Queuety(sqlite_url, settings={"password_provider": "vault:token"}) as app:
        app.push("job")
        with contextlib.closing(Copier(app, url)) as copier:
            copier.check(restart=False)
    assert asked == []
