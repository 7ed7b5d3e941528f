"""The hooks through which a framework gives settings, job modules and its transaction."""

import contextlib
import sqlite3

import pytest

from queuety_core import AmbientTransaction, ConfigError, Queuety, SettingsSource, hookimpl
from queuety_dbapi import DbapiConnection


class Framework:
    def __init__(self, source=None, ambient=None):
        self.source, self.ambient = source, ambient

    @hookimpl
    def queuety_settings_source(self):
        return self.source

    @hookimpl
    def queuety_ambient_transaction(self):
        return lambda: self.ambient

    @hookimpl
    def queuety_connection(self, connection):
        return DbapiConnection.of(connection["inner"]) if isinstance(connection, dict) else None


def test_a_source_replaces_a_found_file_but_not_a_named_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "queuety.toml").write_text("retention = 1")
    plugins = [Framework(SettingsSource("Mine", {"retention": 2}, tmp_path / "root"))]
    settings = Queuety(plugins=plugins).settings
    assert (settings.retention, settings.folder, settings.file) == (2, tmp_path / "root", None)
    assert Queuety(config="queuety.toml", plugins=plugins).settings.retention == 1
    assert Queuety("memory://", plugins=plugins).settings.source is None


def test_an_error_names_the_source(tmp_path):
    with pytest.raises(ConfigError, match=r'^Mine: there is no setting "retension"'):
        Queuety(plugins=[Framework(SettingsSource("Mine", {"retension": 2}, tmp_path))])


def test_a_redirect_beats_a_variable_but_not_the_programs_own_url(tmp_path, monkeypatch):
    class Redirecting(SettingsSource):
        def redirect(self):
            return "memory://"

    monkeypatch.setenv("QUEUETY_URL", "sqlite:///real.db")
    plugins = [Framework(Redirecting("Mine", {}, tmp_path))]
    assert not Queuety(plugins=plugins).driver.shared
    assert Queuety(settings={"url": "sqlite:///own.db"}, plugins=plugins).driver.shared


def test_a_plugin_can_name_more_job_modules():
    class Discovery:
        @hookimpl
        def queuety_before_imports(self):
            return ["no_such_jobs"]

    with pytest.raises(ConfigError, match='"no_such_jobs" could not be imported'):
        Queuety("memory://", plugins=[Discovery()]).import_jobs()


def test_pushes_and_transactions_join_an_adapted_ambient_connection(sqlite_url):
    framework = Framework()
    own = sqlite3.connect(sqlite_url.removeprefix("sqlite:///"))
    with Queuety(sqlite_url, plugins=[framework]) as app, contextlib.closing(own):
        app.stats()
        framework.ambient = AmbientTransaction({"inner": own}, None)
        app.push("mail")
        app.transact(lambda tx: tx.push("mail"))
        assert own.execute("SELECT count(*) FROM queuety_jobs").fetchall() == [(2,)]
        own.rollback()
        assert app.jobs() == []


def test_a_push_waits_for_a_commit_on_another_database():
    waiting = []
    app = Queuety(
        "memory://", plugins=[Framework(ambient=AmbientTransaction(None, waiting.append))]
    )
    assert app.push("pushed") == 0
    assert app.transact_or_defer(lambda tx: tx.push("deferred")) is None
    app.transact(lambda tx: tx.push("at once"))
    for callback in waiting:
        callback()
    assert [job.name for job in reversed(app.jobs())] == ["at once", "pushed", "deferred"]
