"""A value comes back equal and of the same type, or the push is refused with the field's name."""

import collections
import dataclasses
import enum
import itertools
import json
import math
import socket
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple
from uuid import UUID

import pydantic
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from queuety_codec.comparing import fingerprint
from queuety_codec.payload_codec import Field, PayloadCodec
from queuety_core import Dispatchable, PayloadError, Queuety, UnstoredResult, job

seeded = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)


class Colour(enum.StrEnum):
    RED = "red"


class Pair(NamedTuple):
    left: int
    right: date


@dataclasses.dataclass
class Line:
    price: Decimal
    blob: bytes


class Address(pydantic.BaseModel):
    city: str
    since: date


class Home(Address):
    floor: int


def carrier(annotation, received=None):
    def handle(self):
        received.append(self.value)

    namespace = {"__annotations__": {"value": annotation}, "handle": handle, "__module__": __name__}
    return type("Carrier", (Dispatchable,), namespace)


def nested(levels):
    value = 1
    for _ in range(levels):
        value = [value]
    return value


SURVIVORS = [
    (UUID, UUID(int=7)),
    (Decimal, Decimal("0.10000000000000000000000000000010")),
    (datetime, datetime(2030, 1, 2, 3, 4, 5, 6, UTC)),
    (date, date(2030, 1, 2)),
    (time, time(3, 4)),
    (timedelta, timedelta(days=-1, microseconds=1)),
    (bytes, bytes(range(256))),
    (float, math.nan),
    (float, -math.inf),
    (float, -0.0),
    (float, 1e300),
    (int, 2**70),
    (int, 10**4299),
    (str, "NUL \0 quote ' \" \\u0000 %s :x \U0001f600"),
    (Any, {"z": [1, 1.0, None, True, 2**70], "a": "\0"}),
    (Any, nested(100)),
    (Any, {"on": date(2030, 1, 2), "pair": (1, b"\xff"), 7: {Decimal("9.50")}, 2.5: [math.inf]}),
    (dict[str, Any], {"where": Path("/tmp"), "for": timedelta(days=400), "id": UUID(int=7)}),
    (Path, Path("/tmp/a b")),
    (Colour, Colour.RED),
    (Literal["a", 1], 1),
    (int | str, "1"),
    (tuple[int, str], (1, "a")),
    (frozenset[int], frozenset({1})),
    (dict[int, list[date]], {1: [date(2030, 1, 2)]}),
    (Pair, Pair(1, date(2030, 1, 2))),
    (list[Line], [Line(Decimal("1.50"), b"\xff")]),
    (Address | None, Address(city="Oulu", since=date(2030, 1, 2))),
]


def test_values_come_back_the_same_on_every_driver(app):
    received = []
    for annotation, value in SURVIVORS:
        carrier(annotation, received)(value=value).dispatch()
        assert app.process_next().state == "done", annotation
        assert type(received[-1]) is type(value)
        assert received[-1] == value or math.isnan(value)
        assert repr(received[-1]) == repr(value) or annotation is datetime


def cycle():
    value = []
    value.extend([value, value])
    return value


REFUSED = {
    "wrong type": (int, "1"),
    "bool for int": (int, True),
    "None for str": (str, None),
    "lone surrogate": (str, "a\ud800"),
    "lone surrogate in a key": (dict[str, int], {"\udc00": 1}),
    "lone surrogate in Any": (Any, ["\ud800"]),
    "secret": (pydantic.SecretStr, pydantic.SecretStr("hunter2")),
    "secret in Any": (Any, pydantic.SecretStr("hunter2")),
    "model in Any": (Any, Address(city="Oulu", since=date(2030, 1, 2))),
    "enum in Any": (dict[str, Any], {"a": [Colour.RED]}),
    "enum key in Any": (dict, {Colour.RED: 1}),
    "Counter in Any": (Any, [collections.Counter("aa")]),
    "keys that clash in Any": (Any, {1: "a", "1": "b"}),
    "subclass of a model": (Address, Home(city="Oulu", since=date(2030, 1, 2), floor=2)),
    "wrong type in a model": (Address, Address.model_construct(city=1, since=date(2030, 1, 2))),
    "model without a field": (Address, Address.model_construct(city="Oulu")),
    "broken constraint": (Annotated[int, pydantic.Field(gt=0)], 0),
    "not among the literals": (Literal["a", "b"], "c"),
    "tuple of another length": (tuple[int, int], (1, 2, 3)),
    "tuple for list": (list[int], (1,)),
    "iterator": (Iterable[int], itertools.count()),
    "5,000 digits in Any": (Any, [10**5000]),
    "object in Any": (Any, object()),
    "enum beside its base": (str | Colour, Colour.RED),
    "ambiguous union": (str | date, date(2030, 1, 2)),
    "datetime for date": (date, datetime(2030, 1, 2, tzinfo=UTC)),
    "int that a float cannot hold": (float, 2**70 + 1),
    "101 levels": (Any, nested(101)),
    "5,000 levels": (Any, nested(5000)),
    "cycle": (Any, cycle()),
    "5,000 digits": (int, 10**5000),
    "function": (Callable[[], None], print),
    "unknown class": (socket.socket, None),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_would_not_come_back_is_refused_by_name(memory, case):
    annotation, value = REFUSED[case]
    with pytest.raises(PayloadError, match='ield "value') as caught:
        carrier(annotation)(value=value).dispatch()
    assert str(caught.value).isprintable()
    assert "hunter2" not in str(caught.value)
    assert memory.stats().pending == 0


def test_an_annotation_that_names_nothing_is_refused(memory):
    @dataclasses.dataclass
    class Inner:
        part: "Missing"  # noqa: F821

    for annotation in ("Missing", Inner):
        with pytest.raises(PayloadError, match="Missing"):
            carrier(annotation)(value=1).dispatch()


zones = st.integers(-23 * 60, 23 * 60).map(lambda minutes: timezone(timedelta(minutes=minutes)))
TYPED = {
    int: st.integers() | st.integers(-(2**200), 2**200),
    float: st.floats(),
    str: st.text(),
    bytes: st.binary(),
    bool: st.booleans(),
    UUID: st.uuids(),
    Decimal: st.decimals(allow_nan=False, allow_infinity=False),
    date: st.dates(),
    timedelta: st.timedeltas(),
    datetime: st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1), timezones=st.none() | zones),
}
TYPED_CODEC = PayloadCodec("Typed", [Field(kind.__name__, list[kind], True) for kind in TYPED])
ANY_CODEC = PayloadCodec("Loose", [Field("value", Any, True)])


def there_and_back(codec, values):
    text, marks = codec.encode(values, 2**20, {})
    return codec.decode(text, json.loads(marks or "{}"))


@seeded
@given(st.fixed_dictionaries({k.__name__: st.lists(v, max_size=2) for k, v in TYPED.items()}))
@pytest.mark.slow
def test_any_value_of_an_annotated_type_survives(values):
    back = there_and_back(TYPED_CODEC, values)
    for name, items in values.items():
        assert [(type(i), str(i)) for i in back[name]] == [(type(i), str(i)) for i in items]


@seeded
@given(
    st.recursive(
        st.one_of(st.none(), st.text(), *TYPED.values()),
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.tuples(inner)
            | st.dictionaries(st.text("ab", max_size=2) | st.integers(), inner, max_size=3)
        ),
        max_leaves=5,
    )
)
def test_any_unannotated_value_of_standard_types_survives(value):
    assert repr(there_and_back(ANY_CODEC, {"value": value})["value"]) == repr(value)


def test_the_size_limit_counts_bytes_and_can_be_set():
    app, send = Queuety("memory://", settings={"max_payload_bytes": 100}), carrier(str)
    app.push(send(value="é" * 44))
    with pytest.raises(PayloadError, match="101 bytes of JSON; max_payload_bytes is 100"):
        app.push(send(value="é" * 44 + "e"))
    with pytest.raises(PayloadError, match="meta is 108 bytes"):
        app.push(send(value=""), meta={"a": "x" * 46, "b": "x" * 47})
    with pytest.raises(PayloadError, match="max_payload_bytes is 100"):
        app.push("elsewhere.Job", {"a": "x" * 100})


def test_an_oversized_payload_is_refused_before_it_is_read_back(memory):
    reads = []
    counted = pydantic.AfterValidator(lambda value: reads.append(1) or value)
    annotation = Annotated[str, counted]
    with pytest.raises(PayloadError, match="max_payload_bytes is 1,048,576"):
        carrier(annotation)(value="x" * 2**20).dispatch()
    assert reads == []


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (str, lambda: "x" * 50_000_000),
        (Any, lambda: {"rows": [["x" * 2**20] * 1000] * 1000}),
        (dict, lambda: {"x" * 50_000_000: 1}),
        (list[int], lambda: [0] * 10_000_000),
        (bytes, lambda: bytes(50_000_000)),
        (list[Address], lambda: [Address(city="x" * 2**20, since=date(2030, 1, 2))] * 10_000),
    ],
)
def test_a_huge_value_is_refused_before_it_is_written(memory, annotation, value):
    huge = value()
    for store in (
        lambda: carrier(annotation)(value=huge).dispatch(),
        lambda: memory.transact(lambda tx: tx.set("cell", huge)),
    ):
        with pytest.raises(PayloadError, match="far too many bytes of JSON; max_payload_bytes"):
            store()


def test_a_mapping_is_converted_to_the_fields_types(memory):
    received = []
    memory.push(carrier(dict[int, date], received), {"value": {"1": "2030-01-02"}})
    memory.process_next()
    assert received == [{1: date(2030, 1, 2)}]


@pytest.mark.parametrize(
    ("payload", "message"),
    [
        ({}, 'Field "value" is missing'),
        ({"valeu": [1]}, 'no field "valeu". Did you mean "value"'),
        ({"value": [1, "x"]}, r'Field "value\.1": Input should be a valid integer'),
        ({"value": [], "\ud800\n": 1}, "Carrier"),
        ({"value": [], 1: 1}, "Carrier"),
        ([1], "A payload is a mapping"),
    ],
)
def test_a_mapping_that_does_not_fit_is_refused(memory, payload, message):
    with pytest.raises(PayloadError, match=message):
        memory.push(carrier(list[int]), payload)


@pytest.mark.parametrize("value", [date(2030, 1, 2), (1,), math.nan, "\ud800", nested(101)])
def test_meta_and_payloads_without_a_class_hold_plain_json_only(memory, value):
    with pytest.raises(PayloadError, match='"field"'):
        memory.push("elsewhere.Job", {"field": value})
    with pytest.raises(PayloadError, match=r'meta.*"field"'):
        memory.push("elsewhere.Job", meta={"field": value})


def test_a_payload_without_a_class_may_nest_as_deep_as_one_with(memory):
    assert memory.get(memory.push("elsewhere.Job", {"a": nested(100)})).payload["a"] == nested(100)


def test_a_result_takes_its_json_form_or_leaves_a_note(memory):
    results = [
        {"on": date(2030, 1, 2), "pair": (1, 2), "nan": math.nan},
        *(object(), "x" * 2**20, nested(101), cycle(), "\ud800", 10**5000, itertools.count()),
    ]

    @job
    def produce(index: int):
        return results[index]

    memory.push_many(map(produce.job, range(len(results))))
    first, *rest = [memory.process_next() for _ in results]
    assert first.result == {"on": "2030-01-02", "pair": [1, 2], "nan": "NaN"}
    for record in rest:
        assert (record.state, record.attempts) == ("done", 1)
        assert isinstance(record.result, UnstoredResult)
        assert "not stored" in record.reason


def test_a_form_can_get_defaults_and_errors_by_field(memory):
    @job(name="form")
    def form(days: list[date], size: int = 8, note: str = "none"): ...

    properties = memory.job_type("form").schema["properties"]
    assert [field.get("default") for field in properties.values()] == [None, 8, "none"]
    with pytest.raises(PayloadError) as caught:
        memory.push("form", {"days": ["soon"], "size": "big"})
    assert [*caught.value.fields] == ["days", "size"]
    assert caught.value.fields["days"].startswith("0: Input should be a valid date")


def test_a_fingerprint_stays_as_stored_jobs_have_it():
    values = {
        "to": "adä@example.com",
        "n": 1,
        "n 2": True,
        "it's": None,
        "x": 1.0,
        "y": [{"b": 2, "a": 0.5}],
    }
    stored = "751925281bc09cfab22fef09de5db2f0084047729aa13ec2ed775b1dc5c832a4"
    assert fingerprint("mail", values) == stored


def test_equal_payloads_have_one_fingerprint():
    one = fingerprint("a", {"x": {"p": 1, "q": {8, 0}}})
    assert one == fingerprint("a", {"x": {"q": {0, 8}, "p": 1}})
    assert one != fingerprint("b", {"x": {"p": 1, "q": {8, 0}}})
    assert len({fingerprint("a", {"x": value}) for value in (1, "1", True, [1], None)}) == 5
    assert fingerprint("a", {"x": 1}) == fingerprint("a", {"x": 1.0})
    assert fingerprint("a", {"x": {}}) != fingerprint("a", {"x": []})
    assert fingerprint("a", {"x": math.nan}) != fingerprint("a", {"x": math.inf})
