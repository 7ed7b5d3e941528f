import pytest

from queuety_dashboard.chart import chart_of
from queuety_dashboard.formats import duration, indented
from queuety_search import percent, span


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        *[(None, "—"), (-1, "<1ms"), (0.25, "250ms"), (0.9999, "1.0s"), (9.99, "10s")],
        *[(59.7, "1m"), (90, "1m 30s"), (3605, "1h"), (86_460, "1d"), (90_000, "1d 1h")],
        *[(599, "9m 59s"), (7199, "2h"), (86_399, "1d"), (172_795, "2d")],
    ],
)
def test_a_duration_has_at_most_two_units(seconds, words):
    assert duration(seconds) == words


def test_an_exact_span_drops_nothing():
    assert [span(n, exact=True) for n in (86_461, 630, 0.25)] == ["1d 1m 1s", "10m 30s", "0.25s"]


def test_a_share_is_rounded_but_never_to_none_or_all():
    assert [percent(n / 100) for n in range(101)] == [f"{n}%" for n in range(101)]
    assert [percent(0.001), percent(0.996), percent(0.9996, 1)] == ["<1%", ">99%", ">99.9%"]


def test_a_huge_value_is_cut_and_says_so():
    shown = indented([[[[0] * 100_000]]])
    assert len(shown) < 201_000
    assert shown.endswith("cut after 200,000 characters. The API has all.")


@pytest.mark.parametrize(("tallest", "top"), [(0, 4), (10, 10), (11, 20), (401, 600)])
def test_the_charts_axis_ends_on_a_round_number_above_its_bars(tallest, top):
    chart = chart_of({("done", 159): tallest, ("done", 99): 9999}, first=100)
    assert (chart.top, chart.bars[-1].done) == (top, tallest)


@pytest.mark.parametrize(("age", "minutes"), [(0, 12), (11, 12), (12, 20), (39, 40), (59, 60)])
def test_the_chart_reaches_back_as_far_as_its_oldest_bar(age, minutes):
    chart = chart_of({("failed", 159 - age): 3}, first=100)
    assert (len(chart.bars), chart.bars[-1 - age].failed) == (minutes, 3)
