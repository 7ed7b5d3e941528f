"""Generates types and values, and checks that each arrives as a payload, result or step's value."""

import dataclasses
import enum
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal
from uuid import UUID, uuid4
from zoneinfo import ZoneInfo

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from pydantic import AliasChoices, AliasPath, BaseModel, Field, create_model

from queuety_core import PayloadError, Queuety, job


class Size(enum.StrEnum):
    SMALL = "a"
    BIG = "big"


@dataclasses.dataclass
class Kind:
    annotation: Any
    values: st.SearchStrategy


# The hours around the end of summer time, in which Berlin's clocks repeat one.
zoned_times = st.builds(
    lambda minutes, zone: (
        datetime(2026, 10, 24, 23, tzinfo=UTC) + timedelta(minutes=minutes)
    ).astimezone(ZoneInfo(zone)),
    st.integers(0, 240),
    st.sampled_from(["Europe/Berlin", "Asia/Kathmandu"]),
)
texts = st.text('a"\t:\\é', max_size=4)
LEAVES = [
    Kind(datetime, zoned_times),
    Kind(int, st.integers()),
    Kind(str, texts),
    Kind(float, st.floats(allow_nan=False, allow_infinity=False)),
    Kind(Decimal, st.decimals(-9, 9, places=2)),
    Kind(int | str, st.integers() | texts),
    Kind(Annotated[int, Field(ge=0)], st.integers(0)),
    Kind(Literal["a", 1], st.sampled_from(["a", 1])),
    Kind(Size, st.sampled_from(Size)),
    Kind(date, st.dates()),
]
KEYS = [Kind(str, texts), Kind(int, st.integers()), Kind(UUID, st.uuids())]

# For a field's name: the options of `Field`, and how a value is given to the model.
ALIASES = [
    lambda name: ({}, lambda value: {name: value}),
    lambda name: ({"alias": name.upper()}, lambda value: {name.upper(): value}),
    lambda name: ({"serialization_alias": f"out_{name}"}, lambda value: {name: value}),
    lambda name: ({"validation_alias": f"in_{name}"}, lambda value: {f"in_{name}": value}),
    lambda name: (
        {"validation_alias": AliasChoices(f"{name}1", f"{name}2")},
        lambda value: {f"{name}2": value},
    ),
    lambda name: (
        {"validation_alias": AliasPath(f"{name}s", 0)},
        lambda value: {f"{name}s": [value]},
    ),
]


@st.composite
def models(draw, inner, frozen=False):
    fields, inputs = {"id": (UUID, Field(default_factory=uuid4))}, []
    for name in ["a", "type", "default"][: draw(st.integers(1, 3))]:
        kind = draw(inner)
        options, give = draw(st.sampled_from(ALIASES))(name)
        default = draw(st.sampled_from(["required", "value", "invalid"]))
        given_values = kind.values.map(give)
        if default != "required":
            options["default"] = draw(kind.values) if default == "value" else None
            given_values |= st.just({})
        fields[name] = (kind.annotation, Field(**options))
        inputs.append(given_values)
    config = {
        "frozen": frozen,
        "populate_by_name": draw(st.booleans()),
        "extra": draw(st.sampled_from([None, "forbid", "allow", "ignore"])),
    }
    model = create_model("Model", __config__=config, **fields)
    merged = st.tuples(*inputs).map(lambda parts: {k: v for p in parts for k, v in p.items()})
    return Kind(model, merged.map(model.model_validate))


@st.composite
def containers(draw, inner):
    kind, key = draw(inner), draw(st.sampled_from(KEYS))
    item, values = kind.annotation, kind.values
    holder = dataclasses.make_dataclass("Holder", [("item", item)])
    return draw(
        st.sampled_from(
            [
                Kind(list[item], st.lists(values, max_size=2)),
                Kind(tuple[int, item], st.tuples(st.integers(), values)),
                Kind(dict[key.annotation, item], st.dictionaries(key.values, values, max_size=2)),
                Kind(item | bool | None, values | st.booleans() | st.none()),
                Kind(holder, values.map(holder)),
            ]
        )
    )


leaves = st.sampled_from(LEAVES)
sets_of_models = models(leaves, frozen=True).map(
    lambda kind: Kind(frozenset[kind.annotation], st.frozensets(kind.values, max_size=3))
)


def kinds(depth):
    if depth == 0:
        return leaves
    inner = kinds(depth - 1)
    return st.one_of(models(inner), containers(inner), sets_of_models, leaves)


def behaviour(value):
    """Return all that a job can observe of a value, in a form that `==` compares strictly."""
    if isinstance(value, BaseModel):
        return type(value), behaviour(dict(value)), sorted(value.model_fields_set)
    if dataclasses.is_dataclass(value):
        return type(value), behaviour(vars(value))
    if isinstance(value, dict):
        return [(behaviour(key), behaviour(item)) for key, item in value.items()]
    if isinstance(value, frozenset):
        return {item.id: behaviour(item) for item in value}
    if isinstance(value, list | tuple):
        return type(value), [*map(behaviour, value)]
    return repr(value)


seeded = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=80,
    phases=[Phase.generate],  # Shrinking a type takes a minute.
    suppress_health_check=list(HealthCheck),
)


@seeded
@given(st.data())
@pytest.mark.slow
def test_what_arrives_behaves_as_what_was_sent(data):
    kind = data.draw(kinds(3))
    sent = data.draw(kind.values)
    app = Queuety("memory://")

    def carry(value):
        return value

    carry.__annotations__ = {"value": kind.annotation, "return": kind.annotation}
    app.push(job(carry).job(sent))
    record = app.process_next()
    as_payload = app.build(record.name, record.stored_payload).value
    as_result = app.decode(record.stored_result, returned_by=record.name)
    as_step = app.decode(app.encode(sent, returned_by=carry), returned_by=carry)
    assert [*map(behaviour, [as_payload, as_result, as_step])] == [behaviour(sent)] * 3
    assert [*record.payload] == ["value"]


@seeded
@given(st.data())
@pytest.mark.slow
def test_a_value_of_some_other_type_is_refused_or_arrives_equal(data):
    annotation = data.draw(kinds(1)).annotation
    sent = data.draw(data.draw(kinds(1)).values)

    def carry(value): ...

    carry.__annotations__ = {"value": annotation}
    app = Queuety("memory://")
    try:
        record = app.get(app.push(job(carry).job(sent)))
    except PayloadError as error:
        assert 'field "value"' in str(error)
    else:
        assert app.build(record.name, record.stored_payload).value == sent
