"""A runner's tracebacks are Python's own, however often a stack has been seen."""

import traceback

import pytest

from queuety_worker.tracebacks import format_exception


def plain(n):
    if n % 2:
        raise ValueError(f"odd {n}")
    return {}[n] + {}[n + 1]


def caused(n):
    try:
        plain(n)
    except Exception as error:
        error.add_note(f"note {n}")
        raise RuntimeError(n) from error


def during(n):
    try:
        caused(n)
    finally:
        plain(n + 1)


def hidden(n):
    try:
        plain(n)
    except Exception:
        raise RuntimeError(n) from None


def grouped(n):
    raise ExceptionGroup("several", [raised_by(during, n), ValueError("never raised")])


def circular(n):
    first, second = raised_by(plain, n), raised_by(plain, n + 1)
    second.__cause__ = first
    raise first from second


def recursive(n):
    return recursive(n - 1) if n > -20 else plain(n)


def misspelt(n):
    return n.bit_lenght()


def unparsable(n):
    compile(f"{n} +", "<text>", "eval")


def raised_by(fail, n):
    try:
        fail(n)
    except Exception as error:
        return error


@pytest.mark.parametrize(
    "fail", [plain, caused, during, hidden, grouped, circular, recursive, misspelt, unparsable]
)
def test_a_traceback_reads_as_pythons_own_each_time(fail):
    for n in range(4):
        error = raised_by(fail, n)
        for first in (error.__traceback__, error.__traceback__.tb_next):
            given = type(error), error, first
            assert format_exception(*given) == traceback.format_exception(*given)
