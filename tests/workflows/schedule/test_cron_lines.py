"""Cron lines as people write them."""

import re
from zoneinfo import ZoneInfo

import pytest

from queuety_core import ConfigError, InvalidArgument, Queuety
from queuety_schedule.cron_line import check_cron
from queuety_schedule.timetable import Cron


def ticks_of(line, seed="", count=30):
    cron, ticks = Cron(check_cron(line, seed), ZoneInfo("UTC"), seed), [1_893_456_000]
    for _ in range(count):
        ticks.append(cron.next_tick(ticks[-1]))
    return ticks[1:]


def app_with(line):
    entry = {"name": "sync", "job": "any.job", "cron": line}
    return Queuety("memory://", settings={"schedule": [entry]})


@pytest.mark.parametrize(
    ("line", "plain"),
    [
        ("0 9 * * SAT-SUN", "0 9 * * 0,6"),
        ("0 9 * * mon-sun", "0 9 * * *"),
        ("0 9 * * 5-0", "0 9 * * 0,5,6"),
        ("0 9 * * TUE,Fri-Sun/2", "0 9 * * 0,2,5"),
        ("0 9 * * SUN-SUN", "0 9 * * 0"),
        ("0 9 * * SUN-TUE", "0 9 * * 0,1,2"),
        ("0 9 * * 0-7", "0 9 * * *"),
        ("0 9 * january-Sept Tues,thursday", "0 9 * 1-9 2,4"),
        ("0 9 * * MONDAY#2,FRI#1", "0 9 * * 1#2,5#1"),
        (" 05\t09  01 001 * ", "5 9 1 1 *"),
        ("30 0 9 * * SAT-SUN", "30 0 9 * * 0,6"),
        ("@annually", "0 0 1 1 *"),
        ("@midnight", "0 0 * * *"),
        ("@every_minute", "* * * * *"),
        ("7~7 9 * * *", "7 9 * * *"),
    ],
)
def test_a_spelling_of_cron_ticks_as_its_plain_form_does(line, plain):
    assert ticks_of(line) == ticks_of(plain)


def test_a_tilde_chooses_one_value_for_each_schedule_and_keeps_to_it():
    chosen = [{tick % 3600 / 60 for tick in ticks_of("10~19 * * * *", str(n))} for n in range(60)]
    assert {len(minutes) for minutes in chosen} == {1}
    assert set().union(*chosen) == set(range(10, 20))
    first, second, *_ = ticks_of("~/15 * * * *", "sync")
    assert second - first == 900


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 22-2 * * *", "22-2 runs backwards, so split it"),
        ("0 9 * * FRI-MON", "runs backwards"),
        ("0 9 * * SAT-", "bad day-of-week"),
        ("0 9 * * MONKEY", "bad day-of-week"),
        ("0~99 * * * *", "bad minute"),
        ("~/0 * * * *", "bad minute"),
        ("@reboot", "queuety_worker_started"),
        ("1," * 1000 + "1 * * * *", "at most 1,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_line_that_has_no_meaning_is_refused_with_the_cause(line, message):
    with pytest.raises(InvalidArgument, match=message):
        check_cron(line)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("*/90 * * * *", "every 90 minutes, since a step starts again each hour."),
        ("*/45 * * * *", 'write "0,45 * * * *".'),
        ("5/25 * * * *", '"5,30,55 * * * *"'),
        ("0-59/120 * * * *", "every 120 minutes"),
        ("10-20/30 * * * *", '"10 * * * *"'),
        ("*/90 * * * * *", "every 90 seconds"),
        ("0 */36 * * *", "every 36 hours"),
        ("0 0 */14 * *", '"0 0 1,15,29 * *"'),
        ("0 0 1 */5 *", '"0 0 1 1,6,11 *"'),
        ("0 0 * * MON/14", "every 14 days"),
        ("0 0 * * */14", "every 14 days"),
    ],
)
def test_a_step_that_ticks_other_than_it_reads_is_refused(line, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        app_with(line)


@pytest.mark.parametrize(
    "line", ["*/15 */6 * */3 *", "*/60 */24 */1 * *", "5/20 9-17/4 L * MON-FRI/2", "@daily"]
)
def test_an_even_step_is_taken(line):
    assert app_with(line).settings.section("schedule")[0].cron == line
