"""What the kernel leaves to plugins, and the public ways in that a worker needs."""

import pickle
from pathlib import Path

import pytest

from queuety_core import ConfigError, InvalidArgument, NewJob, Queuety, hookimpl


class Gate:
    @hookimpl
    def queuety_explain_wait(self, row):
        return "The gate is shut." if row.wait_key == "gate" else None

    @hookimpl
    def queuety_prepare(self, name, options):
        return NewJob("{}", name, queue=options["queue"] + "-remote") if name == "far" else None


def test_a_plugin_explains_its_own_waits_and_no_others():
    app = Queuety("memory://", plugins=[Gate()])
    jobs = [app.prepare("near").parked(key, "It is parked") for key in ("gate", "other")]
    ours, other = app.transact(lambda tx: tx.insert(jobs))
    assert app.why(ours).startswith("The gate is shut.")
    assert app.why(other).startswith("It is parked.")


def test_a_plugin_prepares_a_job_by_name_and_then_no_module_is_imported():
    Path("marking.py").write_text("open('imported', 'w').close()")
    app = Queuety("memory://", settings={"imports": ["marking"]}, plugins=[Gate()])
    assert app.get(app.push("far", queue="mail")).queue == "mail-remote"
    assert not Path("imported").exists()
    app.push("near")
    assert Path("imported").exists()


def test_a_pickled_app_has_the_settings_that_were_read_and_not_todays(monkeypatch):
    Path("queuety.toml").write_text('url = "sqlite:///first.db"')
    monkeypatch.setenv("QUEUETY_RETENTION", "60")
    with Queuety() as app:
        job, data = app.push("near"), pickle.dumps(app)
    Path("queuety.toml").write_text('url = "sqlite:///second.db"')
    monkeypatch.setenv("QUEUETY_RETENTION", "5")
    with pickle.loads(data) as copy:
        assert (copy.settings.retention, copy.get(job).name) == (60, "near")


def test_without_the_search_plugin_jobs_are_pushed_and_a_report_names_what_is_missing():
    app = Queuety("memory://", settings={"disable_plugins": ["search"]})
    assert app.get(app.push("near")).state == "pending"
    with pytest.raises(ConfigError, match=r'"Queuety.stats"\. The plugin "search" is disabled'):
        app.stats()


def test_a_push_with_the_option_of_a_disabled_plugin_names_that_plugin():
    app = Queuety("memory://", settings={"disable_plugins": ["expiry"]})
    with pytest.raises(InvalidArgument, match=r'"expires".*The plugin "expiry" is disabled'):
        app.push("near", expires=60)
