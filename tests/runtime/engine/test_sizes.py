"""The engine's bounds count memory, and not characters."""

import pickle
import sys

import pytest

from queuety_core import Claim, Failure, Outcome
from queuety_engine import payload_size
from queuety_engine.batch import size_of

BLANK = Claim._make([None] * len(Claim._fields))


@pytest.mark.parametrize("last", ["x", "é", "€", "\U0001f600"])
def test_a_text_counts_for_no_less_than_its_memory_and_always_the_same(last):
    text = "x" * 100_000 + last
    claim = BLANK._replace(payload=text, meta=text)
    runs = [(claim, Outcome("done", result=text, failure=Failure("", text)))]
    size = payload_size([claim])

    assert size_of(runs) == size > 2 * (sys.getsizeof(text) - 100)
    pickle.dumps(text)
    assert size_of(runs) == size


def test_plain_text_counts_for_its_length():
    assert payload_size([BLANK._replace(payload="x" * 10_000)] * 3) == 30_000
