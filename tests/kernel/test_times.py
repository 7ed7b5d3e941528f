from datetime import UTC, datetime

import pytest

from queuety_core import InvalidArgument, parse_moment, parse_seconds, parse_time

NOON = datetime(2030, 1, 31, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [(" 90 ", 90), (".5", 0.5), ("1.5H", 5400), ("10 min", 600), ("1h 30m", 5400), ("5ms", 0.005)],
)
def test_a_duration_is_read_alike_where_a_time_would_do_too(text, seconds):
    assert parse_seconds(text, "it") == parse_time(text, "it") == seconds


@pytest.mark.parametrize(
    "text", ["2030-01-31 12:00", "2030-01-31 12:00:00 UTC", "2030-01-31T14:00+02:00"]
)
def test_a_time_is_in_utc_unless_it_has_a_zone(text):
    assert parse_moment(text, "it") == parse_time(text, "it") == NOON


@pytest.mark.parametrize("parse", [parse_seconds, parse_moment, parse_time])
@pytest.mark.parametrize("text", ["20240131", "20300131", "", "-5", "5 mx", "1h 30", "nan", "soon"])
def test_what_is_unclear_is_refused_by_its_name(parse, text):
    with pytest.raises(InvalidArgument, match=r"^since "):
        parse(text, "since")


@pytest.mark.parametrize("text", ["2030", "31536000"])
def test_a_year_or_a_unix_time_is_seconds_only_where_no_time_can_be_meant(text):
    assert parse_seconds(text, "it") == parse_time(f"{text}s", "it") == int(text)
    with pytest.raises(InvalidArgument, match="could be seconds or a date"):
        parse_time(text, "it")
