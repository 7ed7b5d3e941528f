"""A URL connects, or the error gives the fix. Nothing shows the password."""

import re
import sys
import traceback
from urllib.parse import quote

import psycopg
import pytest
from click.testing import CliRunner
from psycopg.sql import SQL

from queuety_core import ConfigError, DatabaseError, Queuety, QueuetyError
from queuety_core.cli.main import cli
from support.databases import sql
from support.waiting import until

PASSWORDS = [f"left{middle}right" for middle in ["% &='\"\\é", "/?#@:", "?a=b", "@a/b@"]]


def shows_password(text):
    return re.search("left|right", text)


def refusal(url):
    """Return all that a program would print about a URL that does not work."""
    with pytest.raises(QueuetyError) as caught, Queuety(url) as app:
        app.stats()
    return "".join(traceback.format_exception(caught.value, limit=0))


@pytest.fixture(scope="module")
def address(own_server):
    """Where the role `guarded` must give its password."""
    sql(own_server.url, "CREATE ROLE guarded LOGIN")
    sql(own_server.url, "CREATE DATABASE guarded OWNER guarded")
    rules = own_server.folder / "data" / "pg_hba.conf"
    rules.write_text(f"host all guarded 127.0.0.1/32 scram-sha-256\n{rules.read_text()}")
    sql(own_server.url, "SELECT pg_reload_conf()")
    address = f"127.0.0.1:{own_server.port}/guarded"

    def asks_for_a_password():
        try:
            psycopg.connect(f"postgresql://guarded@{address}").close()
        except psycopg.OperationalError:
            return True
        return False

    until(asks_for_a_password)
    return address


def set_password(server, password):
    with psycopg.connect(server.url) as connection:
        connection.execute(SQL("ALTER ROLE guarded PASSWORD {}").format(password))


@pytest.mark.parametrize("password", PASSWORDS)
def test_an_odd_password_connects_and_is_never_shown(own_server, address, password):
    encoded = quote(password, safe="")
    urls = [
        f"postgresql://guarded:{encoded}@{address}",
        f"postgresql://guarded:{password}@{address}",
        f"postgresql://guarded:{password}@{address}?sslmode=disable",
        f"postgresql://guarded@{address}?password={encoded}",
    ]
    set_password(own_server, password)
    for url in urls:
        with Queuety(url) as app:
            assert app.stats().pending == 0
            assert not shows_password(f"{app.driver.location} {app!r} {app.settings!r}")
    set_password(own_server, "changed")
    for url in urls:
        text = refusal(url)
        assert "password authentication failed" in text
        assert not shows_password(text)


@pytest.mark.parametrize(
    "scheme", ["postgres", "postgresql+psycopg2", "postgresql+asyncpg", "PostgreSQL"]
)
def test_every_usual_spelling_of_the_scheme_connects(own_server, scheme):
    with Queuety(f"{scheme}://{own_server.url.partition('://')[2]}") as app:
        assert app.driver.location == own_server.url
        assert app.stats().pending == 0


def test_a_socket_folder_and_other_options_go_in_the_query(own_server):
    options = f"host={own_server.folder}&port={own_server.port}&application_name=a@b"
    with Queuety(f"postgresql://queuety@/postgres?{options}") as app:
        app.stats()
        names = sql(own_server.url, "SELECT application_name, client_addr FROM pg_stat_activity")
        assert ("a@b", None) in names


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("postgresql://queuety:left-right@127.0.0.1:port/postgres", "not valid"),
        ("postgresql://queuety:left-right", "not valid"),
        ("postgresql:/queuety:left-right@{address}", "no scheme"),
        ("host=127.0.0.1 password=left-right", "no scheme"),
        ("postgrse://queuety:left-right@{address}", 'Did you mean "postgres'),
        ("postgresql://queuety:left-right@{address}_absent", "does not exist"),
        ("postgresql://queuety:left-right@{address}?sslmod=disable", "sslmod"),
        ("postgresql://queuety:left-right@{address}?connect_timeout=soon", "connect_timeout"),
        ("postgresql://queuety:left-right@/postgres?host=/absent&port=x", "port"),
        ("sqlite://queuety:left-right@host/jobs.db", "sqlite:///relative"),
    ],
)
def test_a_wrong_url_gives_the_cause_without_the_password(own_server, url, advice):
    url = url.format(address=f"127.0.0.1:{own_server.port}/postgres")
    result = CliRunner().invoke(cli, ["--url", url, "check"], catch_exceptions=False)
    assert result.exit_code in (1, 2)
    for text in (refusal(url), result.output):
        assert advice in text
        assert not shows_password(text)


def test_a_database_that_cannot_hold_all_text_is_refused(own_server):
    sql(own_server.url, "CREATE DATABASE narrow ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    url = f"postgresql://queuety@127.0.0.1:{own_server.port}/narrow"
    assert "its encoding is LATIN1" in refusal(url)


def test_without_psycopg_the_error_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    text = refusal(f"postgresql://queuety:left-right@/jobs?host={tmp_path}")
    assert 'pip install "psycopg[binary]"' in text
    assert not shows_password(text)


def test_a_sqlite_path_is_relative_to_the_config_file(tmp_path):
    (tmp_path / "queuety.toml").write_text('url = "sqlite:///my jobs é.db"')
    with Queuety(config=tmp_path / "queuety.toml") as app:
        job = app.push("job")
    with Queuety(f"sqlite+pysqlite:///{tmp_path}/my jobs é.db") as app:
        assert app.get(job).name == "job"


@pytest.mark.parametrize(
    ("url", "kind", "advice"),
    [
        ("sqlite://jobs.db", ConfigError, "sqlite:///relative"),
        ("sqlite://", ConfigError, "sqlite:///relative"),
        ("sqlite:///:memory:", ConfigError, "memory://"),
        ("sqlite:///jobs.db?mode=ro", ConfigError, 'no option "mode"'),
        ("sqlite:///jobs.db?timeout=soon", ConfigError, "number of seconds"),
        ("sqlite:///jobs.db?timeout=-1", ConfigError, "number of seconds"),
        ("sqlite:///absent/jobs.db", DatabaseError, "folder does not exist"),
        ("sqlite:///notes.txt", DatabaseError, "not a SQLite database"),
        ("sqlite:///.", DatabaseError, "unable to open|folder"),
    ],
)
def test_a_wrong_sqlite_url_gives_the_cause_and_harms_no_file(
    url, kind, advice, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (notes := tmp_path / "notes.txt").write_text("Some notes.\n" * 100)
    with pytest.raises(kind, match=advice):
        Queuety(url).push("job")
    assert list(tmp_path.iterdir()) == [notes]
    assert notes.read_text() == "Some notes.\n" * 100


@pytest.mark.parametrize(
    "form",
    [
        "postgresql+asyncpg://queuety@127.0.0.1:{port}/postgres?ssl=prefer&timeout=9",
        "postgresql+asyncpg://queuety@127.0.0.1:{port}/postgres?ssl=false&statement_cache_size=0",
        "postgresql://queuety@127.0.0.1:{port}/post%67res?pgbouncer=true&search_path=public",
        "postgresql://queuety@{encoded}%2Fabsent:{port},127.0.0.1:{port}/postgres",
        "postgresql://queuety@{encoded}:{port}/postgres?target_session_attrs=read-write",
        "postgresql://queuety@/postgres?host={folder}/absent,{folder}&port={port}",
        "postgresql://queuety@/postgres?host={folder}/absent:{port}&host=127.0.0.1:{port}",
        "postgresql://queuety@:{port}/postgres?host={folder}",
        "postgresql://?host=127.0.0.1&port={port}&user=queuety&dbname=postgres",
        "postgresql+pg8000://queuety@/postgres?unix_sock={folder}/.s.PGSQL.{port}",
    ],
)
def test_the_urls_of_libpq_asyncpg_and_sqlalchemy_connect(own_server, form):
    folder = str(own_server.folder)
    url = form.format(port=own_server.port, folder=folder, encoded=quote(folder, safe=""))
    with Queuety(url.replace("queuety@", "queuety:left-right@")) as app:
        assert app.stats().pending == 0
        assert not shows_password(app.driver.location)


@pytest.mark.parametrize("value", ["require", "true"])
def test_asyncpgs_ssl_option_is_obeyed(own_server, value):
    assert "SSL was required" in refusal(f"{own_server.url}?ssl={value}")


def test_a_sqlite_url_may_have_the_options_of_an_applications_engine(tmp_path):
    for url in (
        f"sqlite+aiosqlite:///{tmp_path}/jobs.db?check_same_thread=false",
        f"sqlite:///file:{tmp_path}/jobs.db?mode=rwc&uri=true",
    ):
        assert Queuety(url).driver.location == f"sqlite:///{tmp_path}/jobs.db"
