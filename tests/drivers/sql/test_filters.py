"""A filter that cannot mean what it says matches nothing, and so deletes nothing."""

import pytest

from queuety_core import InvalidArgument, Queuety


@pytest.mark.parametrize(
    ("filters", "advice"),
    [
        ({"ids": 1}, "ids must be a list"),
        ({"error": ValueError}, "error must be a string"),
        ({"error_class": ValueError}, "error_class must be a string"),
        ({"since": 1_790_000_000.5}, "looks like a Unix time"),
    ],
)
def test_a_filter_of_the_wrong_kind_is_refused_by_name(filters, advice):
    app = Queuety("memory://")
    app.push("job")
    with pytest.raises(InvalidArgument, match=advice):
        app.delete_many(**filters)
    assert app.stats().pending == 1
