import dataclasses
import enum
import functools
import pickle
import subprocess
import sys
from datetime import date, timedelta
from typing import ClassVar

import pydantic
import pytest

from queuety_core import Dispatchable, InvalidArgument, Job, PayloadError, UnknownJob, job


class Send(Dispatchable, queue="emails", priority=3, max_attempts=2):
    to: str
    subject: str = "Hi"
    tags: list[str] = dataclasses.field(default_factory=list)
    sender: ClassVar[str] = "shop"

    def handle(self):
        return [self.to, self.subject, self.tags]


@job(queue="images")
def resize(path: str, width: int = 800, *, day: "date | None" = None):
    """Make it smaller."""
    return [path, width, day and day.year]


def stored(app, job_id):
    record = app.get(job_id)
    return record.queue, record.priority, record.max_attempts


def test_fields_are_the_payload_and_keywords_the_options(memory):
    record = memory.get(Send(to="a").dispatch())
    assert record.name == f"{__name__}.Send"
    assert record.payload == {"to": "a", "subject": "Hi", "tags": []}
    assert stored(memory, record.id) == ("emails", 3, 2)
    assert isinstance(Send(to="a"), Job)


def test_a_job_without_options_gets_the_defaults(memory):
    class Plain(Dispatchable):
        def handle(self): ...

    assert stored(memory, Plain().dispatch()) == ("default", 0, 5)


def test_a_field_may_be_named_like_an_option(memory):
    class Odd(Dispatchable, queue="real"):
        queue: str
        name: str
        json: int
        self: int

        def handle(this):
            return [this.queue, this.name, this.json, this.self]

    Odd(queue="field", name="n", json=1, self=2).dispatch()
    assert memory.process_next("real").result == ["field", "n", 1, 2]


def test_a_subclass_inherits_all_options_but_the_name(memory):
    class Named(Send, name="mail.named", unique=True):
        pass

    class Child(Named, priority=9):
        cc: str = ""

    assert memory.get(Named(to="a").dispatch()).name == "mail.named"
    child = Child(to="a").dispatch()
    assert memory.get(child).name.endswith("<locals>.Child")
    assert stored(memory, child) == ("emails", 9, 2)
    assert Child(to="a").dispatch() == child


def test_a_base_without_handle_only_carries_options(memory):
    class Base(Dispatchable, queue="base"):
        pass

    with pytest.raises(UnknownJob, match="no handle"):
        Base().dispatch()
    assert not any(name.endswith(Base.__qualname__) for name in memory.job_names())


def test_a_function_can_be_called_dispatched_or_made_an_object(memory):
    assert resize("a.png") == ["a.png", 800, None]
    assert (resize.__name__, resize.__doc__) == ("resize", "Make it smaller.")
    assert memory.stats().pending == 0
    resize.dispatch("b.png", day=date(2030, 1, 2))
    memory.push(resize.job("c.png", 10), priority=1)
    results = [memory.process_next("images").result for _ in range(2)]
    assert results == [["c.png", 10, None], ["b.png", 800, 2030]]
    with pytest.raises(TypeError, match="path"):
        resize.dispatch()


def test_a_function_may_be_async_unannotated_or_wrapped(memory):
    def doubled(function):
        @functools.wraps(function)
        async def wrapper(*args, **kwargs):
            return 2 * await function(*args, **kwargs)

        return wrapper

    @job
    @doubled
    async def add(self, delay=1):
        return self + delay

    add.dispatch(self=2, delay=3)
    assert memory.process_next().result == 10


def test_dataclasses_and_models_can_be_jobs(memory):
    @job(queue="q")
    @dataclasses.dataclass(frozen=True, slots=True)
    class Data:
        day: date

        def handle(self):
            return self.day.year

    @job(queue="q")
    class Model(pydantic.BaseModel):
        day: date = pydantic.Field(alias="Day")
        copies: int = pydantic.Field(1, gt=0)

        def handle(self):
            return self.day.year * self.copies

    memory.push_many([Data(date(2030, 1, 1)), Model(Day=date(2031, 1, 1))])
    memory.push(Model, {"day": "2032-01-01", "copies": 2})
    assert [memory.process_next("q").result for _ in range(3)] == [2030, 2031, 4064]
    with pytest.raises(PayloadError, match=r'"copies".*greater than 0'):
        memory.push(Model, {"day": "2032-01-01", "copies": 0})


def test_decorating_a_dispatchable_keeps_its_name_and_adds_middleware(memory):
    seen = []

    class Note:
        def handle(self, job, next):
            seen.append("middleware")
            next(job)

    @job(middleware=[Note()])
    class Both(Dispatchable, name="both", priority=4):
        def handle(self):
            seen.append("job")

    Both().dispatch()
    record = memory.process_next()
    assert (record.name, record.priority, seen) == ("both", 4, ["middleware", "job"])


def test_a_job_that_would_be_rebuilt_with_other_values_is_refused(memory):
    class Price(Dispatchable):
        cents: int

        def __post_init__(self):
            self.cents *= 100

        def handle(self): ...

    @job
    class Open(pydantic.BaseModel, extra="allow"):
        email: str

        @pydantic.field_validator("email")
        @classmethod
        def lowered(cls, email):
            if "@" not in email:
                raise ValueError("needs an @")
            return email.lower()

        def handle(self): ...

    with pytest.raises(PayloadError, match='"cents" would not be the same'):
        Price(cents=3).dispatch()
    with pytest.raises(PayloadError, match='"cc" would not be the same'):
        memory.push(Open(email="a@b", cc="x"))
    with pytest.raises(PayloadError, match=r"payload: email: Value error, needs an @$"):
        memory.push(Open, {"email": "secret"})
    assert memory.get(memory.push(Open(email="A@B"))).payload == {"email": "a@b"}


@pytest.mark.parametrize("method", ["handle", "middleware", "failed", "dispatch"])
def test_a_field_named_like_a_method_is_refused(method):
    namespace = {"__annotations__": {method: str}, "handle": lambda self: None}
    with pytest.raises(InvalidArgument, match=f'field "{method}"'):
        type("Bad", (Dispatchable,), namespace)
    with pytest.raises(InvalidArgument, match=f'field "{method}"'):
        job(dataclasses.dataclass(type("Bad", (), namespace)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"queue": ""}, "queue must be a non-empty string"),
        ({"queue": "q" * 256}, "the limit is 255"),
        ({"queue": "a\nb"}, "control characters"),
        ({"name": ""}, "name must be a non-empty string"),
        ({"name": "x:failed"}, "must not end in"),
        ({"priority": 1.5}, "priority must be a whole number"),
        ({"priority": 2**31}, "priority must be a whole number"),
        ({"max_attempts": 0}, "max_attempts must be a whole number from 1"),
        ({"max_attempts": True}, "max_attempts must be a whole number"),
        ({"backoff": "10"}, "backoff must be seconds or a timedelta, not '10'"),
        ({"backoff": []}, "empty list"),
        ({"backoff": [1, timedelta(seconds=-1)]}, "zero or more"),
        ({"backoff": float("nan")}, "zero or more"),
    ],
)
def test_a_bad_option_is_refused_where_the_job_is_defined(options, message):
    with pytest.raises(InvalidArgument, match=message):

        class Bad(Dispatchable, **options):
            def handle(self): ...


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"qeue": "a"}, 'Bad: There is no option "qeue". Did you mean "queue"'),
        ({"debonce": 5}, 'no option "debonce". Did you mean "debounce"'),
        ({"unique": 1}, "Bad: unique must be"),
        ({"unique_until": "done"}, '"ended" or "started"'),
    ],
)
def test_any_other_option_is_checked_at_the_first_push_and_by_check(app, options, message):
    class Bad(Dispatchable, **options):
        def handle(self): ...

    with pytest.raises(InvalidArgument, match=message):
        app.push(Bad())
    with pytest.raises(InvalidArgument, match=message):
        app.check()


def test_what_cannot_be_a_job_is_refused_with_the_fix():
    class Layer:
        def handle(self, job, next): ...

    def starred(*paths): ...

    def generator():
        yield

    for target, options, message in [
        ("name", {}, "by name"),
        (lambda: 1, {}, "made with def"),
        (functools.partial(starred), {}, "made with def"),
        (starred, {}, r"\*paths"),
        (generator, {}, "uses yield"),
        (Layer, {}, "dataclass or a pydantic model"),
        (dataclasses.make_dataclass("Idle", []), {}, r"needs a handle\(\)"),
        (starred, {"middleware": Layer()}, "must be a list"),
        (starred, {"middleware": [Layer]}, "must be a list of objects"),
    ]:
        with pytest.raises(InvalidArgument, match=message):
            job(target, **options)


def test_a_hand_written_init_is_refused_since_its_values_would_be_lost():
    with pytest.raises(InvalidArgument, match="defines __init__"):

        class Old(Dispatchable):
            def __init__(self, to):
                self.to = to


def test_two_jobs_cannot_share_a_name():
    @job(name="twin")
    def first(): ...

    with pytest.raises(InvalidArgument, match=r'second and .*first are both named "twin"'):

        @job(name="twin")
        def second(): ...


def test_a_script_names_its_jobs_as_a_worker_imports_them(tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/__init__.py").touch()
    (tmp_path / "shop/tasks.py").write_text(
        "from queuety_core import job\nfrom queuety_core.jobs import registry\n"
        "@job\ndef ping(): ...\nprint(*registry.by_name)"
    )
    for arguments in (["shop/tasks.py"], ["-m", "shop.tasks"]):
        assert subprocess.check_output([sys.executable, *arguments]) == b"shop.tasks.ping\n"


@pytest.mark.parametrize(
    ("attribute", "advice"),
    [
        ({"queue": "mail"}, "as a class keyword or to @job: `queue='mail'`"),
        ({"max_attempts": 1}, "`max_attempts=1`"),
        ({"middleware": []}, "def middleware"),
        ({"subject": "Bye"}, "annotate it"),
    ],
)
def test_an_attribute_that_would_have_no_effect_is_refused(attribute, advice):
    with pytest.raises(InvalidArgument, match=advice):
        type("Habit", (Send,), attribute)


def test_a_decorated_class_cannot_set_an_option_as_an_attribute_either():
    @dataclasses.dataclass
    class Habit:
        queue = "mail"

        def handle(self): ...

    with pytest.raises(InvalidArgument, match="has no effect"):
        job(Habit)


def test_a_declared_constant_or_a_property_may_be_named_like_an_option(memory):
    class Base(Dispatchable):
        name: ClassVar[str]

    class Report(Base):
        name = "weekly"

        @property
        def priority(self):
            return "high"

        def handle(self):
            return [self.name, self.priority]

    Report().dispatch()
    assert memory.process_next().result == ["weekly", "high"]


def test_a_dispatchable_that_is_made_a_model_or_dataclass_too_is_told_what_to_do():
    with pytest.raises(InvalidArgument, match="Decorate the model with @job"):

        class Both(Dispatchable, pydantic.BaseModel):
            to: str

    with pytest.raises(InvalidArgument, match="Remove @dataclass"):
        dataclasses.dataclass(slots=True)(type("Slotted", (Dispatchable,), {}))


def test_a_function_is_pushed_with_a_payload_as_a_class_is(memory):
    memory.push(resize, {"path": "a.png", "day": "2030-01-02"})
    assert memory.process_next("images").result == ["a.png", 800, 2030]


def test_a_push_option_among_a_functions_arguments_is_shown_its_place(memory):
    with pytest.raises(TypeError, match=r"Write resize.options\(delay=...\).dispatch\(...\)"):
        resize.dispatch("a.png", delay=5)


def test_a_function_can_be_pickled_for_a_process_pool():
    assert pickle.loads(pickle.dumps(resize)) is resize


def test_a_function_can_be_registered_again_under_another_name(memory):
    again = job(name="resize.urgent", queue="urgent")(resize)
    assert memory.get(again.dispatch("a.png")).name == "resize.urgent"
    assert memory.process_next("urgent").result == ["a.png", 800, None]


def test_a_functions_job_can_be_sent_to_another_process():
    sent = resize.job("a.png", day=date(2030, 1, 2))
    assert pickle.loads(pickle.dumps(sent)) == sent


def test_a_field_whose_default_is_none_holds_none(memory):
    @job
    def export(limit: int = None):  # noqa: RUF013
        return [limit]

    export.dispatch()
    export.dispatch(3)
    assert [memory.process_next().result for _ in range(2)] == [[None], [3]]
    with pytest.raises(PayloadError, match='"limit"'):
        export.dispatch("many")


def test_a_needless_dataclass_decorator_keeps_a_fields_factory(memory):
    @dataclasses.dataclass
    class Tag(Dispatchable):
        tags: list[str] = dataclasses.field(default_factory=lambda: ["new"])

        def handle(self):
            return self.tags

    memory.push(Tag, {})
    assert memory.process_next().result == ["new"]


def test_an_enum_member_is_stored_as_its_text(memory):
    names = enum.Enum("Names", {"MAIL": "mail"}, type=str)
    record = memory.get(memory.push(names.MAIL, queue=names.MAIL))
    assert f"{record.name} {record.queue}" == "mail mail"
