"""A step's or signal's value arrives as its JSON form, or is refused."""

import pytest

from queuety_core import PayloadError, Queuety, job
from queuety_durable import signal, sleep, step, steps_of, wait_for
from queuety_durable.signals import parse_value


@job
def everything(steps: int = 1):
    values = [step(f"step-{n}", lambda: "stored") for n in range(steps)]
    sleep("nap", 0)
    return [*values, wait_for("go")]


def test_fields_and_cells_from_a_later_version_are_ignored(clocked):
    id = clocked.push(everything.job())
    clocked.process_next()
    records = {key: cell for key, cell in clocked.scan("durable:").items() if cell != "stored"}
    records[f"durable:of:{id}:later:name"] = {}
    clocked.transact(lambda tx: [tx.set(key, cell | {"later": 1}) for key, cell in records.items()])
    signal(clocked, id, "go", 7)

    assert clocked.process_next().result == ["stored", 7]
    assert [info.name for info in steps_of(clocked, id)] == ["step-0", "nap", "go"]


@pytest.mark.parametrize("text", ["NaN", "[-Infinity]", '{"a": 1e999}'])
def test_a_typed_number_that_would_arrive_as_text_is_refused(text):
    with pytest.raises(PayloadError, match="not a finite number"):
        parse_value(text)


def test_cells_that_are_read_in_several_pages_all_go_with_their_job():
    with Queuety("memory://", settings={"max_payload_bytes": 32 * 2**20}) as app:
        id = everything.dispatch(steps=3)
        app.process_next()
        app.delete(id)
        assert app.scan("durable:") == {}
