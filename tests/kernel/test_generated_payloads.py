"""Generates payload types and values of them, and checks that each arrives as it was sent."""

import dataclasses
import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID, uuid4
from zoneinfo import ZoneInfo

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from pydantic import AliasChoices, AliasPath, BaseModel, Field, create_model

from queuety_core.jobs.payload_codec import Field as PayloadField
from queuety_core.jobs.payload_codec import PayloadCodec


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
    return (value.isoformat(), value.timestamp()) if isinstance(value, datetime) else repr(value)


@settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=80,
    phases=[Phase.generate],  # Shrinking a type takes a minute.
    suppress_health_check=list(HealthCheck),
)
@given(st.data())
def test_what_arrives_behaves_as_what_was_sent(data):
    kind = data.draw(kinds(3))
    sent = data.draw(kind.values)
    codec = PayloadCodec("Generated", [PayloadField("value", kind.annotation, True)])
    text = codec.encode({"value": sent})
    assert [*json.loads(text)] == ["value"]  # Version 0.1.0 refuses any other key.
    assert behaviour(codec.decode(text)["value"]) == behaviour(sent)
