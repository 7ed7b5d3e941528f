import threading
import uuid
from datetime import date
from decimal import Decimal
from unittest.mock import ANY

import pytest

from queuety_core import Dispatchable, InvalidArgument, UnknownJob, job

KEY = uuid.UUID(int=7)


class Invoice(Dispatchable, queue="billing"):
    customer: str
    total: Decimal = Decimal(0)
    due: date = date(2030, 1, 1)
    key: uuid.UUID = KEY
    seal: bytes = b"\xff\xfe"

    def handle(self): ...


@job
def resize(path: str, width: int = 800): ...


def test_a_job_is_matched_by_class_function_name_or_object(queuety):
    invoice = Invoice(customer="a", total=Decimal("1.50")).dispatch()
    resize.dispatch("a.png")
    resize.dispatch("b.png", width=10)

    assert queuety.assert_pushed(Invoice, queue="billing").id == invoice
    queuety.assert_pushed(queuety.app.get(invoice).name, {"customer": ANY})
    queuety.assert_pushed(Invoice(customer="a", total=Decimal("1.50")))
    queuety.assert_not_pushed(Invoice(customer="a"))
    queuety.assert_not_pushed(Invoice, queue="default")
    queuety.assert_pushed(resize, {"width": 800})
    queuety.assert_pushed(resize.job("b.png", 10))
    assert queuety.assert_pushed(resize, times=2).payload["path"] == "b.png"
    assert [job.id for job in queuety.pushed()] == [1, 2, 3]


def test_fields_are_compared_in_their_own_types(queuety):
    Invoice(customer="a", total=Decimal("1.50")).dispatch()
    typed = {"total": Decimal("1.50"), "due": date(2030, 1, 1), "key": KEY, "seal": b"\xff\xfe"}
    queuety.assert_pushed(Invoice, typed)
    for other in ({"due": date(2030, 1, 2)}, {"seal": b"x"}, {"customer": object()}):
        queuety.assert_not_pushed(Invoice, other)


def test_a_failed_assertion_lists_what_was_pushed(queuety):
    with pytest.raises(AssertionError, match=r"found 0\. The queue is empty"):
        queuety.assert_pushed(Invoice)
    queuety.assert_not_pushed()
    queuety.app.push_many([Invoice(customer="a")] * 25)
    with pytest.raises(AssertionError, match=r"(?s)Expected 1 .* found 25.*'a'.*and 5 more"):
        queuety.assert_pushed(Invoice)
    with pytest.raises(AssertionError, match="Expected 0 of any job"):
        queuety.assert_not_pushed()


def test_a_typo_cannot_make_an_assertion_pass(queuety):
    with pytest.raises(InvalidArgument, match='Did you mean "customer"'):
        queuety.assert_not_pushed(Invoice, {"custmer": "a"})
    with pytest.raises(UnknownJob):
        queuety.assert_not_pushed("other.Report")
    with pytest.raises(InvalidArgument, match="times"):
        queuety.assert_pushed(Invoice, times=0)
    queuety.app.push("other.Report", {"day": 1})
    queuety.assert_pushed("other.Report", {"day": 1})


def test_a_dispatch_from_another_thread_lands_in_the_fixture(queuety):
    thread = threading.Thread(target=resize.dispatch, args=["a.png"])
    thread.start()
    thread.join()
    queuety.assert_pushed(resize)


def test_an_object_matches_an_equal_one_that_was_written_in_another_order(queuety):
    @job
    def notify(users: set[int]): ...

    notify.dispatch({0, 8})
    assert queuety.assert_pushed(notify.job({8, 0})).payload == {"users": [0, 8]}
    queuety.assert_not_pushed(notify.job({8}))


def test_a_payload_that_is_no_mapping_is_refused(queuety):
    with pytest.raises(InvalidArgument, match="payload must map fields"):
        queuety.assert_not_pushed(resize, "a.png")
