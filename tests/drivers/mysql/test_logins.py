"""TLS, option files, passwords that change, and what a refusal by the server counts as."""

import subprocess
import sys
import types
import uuid
from pathlib import Path

import pymysql
import pytest
import sqlalchemy as sa

from queuety_core import ConfigError, DatabaseUnavailable, Queuety, SettingsSource, hookimpl
from queuety_mysql import option_files, tls
from queuety_mysql.urls import read_url
from support import mysql_server


@pytest.fixture
def user(server, url):
    server.sql(f"CREATE USER {(name := f'u{uuid.uuid4().hex[:20]}')}@localhost")
    server.sql(f"GRANT ALL ON {sa.make_url(url).database}.* TO {name}@localhost")
    return name


@pytest.mark.parametrize(
    ("query", "text", "mode"),
    [
        ("reconnect=true&parseTime=true&connection_limit=5", "", "preferred"),
        ("sslaccept=strict", "", "verify_identity"),
        ('ssl={"rejectUnauthorized":true}', "", "verify_identity"),
        ("ssl=true", "", "required"),
        ("ssl=true&ssl_ca=ca.pem", "", "verify_identity"),
        ("ssl=true&ssl_check_hostname=true", "", "verify_identity"),
        ("tls_version=TLSv1.3", "", "required"),
        ("ssl_crl=revoked.pem", "", "verify_ca"),
        ("tls=true", "", "verify_identity"),
        ("sslMode=VERIFY_CA", "", "verify_ca"),
        ("useSSL=true&verifyServerCertificate=true", "", "verify_ca"),
        ("", "[client]\nssl-mode = 'VERIFY_CA' # Why not.", "verify_ca"),
        ("", "[client]\n  loose_ssl_verify_server_cert", "verify_identity"),
        ("", "[client-server]\nssl", "required"),
        ("", "[client]\nssl\nskip-ssl", "disabled"),
        ("", "[client]\nssl-capath=trusted", "verify_identity"),
        ("", "[mysqld]\nssl-ca=ca.pem", "preferred"),
        ("", "[client]\n!includedir {folder}/more", "required"),
        ("read_default_group=shop", "[client]\nssl\n[shop]\nuser=shop", "required"),
        ("ssl=true", "[client]\nssl-mode=VERIFY_IDENTITY", "verify_identity"),
        ("ssl_mode=disabled", "[client]\nssl-mode=REQUIRED", "disabled"),
    ],
)
def test_tls_is_what_the_url_and_the_option_file_ask(tmp_path, query, text, mode):
    (tmp_path / "more").mkdir()
    (tmp_path / "more/tls.cnf").write_text("[client]\nssl-mode=REQUIRED")
    (tmp_path / "my.cnf").write_text(text.format(folder=tmp_path))
    options = read_url(f"mysql:///db?read_default_file={tmp_path}/my.cnf&{query}").options
    assert tls.mode(options, option_files.tls_options(options)) == mode


@pytest.mark.parametrize("query", ["ssl_ca=", "sslMode=&charset=utf8"])
def test_a_tls_option_from_an_unset_variable_is_refused(query):
    with pytest.raises(ConfigError, match="is empty"):
        read_url(f"mysql:///db?{query}")


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        ("[client]\nssl-mode=VERIFY_IDENTITY", DatabaseUnavailable, "SSL|certificate"),
        ("[client]\nssl-fp=00", ConfigError, "ssl_fp, which Queuety cannot apply"),
        ("password=hunter2", ConfigError, r"start with a \[group\]"),
        (None, ConfigError, "cannot be read"),
    ],
)
def test_an_option_file_that_cannot_be_followed_is_not_ignored(url, tmp_path, text, kind, words):
    if text:
        (tmp_path / "my.cnf").write_text(text)
    with pytest.raises(kind, match=words) as caught:
        Queuety(f"{url}?read_default_file={tmp_path}/my.cnf").stats()
    assert "hunter2" not in str(caught.value)


@pytest.mark.slow
def test_the_certificate_is_checked_against_the_authority_in_the_option_file(tmp_path):
    for name in ("server", "stranger"):
        command = "openssl req -x509 -newkey rsa:2048 -nodes -addext subjectAltName=IP:127.0.0.1"
        command += f" -subj /CN={name} -keyout {name}.key -out {name}.pem"
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    files = f"--ssl-cert={tmp_path}/server.pem", f"--ssl-key={tmp_path}/server.key"
    with mysql_server.running("mariadb", *files) as server:
        url, file = f"{server.url}?read_default_file={tmp_path}/my.cnf", tmp_path / "my.cnf"
        with Queuety(url) as app:
            file.write_text(f"[client]\nssl-verify-server-cert\nssl-ca={tmp_path}/stranger.pem")
            with pytest.raises(DatabaseUnavailable, match="certificate verify failed"):
                app.stats()
            file.write_text(file.read_text().replace("stranger", "server"))
            assert app.stats().pending == 0


def test_each_new_connection_gets_a_fresh_password(server, url, user, monkeypatch):
    monkeypatch.setitem(sys.modules, "vault", vault := types.ModuleType("vault"))
    stale = url.replace("root", f"{user}:stale")
    with Queuety(stale, settings={"password_provider": "vault:token"}) as app:
        for number, password in enumerate(["one", "twö"], 1):
            server.sql(f"ALTER USER {user}@localhost IDENTIFIED BY '{password}'")
            vault.token = password.__str__
            assert app.push("job") == number
            app.driver.engine.dispose()


def test_a_source_makes_the_connections_to_its_own_url(server, url):
    class Source(SettingsSource):
        def connect(self):
            options = {"charset": "latin1", "cursorclass": pymysql.cursors.DictCursor}
            return server.connect(sa.make_url(url).database, **options)

    class Framework:
        @hookimpl
        def queuety_settings_source(self):
            return Source("Mine", {"url": url.replace("root", "absent")}, Path.cwd())

    with Queuety(plugins=[Framework()]) as app, Queuety(url) as other:
        assert other.get(app.push("job", {"text": "😀"})).payload == {"text": "😀"}
        assert len(app.driver.claim("default", 1, 1, "worker", 60)) == 1


@pytest.mark.parametrize(
    ("refusal", "remedy"),
    [
        ("ALTER USER {user} ACCOUNT LOCK", "ALTER USER {user} ACCOUNT UNLOCK"),
        ("ALTER USER {user} PASSWORD EXPIRE", "ALTER USER {user} IDENTIFIED BY ''"),
        ("REVOKE INSERT ON {name}.* FROM {user}", "GRANT INSERT ON {name}.* TO {user}"),
        ("SET GLOBAL read_only = ON", "SET GLOBAL read_only = OFF"),
    ],
)
def test_a_refusal_that_can_pass_is_an_outage(server, url, user, refusal, remedy):
    names = {"user": f"{user}@localhost", "name": sa.make_url(url).database}
    with Queuety(url.replace("root", user)) as app:
        app.push("job")
        server.sql(refusal.format(**names))
        app.driver.engine.dispose()
        try:
            with pytest.raises(DatabaseUnavailable):
                app.push("job")
        finally:
            server.sql(remedy.format(**names))
        assert app.push("job") == 2
