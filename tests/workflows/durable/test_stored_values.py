"""What a person may type as a signal, and how values are removed."""

import pytest

from queuety_core import PayloadError, Queuety, job
from queuety_durable import sleep, step, wait_for
from queuety_durable.signals import parse_value


@job
def everything(steps: int = 1):
    values = [step(f"step-{n}", lambda: "stored") for n in range(steps)]
    sleep("nap", 0)
    return [*values, wait_for("go")]


@pytest.mark.parametrize("text", ["NaN", "[-Infinity]", '{"a": 1e999}'])
def test_a_typed_number_that_json_lacks_is_refused(text):
    with pytest.raises(PayloadError, match="not a finite number"):
        parse_value(text)


def test_cells_that_are_read_in_several_pages_all_go_with_their_job():
    with Queuety("memory://", settings={"max_payload_bytes": 32 * 2**20}) as app:
        id = everything.dispatch(steps=3)
        app.process_next()
        app.delete(id)
        assert app.scan("durable:") == {}
