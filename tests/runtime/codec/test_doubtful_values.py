"""Values that look safe by their annotation, or by `==`, and would not arrive as they were."""

import dataclasses
import importlib.resources
from collections import OrderedDict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from typing import Annotated, Any, Generic, Literal, NamedTuple, Optional, TypeVar
from zoneinfo import ZoneInfo

import numpy
import pytest
from pydantic import AfterValidator, BaseModel, Field, PlainSerializer, PlainValidator

from queuety_core import PayloadError, Queuety, job

T = TypeVar("T")
IN_BERLIN = datetime(2026, 1, 1, tzinfo=ZoneInfo("Europe/Berlin"))
with importlib.resources.files("tzdata").joinpath("zoneinfo/Europe/Berlin").open("rb") as file:
    FROM_A_FILE = ZoneInfo.from_file(file, key="Office")


@dataclasses.dataclass
class Box(Generic[T]):
    item: T


class Link(NamedTuple):
    next: Optional["Link"] = None


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"


class Dog(BaseModel):
    kind: Literal["dog", "puppy"]


class Bag(BaseModel, extra="allow"):
    pass


class Basket(BaseModel, extra="allow"):
    __pydantic_extra__: dict[str, Cat]
    size: int = 1


class Blank(BaseModel, str_max_length=0):
    text: str


class Tree(BaseModel):
    left: Optional["Tree"] = None
    right: Optional["Tree"] = None


def pushed_and_built(app, annotation, value):
    def carry(before, value, after): ...

    carry.__annotations__ = {"before": Any, "value": annotation, "after": Any}
    record = app.get(app.push(job(carry).job(Decimal(1), value, Decimal(2))))
    try:
        return app.build(record.name, record.stored_payload).value
    except PayloadError as error:
        pytest.fail(f"It was stored, and cannot be read: {error}")


REFUSED = {
    "a number as a literal key": (dict[Literal[1, 2], str], {1: "a"}),
    "a float that a literal takes": (Literal[1] | float, 1.0),
    "text that breaks a constraint and is a number": (
        Annotated[str, Field(max_length=1)] | int,
        "123",
    ),
    "a float that the first choice takes": (
        Annotated[int | float, Field(union_mode="left_to_right")],
        1.0,
    ),
    "a validator that changes only the type": (Annotated[float, AfterValidator(round)], 2.0),
    "a validator that changes only the offset": (
        Annotated[datetime, AfterValidator(lambda at: at.astimezone(UTC))],
        datetime(2026, 1, 1, tzinfo=timezone(timedelta(hours=2))),
    ),
    "a validator that raises TypeError": (Annotated[Any, Field(gt=1)], "a"),
    "an array, which == does not compare": (
        Annotated[
            numpy.ndarray, PlainValidator(numpy.array), PlainSerializer(numpy.ndarray.tolist)
        ],
        numpy.array([1, 2]),
    ),
    "a signalling NaN": (Annotated[Decimal, Field(allow_inf_nan=True)], Decimal("sNaN")),
    "a long double": (Any, numpy.longdouble(1)),
    "a tuple in a set of Any": (set[Any], {(1, 2)}),
    "a zone that is not installed": (datetime, datetime(2026, 1, 1, tzinfo=FROM_A_FILE)),
    "a limit of 0 in a config": (Blank, Blank.model_construct(text="a")),
    "an attribute that is no field": (Cat, Cat().model_copy(update={"knd": "cat"})),
    "5,000 digits": (Any, 10**5000),
    "a million digits": (int, 1 << 3_400_000),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_would_change_is_refused_by_its_own_field(memory, case):
    with pytest.raises(PayloadError, match='field "value"'):
        pushed_and_built(memory, *REFUSED[case])


KEPT = {
    "one generic dataclass twice": (Box[int] | Box[str], Box("1")),
    "a model with two tags": (Annotated[Cat | Dog, Field(discriminator="kind")], Dog(kind="puppy")),
    "two ordered dicts": (
        OrderedDict[str, int] | OrderedDict[str, datetime],
        OrderedDict(at=IN_BERLIN),
    ),
    "a named tuple that holds itself": (Link, Link(Link())),
    "extra keys and no fields": (Bag, Bag(price=Decimal("9.50"), pair=(1, 2))),
    "annotated extra keys": (Basket, Basket(tom=Cat())),
}


@pytest.mark.parametrize("case", KEPT)
def test_an_unusual_type_arrives_as_it_was(memory, case):
    annotation, value = KEPT[case]
    assert repr(pushed_and_built(memory, annotation, value)) == repr(value)


def test_a_default_that_is_left_out_takes_no_marks(memory):
    class Owner(BaseModel):
        pet: Cat = Cat()
        name: str = None  # It refuses its default, so defaults are left out.

    def carry(owner: Owner): ...

    record = memory.get(memory.push(job(carry).job(Owner())))

    class Owner(BaseModel):
        pet: Cat = Cat(kind="cat")
        name: str = None

    def carry(owner: Owner): ...

    job(carry)
    assert memory.build(record.name, record.stored_payload).owner.pet.model_fields_set == {"kind"}


def branching(levels):
    tree = Tree()
    for _ in range(levels):
        tree = Tree(left=tree, right=tree)
    return tree


HUGE = {
    "a model that holds another twice": lambda: (Tree, branching(60)),
    "many long integers": lambda: (list[int], [1 << 13_000] * 1000),
    "many long integers with no annotation": lambda: (Any, [1 << 13_000] * 1000),
    "a range": lambda: (Sequence[int], range(10**12)),
}


@pytest.mark.parametrize("case", HUGE)
def test_a_huge_value_is_refused_before_it_is_written(monkeypatch, case):
    monkeypatch.setenv("QUEUETY_MAX_PAYLOAD_BYTES", "10000")
    with pytest.raises(PayloadError, match="far too many bytes"):
        pushed_and_built(Queuety("memory://"), *HUGE[case]())


@pytest.mark.parametrize("is_mapping", [True, False])
def test_whatever_a_validator_raises_becomes_a_refusal_that_names_the_field(memory, is_mapping):
    @job
    def paint(width: int, colour: Annotated[str, AfterValidator(lambda it: {}[it])], coats: int):
        pass

    values = {"width": 3, "colour": "teal", "coats": 2}
    with pytest.raises(PayloadError, match=r'field "colour".*KeyError') as refused:
        memory.push(paint, values) if is_mapping else memory.push(paint.job(**values))
    assert [*refused.value.fields] == ["colour"]


class Row(BaseModel):
    name: str
    count: int = 0
    ratio: float | None = None
    at: datetime | None = None


class WiderRow(Row):
    note: str


def table_with(odd):
    usual = Row(name="a", count=1, ratio=0.5, at=datetime(2026, 1, 1, tzinfo=UTC))
    return [usual] * 10 + [odd] + [usual] * 10


@pytest.mark.parametrize(
    "odd",
    [
        Row(name="unset"),
        Row(name="none", count=2**200, ratio=None, at=None),
        Row(name="zone", count=1, ratio=1.0, at=IN_BERLIN),
    ],
)
def test_one_odd_model_in_a_long_list_arrives_as_it_was(memory, odd):
    arrived = pushed_and_built(memory, list[Row], table_with(odd))[10]
    assert (arrived, arrived.model_fields_set) == (odd, odd.model_fields_set)
    assert getattr(arrived.at, "tzinfo", None) == getattr(odd.at, "tzinfo", None)


def test_each_model_in_a_list_keeps_the_fields_that_it_was_given(memory):
    rows = [Row(name="a", count=0), Row(name="b", ratio=None), *table_with(Row(name="c"))]
    arrived = pushed_and_built(memory, list[Row], rows)
    assert [row.model_fields_set for row in arrived] == [row.model_fields_set for row in rows]


@pytest.mark.parametrize(
    "odd",
    [
        WiderRow(name="subclass", count=1, ratio=1.0, at=None, note="lost"),
        Row.model_construct(name="wrong", count="1", ratio=1.0, at=None),
        Row(name="x" * 10**7, count=1, ratio=1.0, at=None),
        Row(name="digits", count=10**5000),
        Row.model_construct(nmae="a field is missing"),
        Row(name="attribute").model_copy(update={"cuont": 1}),
    ],
    ids=["subclass", "wrong type", "huge", "digits", "missing", "attribute"],
)
def test_one_bad_model_in_a_long_list_is_refused(memory, odd):
    with pytest.raises(PayloadError):
        pushed_and_built(memory, list[Row], table_with(odd))
