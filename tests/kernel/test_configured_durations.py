"""Wherever the configuration takes a duration, it may be written with a unit."""

from datetime import timedelta

import pytest

from queuety import ConfigError, Queuety, job

SQS = {"queue_url": "https://sqs.eu-west-1.amazonaws.com/1/orders"}


@job
def limited(): ...


def settings_of(**settings):
    return Queuety("memory://", settings=settings).settings


@pytest.mark.parametrize("value", ["1m 30s", "1.5m", "90", 90, timedelta(seconds=90)])
def test_the_kernels_settings_take_them(value):
    keys = ["lease", "shutdown_grace", "timeout", "neighbour_grace", "poll_interval"]
    settings = settings_of(retention=value, worker=dict.fromkeys(keys, value))
    assert {settings.retention, *(getattr(settings.worker, key) for key in keys)} == {90}


def test_variables_take_them(monkeypatch):
    monkeypatch.setenv("QUEUETY_RETENTION", "7d")
    monkeypatch.setenv("QUEUETY_WORKER__SHUTDOWN_GRACE", "0s")
    monkeypatch.setenv("QUEUETY_REDIS__LOCK_LEASE", "500ms")
    settings = settings_of()
    assert (settings.retention, settings.worker.shutdown_grace) == (604800, 0)
    assert settings.section("redis").lock_lease == 0.5


def test_the_plugins_sections_take_them():
    settings = settings_of(
        mysql={"listen_interval": "50ms"},
        schedule=[{"name": "a", "job": "a", "every": "2h", "jitter": "1m"}],
        sqs=[SQS | {"wait": "10s", "remember": "1d"}],
    )
    [schedule], [sqs] = settings.section("schedule"), settings.section("sqs")
    assert settings.section("mysql").listen_interval == 0.05
    assert (schedule.every, schedule.jitter, sqs.wait, sqs.remember) == (7200, 60, 10, 86400)


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"retention": "7 fortnights"}, "retention: it must be a duration such as"),
        ({"retention": "0d"}, "retention: .* greater than 0"),
        ({"worker": {"lease": "1ms"}}, "lease: .* 0.5"),
        ({"worker": {"threads": "4s"}}, "threads: .* integer"),
        ({"sqs": [SQS | {"wait": "1500ms"}]}, "wait: .* multiple of 1"),
    ],
)
def test_a_wrong_one_is_refused_by_its_key(settings, problem):
    with pytest.raises(ConfigError, match=problem):
        settings_of(**settings)


def entry(use, **arguments):
    return {"settings": {"middleware": [{"use": use, **arguments}]}}


@pytest.mark.parametrize("queuety_options", [entry("rate_limited", max=1, window="2m", key="5m")])
def test_a_middlewares_duration_is_read_and_its_key_stays_text(queuety):
    limited.dispatch(), limited.dispatch()
    queuety.advance(119)
    assert queuety.app.stats().done == 1
    assert "5m" in queuety.app.limits()[0].key
    queuety.advance(1)
    assert queuety.app.stats().done == 2


@pytest.mark.parametrize(
    ("use", "name"),
    [
        ("timeout", "seconds"),
        ("without_overlapping", "release_after"),
        ("throttles_exceptions", "decay_minutes"),
    ],
)
def test_each_middleware_takes_them_but_no_number_as_text(use, name):
    assert Queuety("memory://", **entry(use, **{name: "30s"})).process_next() is None
    for wrong in ("soon", "10"):
        with pytest.raises(ConfigError, match=f"number 1: {name} must be"):
            Queuety("memory://", **entry(use, **{name: wrong})).process_next()
