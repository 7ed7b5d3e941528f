"""URLs, privileges, sizes, and what `check` says of a server's settings."""

import contextlib
import random

import pytest
import sqlalchemy as sa

from queuety_core import (
    MUTABLE,
    ConfigError,
    DatabaseError,
    DatabaseUnavailable,
    NewJob,
    Query,
    Queuety,
    SchemaError,
)
from support.project import Project


@contextlib.contextmanager
def setting(server, name, value):
    [(before,)] = server.sql(f"SELECT @@GLOBAL.{name}")
    server.sql(f"SET GLOBAL {name} = {value}")
    try:
        yield
    finally:
        server.sql(f"SET GLOBAL {name} = {before}")


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        ("hunter2@127.0.0.1", "must name a database"),
        ("hunter2@x@127.0.0.1/db", "%40"),
        ("hunter2@127.0.0.1/db?unix_soket=x", 'Did you mean "unix_socket"'),
        ("hunter2@127.0.0.1/db?connect_timeout=soon", "must be seconds"),
        ("hunter2@127.0.0.1/db?ssl-mode=yes", "must be one of"),
    ],
)
def test_a_bad_url_is_refused_by_its_fault(rest, words):
    with pytest.raises(ConfigError, match=words) as caught:
        _ = Queuety(f"mysql://shop:{rest}").driver
    assert "hunter2" not in str(caught.value)


def test_a_user_needs_only_to_read_and_write_tables_made_from_the_printed_sql(server, url):
    name = sa.make_url(url).database
    server.sql("CREATE USER shop@localhost IDENTIFIED BY 'p@ss/wörd'")
    server.sql(f"GRANT SELECT, INSERT, UPDATE, DELETE ON {name}.* TO shop@localhost")
    as_shop = url.replace("://root", "+pymysql://shop:p%40ss%2Fw%C3%B6rd") + "?charset=utf8mb4"
    with Queuety(as_shop, settings={"migrate": False}) as app:
        with pytest.raises(SchemaError, match="queuety migrate"):
            app.stats()
        for statement in app.driver.schema_sql(0):
            server.sql(statement, name)
        first, second = app.push("a"), app.push("b", group="g")
        app.driver.claim("default", 2, 1, "worker", 60)
        assert len(app.driver.amend(["note"], [(first, 1, "x"), (second, 1, "y")], {})) == 2
        app.delete(app.push("c"))
        assert (app.stats().pending, app.stats().processing) == (0, 2)
        assert "rd@" not in app.driver.location
    with pytest.raises(DatabaseUnavailable, match="Access denied") as caught:
        Queuety(url.replace("root", "shop:hunter2")).stats()
    assert "hunter2" not in str(caught.value)


def test_tls_is_never_less_than_the_url_asks(server, url):
    with pytest.raises(DatabaseUnavailable, match=r"SSL|certificate"):
        Queuety(f"{url}?ssl_mode=verify_identity").stats()
    with pytest.raises(ConfigError, match="ssl_ca"):
        Queuety(f"{url}?ssl_ca={server.folder}/absent.pem").stats()
    if server.kind == "mysql":  # It makes its own certificates.
        with Queuety(f"{url}?ssl_ca={server.folder}/data/ca.pem&ssl_mode=verify_ca") as app:
            assert app.stats().pending == 0


def test_a_batch_may_exceed_a_packet_but_one_job_may_not(server, url):
    with setting(server, "max_allowed_packet", 2**22), Queuety(url) as app:
        assert len(app.driver.insert([NewJob(f'"{"x" * 2**19}"', "large")] * 10)) == 10
        with pytest.raises(DatabaseError, match="max_allowed_packet") as caught:
            app.driver.insert([NewJob(f'"{"x" * 2**22}"', "huge")])
        assert not isinstance(caught.value, DatabaseUnavailable), "A worker would keep trying."


def test_any_text_arrives_as_it_was_whatever_the_servers_sql_mode(server, url):
    texts = ["".join(map(chr, range(256))), "\\", "\\'", "''", "%s %%", "😀\\", "\\0\\n"]
    server.sql("SET GLOBAL sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'")
    try:
        with Queuety(url) as app:
            app.driver.insert([NewJob(text, "job") for text in texts])
            assert [row.payload for row in app.driver.select(Query(order="id"))] == texts
    finally:
        server.sql("SET GLOBAL sql_mode = DEFAULT")


def test_ids_are_right_where_a_cluster_spaces_them_out(server, url):
    with setting(server, "auto_increment_increment", 3), Queuety(url) as app:
        ids = app.driver.insert([NewJob(str(n), "job") for n in range(5)])
        assert [row.id for row in app.driver.select(Query(order="id"))] == ids


def test_a_batch_of_changes_keeps_every_digit_flag_and_null(url):
    chance = random.Random(0)
    with Queuety(url) as app:
        app.driver.insert([NewJob("{}", "job")] * 200)
        with app.driver.transaction() as store:
            rows = [
                row._replace(
                    available_at=chance.uniform(0, 2e9),
                    progress=chance.choice([None, 1e-7, chance.random()]),
                    token=chance.choice([None, chance.getrandbits(62)]),
                    begun=chance.random() < 0.5,
                    note=chance.choice([None, "null", "", "1.0", "'\\\"😀 "]),
                )
                for row in store.select(Query(order="id"), lock="wait")
            ]
            store.update(MUTABLE, [[getattr(r, n) for n in ("id", *MUTABLE)] for r in rows])
        assert app.driver.select(Query(order="id")) == rows


@pytest.mark.slow
def test_check_warns_of_settings_that_could_lose_a_job(server, url, tmp_path):
    with contextlib.closing(Project(tmp_path, url)) as project:
        project.app.stats()
        output = project.run("check").stdout
        assert "innodb_flush_log_at_trx_commit is 2" in output
        assert ("sync_binlog is 0" in output) == (server.kind == "mysql")  # MariaDB has no log.
        with (
            setting(server, "innodb_flush_log_at_trx_commit", 1),
            setting(server, "sync_binlog", 1),
        ):
            assert project.app.driver.risks() == []
            with Queuety(url, settings={"max_payload_bytes": 2**26}) as app:
                [risk] = app.driver.risks()
            assert "max_allowed_packet" in risk


def test_a_server_that_loses_commits_in_a_crash_is_refused_unless_that_is_accepted(server, url):
    with setting(server, "innodb_flush_log_at_trx_commit", 0):
        with Queuety(url) as app, pytest.raises(DatabaseError, match=r"commit = 1.*accept_loss"):
            app.push("job")
        with Queuety(url, settings={"mysql": {"accept_loss": True}}) as app:
            assert app.push("job") == 1
