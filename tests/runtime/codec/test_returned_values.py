"""A result that Python reads is the value that was returned. What people read stays plain JSON."""

import collections
import dataclasses
import enum
import functools
from datetime import datetime
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import pytest
from pydantic import BaseModel, Field, computed_field

from queuety_core import Dispatchable, PayloadError, StoredValue, job


class Size(enum.IntEnum):
    BIG = 2


class Quote(BaseModel):
    net_price: Decimal = Field(serialization_alias="netPrice")
    size: Size = Size.BIG

    @computed_field
    def gross(self) -> Decimal:
        return self.net_price * 2


@dataclasses.dataclass
class Parcel:
    grams: int


def returning(app, value, annotation=Any):
    def produce():
        return value

    produce.__annotations__["return"] = annotation
    app.push(job(produce, name="produce").job())
    return app.process_next()


def read(app, record):
    return app.decode(record.stored_result, "The result", returned_by=record.name)


@pytest.mark.parametrize("annotation", [Any, None, str, dict[int, Any], "Missing"])
def test_standard_types_arrive_whatever_the_annotation_says(app, annotation):
    at = datetime(2030, 3, 28, 9, tzinfo=ZoneInfo("Europe/Berlin"))
    value = {7: (Decimal("9.50"), at, {b"a"})}
    record = returning(app, value, annotation)
    assert record.result == {"7": ["9.50", "2030-03-28T09:00:00+01:00", ["YQ=="]]}
    assert repr(read(app, record)) == repr(value)


def test_a_model_arrives_by_its_annotation_and_is_shown_as_it_writes_itself(app):
    record = returning(app, [Quote(net_price=3)], list[Quote])
    assert record.result == [{"netPrice": "3", "size": 2, "gross": "6"}]
    [quote] = read(app, record)
    assert (quote, quote.model_fields_set) == (Quote(net_price=3), {"net_price"})
    assert quote.size is Size.BIG


@pytest.mark.parametrize(
    ("value", "annotation", "shown", "cause"),
    [
        (Parcel(5), Any, {"grams": 5}, "holds a Parcel.*Annotate its type"),
        ([Size.BIG], list, [2], "holds a Size"),
        (collections.Counter("aa"), Any, {"a": 2}, "holds a Counter"),
        (Parcel(5), Quote, {"grams": 5}, "does not fit its annotation"),
    ],
)
def test_a_result_that_cannot_arrive_is_shown_but_refused_to_python(
    memory, value, annotation, shown, cause
):
    record = returning(memory, value, annotation)
    assert (record.state, record.result) == ("done", shown)
    with pytest.raises(PayloadError, match=f"The result {cause}"):
        read(memory, record)


def test_an_iterator_in_a_result_is_not_used_up_by_the_attempt_to_keep_its_type(memory):
    record = returning(memory, {"rows": iter([1, 2])}, dict[str, collections.abc.Iterable[int]])
    assert record.result == {"rows": [1, 2]}


def test_a_result_that_was_not_stored_is_never_read_as_none(memory):
    with pytest.raises(PayloadError, match=r"could not be stored.*max_payload_bytes"):
        read(memory, returning(memory, "x" * 2**20))


@pytest.mark.parametrize(
    ("deployed", "cause"),
    [(Any, "needs the return annotation"), (Quote, "no longer fits its type: net_price")],
)
def test_a_result_whose_type_a_deploy_has_changed_is_refused(memory, deployed, cause):
    record = returning(memory, Parcel(5), Parcel)
    returning(memory, None, deployed)
    with pytest.raises(PayloadError, match=cause):
        read(memory, record)


def test_a_process_that_lacks_a_jobs_code_gets_standard_types_and_a_models_json(memory):
    results = [returning(memory, Decimal(1)), returning(memory, Parcel(5), Parcel)]
    found = [memory.decode(each.stored_result, returned_by="elsewhere.Job") for each in results]
    assert found == [Decimal(1), {"grams": 5}]


def test_a_value_that_was_stored_without_marks_arrives_as_its_json(memory):
    returning(memory, None, Parcel)
    assert memory.decode(StoredValue('{"grams":5}'), returned_by="produce") == {"grams": 5}


def test_the_annotation_is_found_in_a_class_and_behind_partials_and_decorators(memory):
    @dataclasses.dataclass
    class Local:
        grams: int

    class Weigh(Dispatchable):
        async def handle(self) -> "Local":
            return Local(5)

    class Scale:
        def __call__(self, grams) -> "Parcel": ...

        @functools.cache  # noqa: B019
        def weigh(self, grams) -> Parcel: ...

    Weigh().dispatch()
    assert read(memory, memory.process_next()) == Local(5)
    for function in (Scale(), Scale().weigh, functools.partial(Scale().weigh, 5)):
        stored = memory.encode(Parcel(5), returned_by=function)
        assert memory.decode(stored, returned_by=function) == Parcel(5)
