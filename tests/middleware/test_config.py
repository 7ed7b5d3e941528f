import pytest
from click.testing import CliRunner

from queuety_core import ConfigError, Queuety, hookimpl
from queuety_core.cli.main import cli
from support.scripted import nothing, run

ENTRIES = {
    "rate_limited": {"max": 1, "window": 60},
    "throttles_exceptions": {"max_attempts": 3, "decay_minutes": 0.5},
    "timeout": {"seconds": 60},
    "unique_job": {},
    "without_overlapping": {"key": "k", "limit": 2},
}


def configured(*entries, plugins=(), **settings):
    return Queuety("memory://", settings={"middleware": entries, **settings}, plugins=plugins)


@pytest.mark.parametrize(
    "scope, limited",
    [
        ({}, True),
        ({"jobs": ["script*"]}, True),
        ({"queues": ["mail", "def*"]}, True),
        ({"queues": ["mail"]}, False),
        ({"jobs": ["script*"], "queues": ["mail"]}, False),
    ],
)
def test_an_entry_wraps_the_jobs_and_queues_that_it_names(scope, limited):
    with configured({"use": "rate_limited", "max": 1, "window": 60, **scope}) as app:
        assert run(app, nothing).state == "done"
        assert run(app, nothing).state == ("pending" if limited else "done")


@pytest.mark.parametrize(
    "entry, message",
    [
        ({"use": "rate_limit"}, 'middleware "rate_limit". Did you mean "rate_limited"?'),
        ({"use": "zzz"}, "throttles_exceptions, timeout, unique_job"),
        ({"use": "timeout", "second": 1}, 'no argument "second". Did you mean "seconds"?'),
        ({"use": "timeout", "seconds": 1, "job": "x"}, 'Did you mean "jobs"?'),
        ({"use": "unique_job", "zzz": 1}, "It takes: key, when_blocked."),
        ({"use": "rate_limited", "max": 1}, '"rate_limited" needs the argument "window".'),
        ({"use": "rate_limited", "max": 0, "window": 1}, "max must be a whole number from 1"),
        ({"use": "unique_job", "when_blocked": "skipp"}, 'Did you mean "skip"?'),
        ({"use": "unique_job", "jobs": ["scriptd"]}, 'matches no job. Did you mean "scripted"?'),
        ({"use": "raises"}, "ZeroDivisionError: division by zero"),
        ({"use": "gives_nothing"}, "None is not middleware"),
    ],
)
def test_a_wrong_entry_is_refused_with_its_place_and_the_fix(entry, message):
    class Faulty:
        @hookimpl
        def queuety_middleware(self):
            return {"raises": lambda: 1 / 0, "gives_nothing": nothing}

    app = configured({"use": "unique_job"}, entry, plugins=[Faulty()])
    with pytest.raises(ConfigError, match=r"\[\[middleware\]\] number 2: ") as caught:
        app.process_next()
    assert message in str(caught.value)


@pytest.mark.parametrize("disabled", ENTRIES)
def test_any_one_built_in_can_be_disabled_and_the_rest_work(disabled):
    rest = [{"use": name, **arguments} for name, arguments in ENTRIES.items() if name != disabled]
    with configured(*rest, disable_plugins=[disabled]) as app:
        assert run(app, lambda: len(app.limits())).result == len(
            {"rate_limited", "unique_job", "without_overlapping"} - {disabled}
        )
    with pytest.raises(ConfigError, match=f'The plugin "{disabled}" is disabled'):
        configured({"use": disabled}, disable_plugins=[disabled]).process_next()


def test_a_worker_applies_the_config_files_middleware_to_the_named_jobs_only(sqlite_project):
    project = sqlite_project
    project.define("@job\ndef send(): pass\n@job\ndef other(): pass")
    project.configure(
        """
        [[middleware]]
        use = "rate_limited"
        jobs = ["jobs.se*"]
        max = 2
        window = 600
        """
    )
    ids = [project.push(name) for name in ["send"] * 3 + ["other"] * 3]
    assert "Middleware: rate_limited" in project.burst().output
    assert [job for job in ids if project.app.get(job).state != "done"] == [ids[2]]


def test_a_wrong_entry_stops_a_workers_start_before_it_claims(sqlite_project):
    project = sqlite_project
    project.define("@job\ndef send(): pass")
    project.configure('[[middleware]]\nuse = "timeout"\nsecond = 5')
    job = project.push("send")
    done = project.run("work")
    assert done.returncode == 2
    assert 'queuety.toml: [[middleware]] number 1: "timeout" has no argument' in done.stderr
    assert project.app.get(job).started_at is None


def test_check_finds_a_wrong_entry_too(tmp_path, monkeypatch):
    monkeypatch.setattr("queuety_core.app.queuety._default", None)
    file = tmp_path / "queuety.toml"
    file.write_text('[[middleware]]\nuse = "timeuot"')
    done = CliRunner().invoke(cli, ["--config", str(file), "check"])
    assert done.exit_code == 2
    assert 'Did you mean "timeout"?' in done.output
