"""Rate limits whose jobs have costs, and that a job can correct or close."""

import json
import random
import time
from collections import Counter
from datetime import timedelta
from decimal import Decimal
from email.utils import formatdate
from fractions import Fraction

import pytest

from queuety_core import InvalidArgument, current
from queuety_rate_limited import RateLimited, RetryAfter, adjust_cost
from queuety_throttles_exceptions import ThrottlesExceptions
from support.scripted import drain, nothing, push, raising, run

STEP = 60 / 200
"""How much later than exactly a cost may lapse."""


def tokens(cost, **options):
    return RateLimited(100, 60, key="tokens", cost=cost, **options)


def states(app):
    return [job.state for job in reversed(app.jobs())]


def test_costs_and_plain_starts_share_a_window(app):
    layers = [tokens(60), tokens(lambda: 38.2), tokens(None), tokens(None, when_blocked="skip")]

    assert [run(app, nothing, layer).state for layer in layers] == ["done"] * 3 + ["skipped"]
    assert [(limit.used, limit.holders) for limit in app.limits()] == [(100, ())]


def test_a_cost_above_the_maximum_fails_the_job_at_once(memory):
    job = run(memory, nothing, tokens(101), max_attempts=5)

    assert (job.state, job.attempts) == ("failed", 1)
    assert "Its cost of 101 can never fit" in job.error


def test_a_cost_above_the_maximum_opens_no_circuit(memory):
    circuit = ThrottlesExceptions(1, 10)
    assert run(memory, nothing, circuit, tokens(101)).state == "failed"
    assert run(memory, nothing, circuit, tokens(1)).state == "done"


@pytest.mark.parametrize("cost", [-1, "3", True, float("nan")])
def test_a_cost_that_is_no_amount_is_refused(cost):
    with pytest.raises(InvalidArgument, match="A cost must be"):
        tokens(cost)


def test_cheap_jobs_cannot_starve_a_costly_one(memory, clock):
    run(memory, nothing, tokens(30))
    clock.now += 30
    costly = run(memory, nothing, tokens(90))
    run(memory, nothing, tokens(1))
    run(memory, nothing, tokens(1, when_blocked="skip"))
    assert states(memory) == ["done", "pending", "pending", "skipped"]
    assert memory.why(costly.id).startswith('It is waiting for the rate limit "tokens"')

    clock.now += 30 + STEP
    assert drain(memory) == 2


def test_a_corrected_cost_frees_room_at_once_or_uses_more(app):
    def overestimated():
        waiting = push(app, lambda: adjust_cost(85), tokens(50))
        assert app.process_next().state == "pending"
        adjust_cost(10)
        return waiting

    waiting = run(app, overestimated, RateLimited(9, 60), tokens(80)).result

    assert (app.process_next().id, app.get(waiting).state) == (waiting, "done")
    assert [limit.used for limit in app.limits() if "tokens" in limit.key] == [95]


@pytest.mark.parametrize(
    ("layers", "key", "error"),
    [
        ([RateLimited(9, 60)], None, "needs a RateLimited with a cost"),
        ([tokens(1), RateLimited(9, 60, "out", cost=1)], None, "costs under out and tokens"),
        ([tokens(1)], "token", 'Did you mean "tokens"?'),
    ],
)
def test_a_correction_that_names_no_one_limit_is_refused(memory, layers, key, error):
    assert error in run(memory, lambda: adjust_cost(5, key), *layers).error


def test_retry_after_closes_the_named_limit_for_all_and_uses_no_attempt(memory, clock):
    api, other, calls = RateLimited(99, 60, "api"), RateLimited(99, 60, "other"), []

    def call():
        calls.append(current().id)
        if len(calls) == 1:
            raise RetryAfter(30, key="api")

    first, second = run(memory, call, api, other), run(memory, call, api)
    assert run(memory, nothing, other).state == "done"
    assert (first.state, first.attempts, second.state) == ("pending", 0, "pending")
    assert "which is closed until" in memory.why(second.id)
    clock.now += 29
    assert drain(memory) == 0

    clock.now += 1
    drain(memory)
    assert states(memory) == ["done"] * 3


def test_retry_after_without_a_limit_only_defers(memory, clock):
    job = run(memory, raising(RetryAfter(30)))

    assert (job.state, job.attempts, job.available_at.timestamp()) == ("pending", 0, clock.now + 30)


@pytest.mark.parametrize(
    ("given", "seconds"),
    [("120", 120), (" 1.5", 1.5), (-1, 0), ("Wed, 21 Oct 2015 07:28:00 GMT", 0)],
)
def test_retry_after_takes_a_header_and_a_time_that_has_passed(given, seconds):
    assert RetryAfter(given).seconds == seconds


def test_retry_after_counts_from_now_to_a_date_in_a_header():
    header = formatdate(time.time() + 3600, usegmt=True)
    assert RetryAfter(header).seconds == pytest.approx(3600, abs=60)


@pytest.mark.parametrize("given", [1.8e9, "1800000000", timedelta(days=32), "soon", "nan", None])
def test_a_mistaken_pause_closes_no_limit(memory, given):
    def call():
        raise RetryAfter(given)

    api = RateLimited(99, 60, "api")
    assert "InvalidArgument" in run(memory, call, api).error
    assert run(memory, nothing, api).state == "done"


@pytest.mark.parametrize("actual", [Decimal("2.5"), Fraction(5, 2)])
def test_a_cost_may_be_any_kind_of_number(memory, actual):
    assert run(memory, lambda: adjust_cost(actual), tokens(80)).state == "done"
    assert [limit.used for limit in memory.limits()] == [3]


def test_a_limit_with_costs_has_one_cell(memory):
    run(memory, nothing, tokens(5))

    (cell,) = memory.driver.scan_cells("queuety:", limit=9)
    assert [cost for _, cost in json.loads(cell.value)["costs"]["spent"]] == [5]


def claims_until_done(memory, clock):
    claims = Counter()
    while memory.stats().pending:
        claims.update(job.id for job in iter(memory.process_next, None))
        clock.now += max(memory.driver.next_due(), 0)
    return claims


@pytest.mark.parametrize("seed", range(3))
def test_a_job_with_costs_under_several_limits_is_claimed_twice(memory, clock, seed):
    chance = random.Random(seed)
    for _ in range(60):
        limits = [RateLimited(100, w, cost=chance.randint(5, 70)) for w in (10, 13, 17)]
        push(memory, nothing, *limits, group=chance.choice("ab"))
    assert max(claims_until_done(memory, clock).values()) == 2


def test_a_job_gathers_its_costs_at_two_limits_that_cheap_jobs_keep_busy(memory, clock):
    def limit(key, cost):
        return RateLimited(10, 10, key, cost=cost)

    for key in "ab":
        for _ in range(150):
            run(memory, nothing, limit(key, 2))
        clock.now += 5
    drain(memory)
    both, claims = run(memory, nothing, limit("a", 9), limit("b", 9)), 1
    for _ in range(60):
        clock.now += 2.6
        claims += sum(job.id == both.id for job in iter(memory.process_next, None))
    assert (memory.get(both.id).state, claims) == ("done", 2)


@pytest.mark.parametrize("seed", range(3))
def test_a_backlog_under_three_limits_uses_the_quota_and_never_exceeds_it(memory, clock, seed):
    chance, starts, claims = random.Random(seed), [], 0
    capacities = (20, 1000, 700)
    for _ in range(150):
        costs = (1, chance.choice([5, 20, 300]), chance.choice([0, 10, 100]))
        layers = [
            RateLimited(capacities[n], 60, str(n), cost=costs[n] if n else None) for n in range(3)
        ]
        push(memory, lambda costs=costs: starts.append((clock.now, costs)), *layers)
    began = clock.now
    while len(starts) < 150:
        claims += drain(memory)
        clock.now += max(memory.driver.next_due(), 0)

    for n, capacity in enumerate(capacities):
        sums = [sum(c[n] for t, c in starts if at - 60 < t <= at) for at, _ in starts]
        assert max(sums) <= capacity
    windows = max(sum(c[n] for _, c in starts) / most for n, most in enumerate(capacities))
    assert (starts[-1][0] - began) / 60 < windows * 1.2
    assert claims < 150 * 3
    clock.now += 61
    drain(memory)
    assert memory.driver.scan_cells("", limit=1) == []
