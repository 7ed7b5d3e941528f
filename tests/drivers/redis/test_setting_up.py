"""URLs, logins, TLS, prefixes, and what `check` says of a server's settings."""

import contextlib
import json
import re
import shutil
import sqlite3
import subprocess

import pytest

from queuety_core import (
    ConfigError,
    DatabaseUnavailable,
    InvalidArgument,
    Query,
    Queuety,
    SchemaError,
)
from queuety_redis.server import _script
from support import redis_server
from support.postgres import free_port, missing
from support.project import Project
from support.waiting import until

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("redis://:sec/ret@127.0.0.1", "not valid"),
        ("redis://user:12/secret@127.0.0.1", "not valid"),
        ("redis://user:12#secret@127.0.0.1", "not valid"),
        ("redis://user:12?secret@127.0.0.1", "not valid"),
        ("redis://user:12?secret=1@127.0.0.1", "not valid"),
        ("redis://:secret@127.0.0.1/jobs", "not valid"),
        ("redis+other://:secret@127.0.0.1", "not valid"),
        ("unix://:secret@run/redis.sock", "not valid"),
        ("redis+sentinel://user:12/secret@127.0.0.1/jobs", "not valid"),
        ("redis+sentinel://:secret@127.0.0.1/0", "which primary"),
        ("rediss://:secret@127.0.0.1?ssl_ca_cert=ca.pem", "ssl_ca_cert"),
        ("redis://:secret@127.0.0.1?ssl_ca_certs=ca.pem", "write rediss://"),
        ("redis://:secret@127.0.0.1?SSL=true", "write rediss://"),
        ("redis://:secret@127.0.0.1?socket_timeout=-1", "above 0"),
        ("redis://:secret@127.0.0.1?socket_timeout=abc", "above 0"),
        ("rediss://:secret@127.0.0.1?ssl_cert_reqs=maybe", "ssl_cert_reqs"),
    ],
)
def test_a_bad_url_is_refused_without_its_password(url, message):
    with pytest.raises(ConfigError, match=message) as caught:
        _ = Queuety(url).driver
    assert "sec" not in str(caught.value).replace("seconds", "")


def test_a_user_needs_only_the_documented_rights_and_no_error_shows_a_password():
    rules = "on", ">p@ss/word", "~queuety:*", "&queuety:*", "+@all", "-@dangerous"
    with redis_server.running() as server:
        server.client.execute_command("ACL", "SETUSER", "shop", *rules)
        with Queuety(f"redis://shop:p%40ss%2Fword@127.0.0.1:{server.port}/3") as app:
            assert app.driver.location == f"redis://127.0.0.1:{server.port}/3"
            listener = app.driver.listen()
            job = app.push("shop.Job", unique="key")
            assert listener.wait(20)
            listener.close()
            app.cancel(job)
            app.delete(job)
            (risk,) = app.driver.risks()
            assert "does not show its appendfsync or appendonly or maxmemory-policy" in risk
        with Queuety(f"redis://shop:mistaken@127.0.0.1:{server.port}") as app:
            with pytest.raises(DatabaseUnavailable, match="invalid username-password") as caught:
                app.push("shop.Job")
            assert "mistaken" not in str(caught.value)


def test_tls_checks_the_servers_certificate_and_name(tmp_path):
    if not shutil.which("openssl"):
        missing("No openssl: apt install openssl.")
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = "req -x509 -nodes -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    files = "--tls-key-file", key, "--tls-cert-file", certificate
    with redis_server.running("--tls-port", port, "--tls-auth-clients", "no", *files):
        with Queuety(f"rediss://127.0.0.1:{port}?ssl_ca_certs={certificate}") as app:
            listener = app.driver.listen()
            assert not listener.wait(0.05)
            assert app.get(app.push("shop.Job")).state == "pending"
            assert listener.wait(20)
            listener.close()
        for url in (f"127.0.0.1:{port}", f"localhost:{port}?ssl_ca_certs={certificate}"):
            with (
                Queuety(f"rediss://{url}") as app,
                pytest.raises(DatabaseUnavailable, match="certificate verify failed"),
            ):
                app.push("shop.Job")


def test_prefixes_and_databases_keep_queues_apart(server):
    other_database = server.url.removesuffix("0") + "1"
    with (
        Queuety(server.url) as app,
        Queuety(server.url, settings={"redis": {"prefix": "other"}}) as prefixed,
        Queuety(other_database) as numbered,
    ):
        listener = app.driver.listen()
        assert [each.push("shop.Job") for each in (prefixed, numbered)] == [1, 1]
        assert not listener.wait(0.05)
        listener.close()
        assert app.driver.select(Query()) == []


def test_connection_is_refused_and_nothing_is_stored(server):
    with Queuety(server.url) as app:
        with pytest.raises(InvalidArgument, match="Push after you commit"):
            app.push("shop.Job", connection=sqlite3.connect(":memory:"))
        assert app.jobs() == []


def test_the_keys_are_made_only_with_permission_and_a_newer_layout_is_refused(server):
    with Queuety(server.url, settings={"migrate": False}) as app:
        with pytest.raises(SchemaError, match="queuety migrate"):
            app.push("shop.Job")
        assert server.client.dbsize() == 0
        app.driver.migrate()
        app.push("shop.Job")
        server.client.hset("queuety:state", "version", 3)
        with pytest.raises(SchemaError, match="newer Queuety"):
            app.push("shop.Job")


@pytest.mark.parametrize(
    ("settings", "risk"),
    [
        ({}, None),
        ({"maxmemory": "1gb", "maxmemory-policy": "volatile-lru"}, None),
        ({"appendfsync": "everysec"}, "appendfsync everysec"),
        ({"no-appendfsync-on-rewrite": "yes"}, "no-appendfsync-on-rewrite"),
    ],
)
def test_each_setting_that_could_lose_a_job_is_named(settings, risk):
    with redis_server.running(*redis_server.DURABLE) as server, Queuety(server.url) as app:
        for name, value in settings.items():
            server.client.config_set(name, value)
        assert [risk in found for found in app.driver.risks()] == [True] * bool(risk)


def test_check_warns_of_a_server_that_could_lose_a_job(tmp_path):
    with redis_server.running(*redis_server.DURABLE) as primary, redis_server.running() as replica:
        project = Project(tmp_path, primary.url)
        assert json.loads(project.run("check", "--json").stdout)["warnings"] == []
        replica.client.replicaof("127.0.0.1", primary.port)
        until(lambda: primary.client.info()["connected_slaves"])
        done = project.run("check")
        assert done.returncode == 0
        assert f"Warning: {primary.url} has replicas" in done.stdout


def test_a_worker_warns_once_of_a_server_that_could_lose_a_job(server, tmp_path):
    with contextlib.closing(Project(tmp_path, server.url)) as project:
        assert project.burst("--processes", "2").output.count("has appendfsync no") == 1


def test_check_fails_plainly_while_the_server_is_down(tmp_path):
    with redis_server.running() as server:
        server.stop()
        done = Project(tmp_path, server.url.replace("//", "//:secret@")).run("check")
    assert done.returncode != 0
    assert server.url in done.stdout + done.stderr
    assert not re.search("Traceback|secret", done.stdout + done.stderr)


def test_the_script_is_too_small_for_the_server_to_keep_a_request_buffer_with_it():
    assert len(_script("write")[0].encode()) < 32 * 1024
