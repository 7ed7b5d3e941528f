from datetime import timedelta

import pytest

from queuety_core import Defer
from queuety_core.model.backoff import backoff_seconds


@pytest.mark.parametrize(("attempt", "usual"), [(1, 10), (2, 40), (3, 160), (4, 640), (5, 2560)])
def test_the_default_grows_fourfold_with_jitter(attempt, usual):
    waits = {backoff_seconds(None, attempt) for _ in range(20)}
    assert len(waits) > 1
    assert all(0.9 * usual <= wait <= 1.1 * usual for wait in waits)


@pytest.mark.parametrize("attempt", [6, 17, 50, 2000, 2**31 - 1])
def test_the_default_stops_at_an_hour(attempt):
    assert backoff_seconds(None, attempt) == 3600


@pytest.mark.parametrize(
    ("backoff", "waits"),
    [
        (0, [0, 0, 0]),
        (timedelta(minutes=1), [60, 60, 60]),
        ([1, timedelta(seconds=5)], [1, 5, 5]),
        (lambda attempt: attempt / 2, [0.5, 1, 1.5]),
    ],
)
def test_a_backoff_is_a_duration_a_list_or_a_function(backoff, waits):
    assert [backoff_seconds(backoff, attempt) for attempt in (1, 2, 3)] == waits


@pytest.mark.parametrize("answer", [ValueError(), SystemExit(), Defer(1), None, -1, 1e30, "5"])
def test_a_function_that_fails_gives_way_to_the_default(answer, caplog):
    def backoff(attempt):
        if isinstance(answer, BaseException):
            raise answer
        return answer

    assert 9 <= backoff_seconds(backoff, 1) <= 11
    assert "default backoff" in caplog.text
