"""Other systems' messages are taken as they come, and one that cannot be costs no other."""

import contextlib
import itertools
import json
from unittest import mock

import pytest

from queuety_bridge import Consumer, Message
from queuety_core import DatabaseError, DatabaseUnavailable, Queuety, Transaction, job
from queuety_sqs.entry import SqsEntry
from support.waiting import until

NESTED = """
    import dataclasses, decimal, typing, pydantic, typing_extensions

    @dataclasses.dataclass
    class Line:
        price: decimal.Decimal

    class Card(typing_extensions.TypedDict):
        last: str

    class Open(pydantic.BaseModel, extra="allow"):
        pass

    @job
    def pay(lines: list[Line], by: Card | Line, more: Open, weight: float, free: typing.Any):
        return repr([lines, by, more, weight, free, type(weight), type(free[0])])
"""


def test_extra_keys_an_envelope_and_long_numbers_reach_the_job_as_it_declares(shop, sqs):
    body = """{"lines": [{"price": 1.123456789012345678, "new": 1}], "by": {"last": "7", "new": 1},
        "more": {"new": 1}, "weight": 0.10000000000000001, "free": [1.50], "new": {"a": 1}}"""
    envelope = {"Type": "Notification", "TopicArn": "arn", "MessageId": "m", "Message": body}
    sqs.send([json.dumps(envelope)] * 2 + [body])
    shop.define(NESTED)
    shop.configure(sqs.entry("jobs.pay"))
    shop.work()
    until(lambda: sqs.count() == 0 and shop.app.stats().done + shop.app.stats().failed >= 2)
    expected = (
        "[[Line(price=Decimal('1.123456789012345678'))], {'last': '7'}, Open(new=1), 0.1, [1.5], "
        "<class 'float'>, <class 'float'>]"
    )
    assert [each.error or each.result for each in shop.app.jobs()] == [expected] * 2


def consume(monkeypatch, bodies, refusal):
    """Return the app and the broker, after a database that raises `refusal(job)` if it is one."""

    @job(name="foreign.note")
    def note(text: str): ...

    insert = Transaction.insert

    def refusing(tx, jobs):
        for error in filter(None, map(refusal, jobs)):
            raise error
        return insert(tx, jobs)

    monkeypatch.setattr(Transaction, "insert", refusing)
    app, broker = Queuety("memory://", settings={"max_payload_bytes": 5000}), mock.Mock()
    messages = [Message(str(n), json.dumps({"text": b}).encode(), n) for n, b in enumerate(bodies)]
    broker.receive.side_effect = itertools.chain([messages], itertools.repeat([]))
    entry = SqsEntry(queue_url="http://127.0.0.1/1/a", job="foreign.note")
    for _ in itertools.islice(
        Consumer(app, entry, lambda: contextlib.nullcontext(broker))._run(), 30
    ):
        pass
    return app, broker


@pytest.mark.parametrize(
    ("size", "error"), [(3000, DatabaseError), (9000, DatabaseError), (9000, DatabaseUnavailable)]
)
def test_a_message_that_the_database_refuses_costs_no_other(monkeypatch, size, error):
    app, broker = consume(
        monkeypatch, ["a", "x" * size, "b"], lambda job: len(job.payload) > 2000 and error("Large.")
    )
    last, cut, first = (each.payload for each in app.jobs())
    assert (first, last) == ({"text": "a"}, {"text": "b"})
    assert len(cut["body"]) == 1000 and cut["why_cut"].endswith("Large.")
    told = [(name, arguments[0]) for name, arguments, _ in broker.mock_calls if arguments]
    assert [name for name, _ in told] == ["acknowledge", "reject", "acknowledge"]
    assert told[1][1].receipt == 1


def test_a_short_outage_cuts_no_message(monkeypatch):
    errors = iter([DatabaseUnavailable("Down.")] * 2)
    app, broker = consume(monkeypatch, ["x" * 9000], lambda _: next(errors, None))
    assert json.loads(app.jobs()[0].payload["body"]) == {"text": "x" * 9000}
    broker.reject.assert_not_called()
