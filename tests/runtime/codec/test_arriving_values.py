"""What a job receives behaves as what was pushed, also after a deploy has changed its models."""

import collections
import dataclasses
import enum
import functools
import itertools
import json
import math
import types
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Annotated, Any, NamedTuple, NotRequired
from uuid import UUID, uuid4
from zoneinfo import ZoneInfo

import dateutil.tz
import numpy
import pydantic
import pytest
from pydantic import AliasChoices, AliasPath, BaseModel, Field, SecretStr, create_model
from typing_extensions import TypedDict

from queuety_codec.json_form import json_text
from queuety_core import Dispatchable, PayloadError, job
from queuety_flows import Chain


def carrier(annotation, received):
    """Define the job `Carrier`. Defining it again stands for a deploy."""

    def handle(self):
        received.append(self.value)

    namespace = {"__annotations__": {"value": annotation}, "handle": handle, "__module__": __name__}
    return type("Carrier", (Dispatchable,), namespace)


def arrival(app, annotation, value, deployed=None):
    received = []
    app.push(carrier(annotation, received)(value=value))
    carrier(deployed or annotation, received)
    record = app.process_next()
    assert record.state == "done", record.reason
    return received[0]


class Change(BaseModel):
    id: UUID = Field(default_factory=uuid4)
    name: str | None = None
    email: str | None = None


def test_a_partial_update_stays_partial_and_keeps_its_made_id_on_every_driver(app):
    sent = Change(name="Bo")
    received = arrival(app, Change, sent)
    assert (received, received.model_fields_set) == (sent, {"name"})
    assert app.get(1).payload == {"value": {"id": str(sent.id), "name": "Bo", "email": None}}


def test_a_partial_update_stays_partial_later_in_a_chain(memory):
    received = []
    send = carrier(Change, received)
    Chain(send(value=Change()), send(value=Change(email=None))).dispatch()
    assert [memory.process_next().state for _ in range(2)] == ["done", "done"]
    assert [change.model_fields_set for change in received] == [set(), {"email"}]


def test_a_job_that_is_a_model_knows_which_fields_were_set(memory):
    @job
    class Update(Change):
        def handle(self):
            return [str(self.id), *self.model_fields_set]

    sent = Update(name="Bo")
    memory.push(sent)
    memory.push(Update, {"email": "a@b"})
    assert memory.process_next().result == [str(sent.id), "name"]
    assert memory.process_next().result[1:] == ["email"]


def test_a_model_that_refuses_its_own_defaults_is_taken(memory):
    class Choice(BaseModel):
        id: UUID = Field(default_factory=uuid4)
        card: str = None
        iban: str = None

    sent = Choice(card="4242")
    received = arrival(memory, Choice, sent)
    assert (received, received.model_fields_set) == (sent, {"card"})


def test_an_unset_field_keeps_its_value_when_a_deploy_changes_the_default(memory):
    old, new = (create_model("Options", dry_run=(bool, default)) for default in (True, False))
    received = arrival(memory, old, old(), deployed=new)
    assert (received.dry_run, received.model_fields_set) == (True, set())


def options_types(field):
    model = create_model("Options", __config__={"frozen": True}, **{field: (bool, False)})
    plain = dataclasses.make_dataclass("Options", [(field, bool, False)])
    typed = TypedDict("Options", {field: NotRequired[bool]})
    outer = [create_model("Outer", inner=(kind, ...)) for kind in (model, plain, typed)]
    checked = pydantic.dataclasses.dataclass(plain)
    return [model, checked, dict[int, list[model | None]], frozenset[model], *outer]


def test_a_job_waits_when_a_deploy_renames_a_nested_field(memory):
    stored = {"dry_run": True}
    values = [stored, stored, {1: [None, stored]}, [stored], *[{"inner": stored}] * 3]
    old, new = options_types("dry_run"), options_types("preview")
    for before, after, value in zip(old, new, values, strict=True):
        memory.push(carrier(before, []), {"value": value})
        carrier(after, [])
        record = memory.process_next()
        assert record.state == "pending", before
        assert 'dry_run"' in record.reason


def test_a_deploy_may_provide_for_a_renamed_field(memory):
    class Aliased(BaseModel):
        preview: bool = Field(False, validation_alias=AliasChoices("preview", "dry_run"))

    class Migrating(BaseModel):
        preview: bool = False

        @pydantic.model_validator(mode="before")
        @classmethod
        def rename(cls, data):
            return {"preview": data["dry_run"]}

    class Ignoring(BaseModel, extra="ignore"):
        preview: bool = True

    old = create_model("Options", dry_run=(bool, False))
    for new in (Aliased, Migrating, Ignoring):
        assert arrival(memory, old, old(dry_run=True), deployed=new).preview


def test_a_stored_value_is_not_dropped_when_a_deploy_gives_its_field_an_alias(memory):
    old = create_model("Options", dry_run=(bool, False))
    new = create_model("Options", dry_run=(bool, Field(False, alias="dryRun")))
    assert arrival(memory, old, old(dry_run=True), deployed=new).dry_run


def test_a_job_can_be_built_from_the_record_of_a_model_with_one_way_aliases(memory):
    class Row(BaseModel):
        city: str = Field("", validation_alias=AliasPath("address", 0), serialization_alias="City")

    sent = Row(address=["Oulu"])
    assert arrival(memory, Row, sent) == sent
    record = memory.get(1)
    assert memory.build(record.name, record.payload).value == sent


def test_a_set_of_models_with_one_way_aliases_is_taken(memory):
    class Tag(BaseModel, frozen=True):
        label: str = Field("", validation_alias="Label")

    sent = frozenset({Tag(Label="a"), Tag(Label="b"), Tag()})
    received = arrival(memory, frozenset[Tag], sent)
    assert {tag.label: len(tag.model_fields_set) for tag in received} == {"a": 1, "b": 1, "": 0}


def test_a_default_that_was_stored_under_an_alias_that_is_never_read_still_decodes(memory):
    class Row(BaseModel):
        size: int = Field(3, serialization_alias="Size")

    name = memory.job_type(carrier(Row, [])).name
    assert memory.build(name, {"value": {"Size": 3}}).value == Row()


@pytest.mark.parametrize("fold", [0, 1])
def test_a_time_in_the_repeated_hour_arrives_in_its_zone(memory, fold):
    at = datetime(2026, 10, 25, 2, 30, fold=fold, tzinfo=ZoneInfo("Europe/Berlin"))
    [(key, [item])] = arrival(memory, dict[datetime, set[datetime]], {at: {at}}).items()
    assert repr(key) == repr(item) == repr(at)


NINE_IN_BERLIN = time(9, tzinfo=ZoneInfo("Europe/Berlin"))
BERLIN_IN_1880 = datetime(1880, 1, 1, tzinfo=ZoneInfo("Europe/Berlin"))
Counts = collections.defaultdict[str, int]
Recent = collections.deque[int]


class Opening(BaseModel):
    at: time = NINE_IN_BERLIN


class Slot(NamedTuple):
    at: time
    label: str


@pytest.mark.parametrize(
    ("annotation", "sent"),
    [
        (time, NINE_IN_BERLIN),
        (datetime, BERLIN_IN_1880),
        (datetime, datetime(2030, 10, 27, 2, 30, fold=1)),
        (datetime, datetime(2030, 3, 31, 2, 30, tzinfo=ZoneInfo("Europe/Berlin"))),  # Skipped.
        (Any, [BERLIN_IN_1880, {"at": NINE_IN_BERLIN}]),
        (set[time], {NINE_IN_BERLIN}),
        (dict[time, int], {NINE_IN_BERLIN: 1, time(8): 2}),
        (list[Opening], [Opening(), Opening(at=time(8))]),
        (Sequence[Slot], [Slot(NINE_IN_BERLIN, "a")]),
        (Recent | time, NINE_IN_BERLIN),
        (pydantic.RootModel[list[Opening]], pydantic.RootModel[list[Opening]]([Opening()])),
    ],
)
def test_a_named_zone_is_kept_wherever_it_stands(memory, annotation, sent):
    assert repr(arrival(memory, annotation, sent)) == repr(sent)


def test_each_item_of_a_set_keeps_its_own_zone(memory):
    zones = ["Europe/Berlin", "Europe/Rome", "Asia/Tokyo", "UTC"]
    sent = {datetime(2030, 1, day, tzinfo=ZoneInfo(zone)) for day, zone in enumerate(zones, 1)}
    assert sorted(map(repr, arrival(memory, set[datetime], sent))) == sorted(map(repr, sent))


def test_the_instant_stays_when_a_deploy_adds_a_validator_that_moves_it_to_another_zone(memory):
    sent = datetime(2030, 1, 2, 9, tzinfo=ZoneInfo("Europe/Berlin"))
    in_utc = Annotated[datetime, pydantic.AfterValidator(lambda at: at.astimezone(UTC))]
    assert arrival(memory, datetime, sent, deployed=in_utc) == sent


def test_pushes_that_differ_only_in_what_json_cannot_say_are_different_unique_jobs(memory):
    class Patch(BaseModel):
        name: str | None = None
        email: str | None = None

    @job(unique=True)
    def update(patch: Patch, extra=None): ...

    def ids():
        patches = [Patch(name="Bo"), Patch(name="Bo", email=None)]
        extras = ["2030-01-02", date(2030, 1, 2), [1], (1,)]
        return [update.dispatch(patch, extra) for patch in patches for extra in extras]

    assert ids() == ids() == [*range(1, 9)]


WITH_RULES = datetime(2030, 1, 2, tzinfo=dateutil.tz.tzstr("CET-1CEST"))
WITH_SECONDS = datetime(2030, 1, 2, tzinfo=timezone(timedelta(seconds=90)))


class Corner(enum.Enum):
    ORIGIN = (0, 0)


@dataclasses.dataclass
class Tally:
    seen: int = dataclasses.field(default=0, init=False)


@pytest.mark.parametrize(
    ("annotation", "sent", "cause"),
    [
        (datetime, WITH_RULES, "zone would be lost"),
        (Any, {"at": [WITH_RULES]}, "zone would be lost"),
        (tuple[float, datetime], (numpy.float32(1), WITH_RULES), "zone would be lost"),
        (datetime, WITH_SECONDS, "offset has seconds"),
        (Recent, collections.deque([1], maxlen=2), "maxlen"),
        (dict[str, Recent], {"a": collections.deque(maxlen=0)}, "maxlen"),
        (Counts, collections.defaultdict(lambda: 5), "default_factory"),
        (Counts, collections.defaultdict(itertools.count().__next__), "default_factory"),
        (Counts, collections.defaultdict(lambda: 1 // 0), "default_factory"),
        (dict[tuple[int, int], int], {(1, 2): 3}, "a tuple key"),
        (dict[int | None, int], {None: 1}, "a None key"),
        (dict[str | None, int], {None: 1}, "a None key"),
        (list[Corner], [Corner.ORIGIN], "Corner, whose tuple value"),
        (Decimal | None, Decimal("NaN"), "allow_inf_nan"),
        (list[Tally], [Tally()], "Tally.seen has init=False"),
    ],
)
def test_what_json_cannot_hold_is_refused_with_its_field_and_cause(memory, annotation, sent, cause):
    with pytest.raises(PayloadError, match=f'field "value" .*{cause}') as caught:
        memory.push(carrier(annotation, [])(value=sent))
    assert cause in caught.value.fields["value"]


def test_a_push_with_a_mapping_refuses_lost_state_too(memory):
    with pytest.raises(PayloadError, match="zone would be lost"):
        memory.push(carrier(datetime, []), {"value": WITH_RULES})


@pytest.mark.parametrize("factory", [int, float, lambda: 0, None])
def test_a_defaultdict_that_gives_the_annotated_default_is_taken(memory, factory):
    received = arrival(memory, Counts, collections.defaultdict(factory, a=1))
    assert (received["a"], received["missing"]) == (1, 0)


def test_values_next_to_those_that_are_refused_are_taken(memory):
    assert arrival(memory, Recent, collections.deque([1])) == collections.deque([1])
    assert arrival(memory, time, time(9, tzinfo=ZoneInfo("UTC"))) == time(9, tzinfo=UTC)
    any_decimal = Annotated[Decimal, Field(allow_inf_nan=True)]
    assert arrival(memory, any_decimal, Decimal("NaN")).is_nan()


def test_state_that_the_jobs_own_code_puts_back_is_no_obstacle(memory):
    class Window(Dispatchable):
        recent: Recent

        def __post_init__(self):
            self.recent = collections.deque(self.recent, maxlen=2)

        def handle(self):
            return self.recent.maxlen

    memory.push(Window(recent=[1]))
    assert memory.process_next().result == 2
    bounded = Annotated[Recent, pydantic.AfterValidator(lambda d: collections.deque(d, maxlen=2))]
    assert arrival(memory, bounded, collections.deque([1], maxlen=2)).maxlen == 2


def test_a_decorated_function_keeps_the_state_of_a_default_that_was_left_out(memory):
    def logged(function):
        return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))

    @job
    @logged
    def open_shop(at: time = NINE_IN_BERLIN):
        return str(at.tzinfo)

    open_shop.dispatch()
    record = memory.process_next()
    assert (record.payload, record.result) == ({"at": "09:00:00"}, "Europe/Berlin")


class Rendered(str):
    def __str__(self):
        return self


class LazyText:
    def casefold(self): ...

    def __str__(self):
        return "hello"


class Size(str, enum.Enum):  # noqa: UP042
    BIG = "big"


class Frozen(datetime):
    pass


@dataclasses.dataclass(frozen=True)
class Mail:
    html: str


class Totals(TypedDict):
    mean: float


@pytest.mark.parametrize(
    ("annotation", "sent", "expected"),
    [
        (str, Rendered("<p>"), "<p>"),
        (Any, {"html": [Rendered("<p>"), LazyText()]}, {"html": ["<p>", "hello"]}),
        (Any, (numpy.float64(0.5), numpy.int64(2)), (0.5, 2)),
        (Sequence[str], collections.deque([Rendered("a")]), ["a"]),
        (Mapping[str, int], types.MappingProxyType({"a": 1}), {"a": 1}),
        (str | None, LazyText(), "hello"),
        (Annotated[str, Field(max_length=3)], Size.BIG, "big"),
        (
            dict[str, set[str]],
            collections.defaultdict(set, {Size.BIG: {Size.BIG}}),
            {"big": {"big"}},
        ),
        (dict[str, int], collections.Counter("aa"), {"a": 2}),
        (tuple[int, float, bool], (numpy.int64(1), numpy.float32(2), numpy.True_), (1, 2.0, True)),
        (Totals, {"mean": numpy.float64(0.1)}, {"mean": 0.1}),
        (list[Mail], [Mail(Rendered("<p>"))], [Mail("<p>")]),
        (datetime, Frozen(2030, 1, 2), datetime(2030, 1, 2)),
        (tuple[Size, str], (Size.BIG, Size.BIG), (Size.BIG, "big")),
    ],
)
def test_a_subclass_arrives_as_the_annotated_type(memory, annotation, sent, expected):
    assert repr(arrival(memory, annotation, sent)) == repr(expected)


def test_rendered_text_is_taken_in_meta_and_by_a_job_that_is_pushed_by_name(memory):
    record = memory.get(
        memory.push("elsewhere.Job", {"a": Rendered("<p>")}, meta={"b": LazyText()})
    )
    assert (record.payload, record.meta) == ({"a": "<p>"}, {"b": "hello"})


def test_a_subclass_and_its_plain_value_are_one_unique_job(memory):
    @job(unique=True)
    def score(value: float, label: str): ...

    assert score.dispatch(numpy.float32(1), LazyText()) == score.dispatch(1.0, "hello")


class Account(BaseModel):
    password: SecretStr


class Derived(BaseModel):
    @pydantic.computed_field
    def token(self) -> SecretStr:
        return SecretStr("hunter2")


def stored(value):
    return json.loads(json_text(value, "The value", 10_000))


@pytest.mark.parametrize(
    "value",
    [
        SecretStr("hunter2"),
        [{"key": pydantic.SecretBytes(b"hunter2")}],
        {SecretStr("hunter2"): 1},
        (Account(password="hunter2"),),
        Derived(),
        {"accounts": iter([Account(password="hunter2")])},
    ],
)
def test_a_secret_is_never_stored_as_its_mask(value):
    with pytest.raises(PayloadError, match=r"(?i)secret") as caught:
        stored(value)
    assert "hunter2" not in str(caught.value)


def test_a_secret_that_its_model_reveals_or_leaves_out_is_no_obstacle():
    class Revealing(Account):
        owner: Any = Field(None, exclude=True)

        @pydantic.field_serializer("password")
        def reveal(self, password):
            return password.get_secret_value()

    account = Revealing(password="hunter2")
    account.owner = account
    assert stored(account) == {"password": "hunter2"}
    assert stored(["*" * 10, date(2030, 1, 2)]) == ["*" * 10, "2030-01-02"]


def test_numpy_scalars_are_stored_as_plain_values():
    value = {numpy.int8(1): [numpy.int64(2), numpy.float32(0.5), numpy.True_, numpy.str_("a")]}
    assert repr(stored(value)) == "{'1': [2, 0.5, True, 'a']}"
    with pytest.raises(PayloadError, match="datetime64"):
        stored(numpy.datetime64(1, "ns"))


def test_nan_in_a_model_is_not_stored_as_none():
    model = create_model("Scores", scores=(list[float | None], ...))
    assert stored([model(scores=[math.nan, None, -math.inf])]) == [
        {"scores": ["NaN", None, "-Infinity"]}
    ]


@pytest.mark.parametrize(
    "value", [NINE_IN_BERLIN, {NINE_IN_BERLIN: 1}, [Opening()], {"at": BERLIN_IN_1880}]
)
def test_a_time_is_never_shown_without_its_offset(value):
    with pytest.raises(PayloadError, match="would be lost"):
        stored(value)


def test_a_zone_that_its_model_writes_out_is_no_obstacle():
    class Named(Opening):
        @pydantic.field_serializer("at")
        def with_zone(self, at):
            return f"{at} {at.tzinfo}"

    assert stored([Named(), time(9, tzinfo=UTC)]) == [{"at": "09:00:00 Europe/Berlin"}, "09:00:00Z"]


def test_keys_that_are_one_in_json_are_refused():
    with pytest.raises(PayloadError, match="two keys"):
        stored([{1: "a", "1": "b"}])
