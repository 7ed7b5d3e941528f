import asyncio
import contextlib
import dataclasses
import json
import logging
import random
import secrets
import sqlite3
import threading
import traceback
from datetime import date, datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import pytest
from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    RootModel,
    Secret,
    SecretBytes,
    SecretStr,
    field_serializer,
    model_serializer,
)
from typing_extensions import TypedDict

from queuety_core import (
    ConfigError,
    InvalidArgument,
    InvalidState,
    PayloadError,
    Query,
    Queuety,
    StoredValue,
    current,
    job,
)
from queuety_durable import child, signal, step, wait_for
from queuety_encryption import ENCRYPTED, encrypted_places
from queuety_flows import Chain, results
from queuety_schedule import schedules, set_schedule
from support.dashboard import client_for, text
from support.mysql_server import MysqlServer
from support.redis_server import RedisServer

OLD, NEW = random.Random(1).randbytes(32).hex(), secrets.token_urlsafe(32)
TEXT = "hunter2-swordfish"
S = SecretStr(TEXT)


def app_with(url, *keys, **settings):
    return Queuety(url, settings={"encryption": {"keys": [*keys]}, **settings})


@pytest.fixture
def app():
    with app_with("memory://", OLD) as app:
        yield app


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def any_app(request):
    with app_with(request.getfixturevalue(f"{request.param}_url"), OLD) as app:
        yield app


def drain(app):
    while app.process_next():
        pass


class Login(BaseModel):
    user: str = "ada"
    word: SecretStr = Field(alias="Word")
    salt: Annotated[SecretBytes, Field(max_length=20)] | None = None


class Revealing(BaseModel):
    word: SecretStr

    @field_serializer("word")
    def _reveal(self, word):
        return word.get_secret_value()


class Moving(BaseModel):
    word: SecretStr

    @model_serializer
    def _move(self):
        return {"other": self.word.get_secret_value()}


@dataclasses.dataclass
class Pair:
    name: str
    word: SecretStr


class Headers(TypedDict):
    word: SecretStr


class Birthday(Secret[date]):
    def _display(self):
        return TEXT


VALUES = {
    "text": (SecretStr, S),
    "empty": (SecretStr, SecretStr("")),
    "bytes": (SecretBytes, SecretBytes(b"\xff" + TEXT.encode())),
    "number": (Secret[int], Secret(4711)),
    "zoned": (Secret[datetime], Secret(datetime(2030, 1, 2, tzinfo=ZoneInfo("Europe/Oslo")))),
    "subclass": (Birthday, Birthday(date(1990, 1, 2))),
    "optional": (SecretStr | None, S),
    "list": (list[SecretStr], [S, SecretStr("other")]),
    "set": (set[SecretStr], {S, SecretStr("other"), SecretStr("third")}),
    "set of bytes": (frozenset[SecretBytes], frozenset(map(SecretBytes, [b"a", b"\xff"]))),
    "numbered": (dict[int, tuple[str, SecretStr]], {7: ("a", S)}),
    "model": (list[Login], [Login(Word=S, salt=TEXT.encode())] * 7),
    "binary in a model": (Login, Login(Word=S, salt=b"\xff" * 20)),
    "root": (RootModel[list[SecretStr]], RootModel[list[SecretStr]]([S])),
    "revealing": (Revealing, Revealing(word=S)),
    "dataclass": (Pair, Pair("a", S)),
    "typed dict": (Headers, {"word": S}),
    "secret model": (Secret[Login], Secret(Login(user=TEXT, Word=S))),
    "secret of anything": (Secret[dict[str, Any]], Secret({TEXT: date(2030, 1, 2)})),
    "untyped": (Any, {"a": [S, (SecretBytes(b"\xff"), 1)], "b": Secret({TEXT: {1, 2}})}),
}


@pytest.mark.parametrize("case", VALUES)
def test_a_secret_is_stored_encrypted_and_arrives_as_it_was(app, case):
    annotation, sent = VALUES[case]
    got = []

    @job(name=f"echo {case}")
    def echo(value: annotation, user: str) -> annotation:
        got.append(value)
        return value

    id = echo.dispatch(sent, "ada")
    drain(app)
    record = app.get(id)
    assert got == [sent]
    assert app.decode(record.stored_result, returned_by=record.name) == sent
    assert record.payload["user"] == "ada"
    for stored in (record.stored_payload, record.stored_result):
        assert ENCRYPTED in stored.text
        assert TEXT not in repr(stored)
        assert TEXT.encode().hex() not in repr(stored)


@job
def log_in(word: SecretStr, user: str = "ada"):
    return word


def test_the_rest_of_a_payload_stays_searchable(app):
    id = app.push(log_in, {"word": TEXT, "user": "grace"})
    [record] = app.jobs(payload={"user": "grace"})
    assert (record.id, record.payload) == (id, {"word": ENCRYPTED, "user": "grace"})
    assert encrypted_places(record.stored_payload) == [("word",)]
    with pytest.raises(PayloadError, match="only stands for a secret"):
        app.push(record.name, record.payload)


@pytest.mark.parametrize("value", [S, SecretBytes(TEXT.encode()), Secret(4711)])
def test_without_keys_a_secret_is_refused_with_the_remedy(value):
    @job
    def keep(value: Any): ...

    with Queuety("memory://") as app:
        for store in (keep.dispatch, app.encode, lambda it: app.push("elsewhere", {"a": it})):
            with pytest.raises(PayloadError, match=r"\[encryption\] keys.*queuety keys --new"):
                store(value)


@pytest.mark.parametrize(
    ("annotation", "value"), [(Moving, Moving(word=S)), (Any, {S: 1}), (str, S)]
)
def test_a_secret_that_cannot_arrive_is_refused_and_not_stored_plain(app, annotation, value):
    @job
    def keep(value: annotation): ...

    with pytest.raises(PayloadError) as caught:
        keep.dispatch(value)
    assert TEXT not in str(caught.value)


def test_a_result_without_its_annotation_does_not_show_its_secret(app):
    @job
    def reveal():
        return Revealing(word=S)

    reveal.dispatch()
    assert TEXT not in repr(record := app.process_next())
    assert "Annotate" in record.reason


def test_a_process_without_the_class_encrypts_what_may_be_secret(app):
    all_of_it = app.push("late", {"word": TEXT, "user": "ada"})
    told = app.push("late", {"word": S, "user": "ada"})
    assert app.get(all_of_it).payload == {"word": ENCRYPTED, "user": ENCRYPTED}
    assert app.get(told).payload == {"word": ENCRYPTED, "user": "ada"}
    got = []

    @job(name="late")
    def late(word: SecretStr, user: str):
        got.append((word, user))

    drain(app)
    assert got == [(S, "ada")] * 2


@pytest.mark.parametrize(("kind", "error"), [(SecretStr, ValueError), (Secret[str], KeyError)])
def test_a_validator_does_not_echo_a_secret(app, kind, error):
    def refuse(word):
        raise error(f"{word.get_secret_value()} is too weak")

    @job
    def strict(word: Annotated[kind, AfterValidator(refuse)]): ...

    for push in (lambda: strict.dispatch(kind(TEXT)), lambda: app.push(strict, {"word": TEXT})):
        with pytest.raises(PayloadError, match="is too weak") as caught:
            push()
        assert TEXT not in "".join(traceback.format_exception(caught.value))
        assert TEXT not in repr(caught.value.fields)


def test_secrets_of_steps_children_and_signals_arrive_and_are_masked(any_app, caplog):
    @job(max_attempts=1)
    def parent():
        found = [
            step("a", lambda: SecretStr("from-step")),
            child("b", log_in.job(SecretStr("from-child"))),
            wait_for("c"),
        ]
        said = " ".join(each.get_secret_value() for each in found)
        current().progress(0.5, said)
        raise RuntimeError(said)

    id = parent.dispatch()
    for _ in range(2):
        signal(any_app, id, "c", SecretStr("from-signal"))
    with pytest.raises(InvalidState, match="another value"):
        signal(any_app, id, "c", SecretStr("different"))
    drain(any_app)
    assert any_app.get(id).error == "RuntimeError: •••••• •••••• ••••••"
    kept = repr([any_app.jobs(), any_app.scan("")])
    assert not any(word in kept for word in ("from-child", "from-signal", "from-step"))


def test_a_flow_hands_on_secrets_and_is_unique_by_them(any_app):
    got = []

    @job
    def after(word: SecretStr):
        got.append((word, results()))

    def flow(word):
        return Chain(any_app.prepare(log_in.job(S)), after.job(word)).dispatch(unique=True)

    assert flow(S) == flow(S) != flow(SecretStr("other"))
    assert TEXT not in repr(any_app.scan(""))
    drain(any_app)
    assert got == [(S, [S]), (SecretStr("other"), [S])]


@job(unique=True, group_by="word")
def once(word: SecretStr, more: Any = None): ...


def test_equal_secrets_are_equal_and_others_differ(any_app):
    first = any_app.transact(lambda tx: tx.push(once.job(S)))
    assert first == once.dispatch(S) == any_app.push(once, {"word": TEXT})
    others = [
        once.dispatch(SecretStr("other")),
        once.dispatch(S, [S]),
        once.dispatch(S, [Secret(1)]),
    ]
    assert len({first, *others}) == 4
    groups = [any_app.get(id).group for id in (first, *others)]
    assert groups[0] == groups[2] != groups[1]


def test_a_fingerprint_takes_the_key_to_make():
    made = [app_with("memory://", key).prepare(once.job(S)) for key in (OLD, NEW)]
    assert made[0].unique_key != made[1].unique_key
    assert made[0].group != made[1].group


def test_unique_keys_and_groups_outlast_a_rotation(sqlite_url):
    ids = []
    for keys in ([OLD], [NEW, OLD], [NEW]):
        with app_with(sqlite_url, *keys) as app:
            ids.append(once.dispatch(S))
            app.plugins.hook.queuety_worker_started(app=app)
            app.plugins.hook.queuety_worker_stopped(app=app)
    assert len(set(ids)) == 1


def test_a_secret_joins_the_callers_transaction_and_goes_through_aio(tmp_path, sqlite_url):
    with app_with(sqlite_url, OLD) as app:
        app.jobs()
        with contextlib.closing(sqlite3.connect(tmp_path / "jobs.db")) as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            id = app.push(once.job(S), connection=connection)
        assert asyncio.run(app.aio.push(once.job(S))) == id


def test_failed_and_undo_wait_for_a_missing_key(sqlite_url, monkeypatch):
    got = []

    @job(max_attempts=1)
    @dataclasses.dataclass
    class Failing:
        word: SecretStr

        def handle(self):
            step("a", lambda: self.word, undo=got.append)
            raise RuntimeError

        def failed(self, error):
            got.append(self.word)

    with app_with(sqlite_url, OLD) as app, app_with(sqlite_url, NEW) as other:
        app.push(Failing(S))
        with monkeypatch.context() as patch:  # As if the process had died just before failed().
            patch.setattr("queuety_worker.inline.is_failed_hook", lambda name: False)
            app.process_next()
        drain(other)
        waiting = app.jobs(state="pending")
        assert [(each.attempts, "lacks" in each.reason) for each in waiting] == [(0, True)] * 2
        for each in waiting:
            app.run_now(each.id)
        drain(app)
    assert got == [S, S]


@pytest.mark.parametrize("source", ["step", "child"])
def test_a_job_waits_for_the_key_of_a_value_that_is_not_its_payload(sqlite_url, source):
    @job(max_attempts=1)
    def patient():
        word = step("a", lambda: S) if source == "step" else child("a", log_in.job(S))
        wait_for("go")
        return word == S

    with app_with(sqlite_url, OLD) as app:
        id = patient.dispatch()
        drain(app)
        signal(app, id, "go")
        for keys in ([NEW], []):
            with app_with(sqlite_url, *keys) as other:
                drain(other)
            assert "can decrypt a secret" in app.why(id)
            assert [found.id for found in app.jobs(pending="encryption")] == [id]
            assert (app.get(id).state, app.get(id).attempts) == ("pending", 0)
            app.run_now(id)
        drain(app)
        assert app.get(id).result is True


def test_a_sequence_goes_by_a_secret_without_storing_it(app):
    words = [S, SecretStr(TEXT), SecretStr("other")]
    keys = [app.get(app.push(log_in.job(w), sequence_by="word")).options for w in words]
    assert keys[0] == keys[1] != keys[2]
    assert TEXT not in repr([keys, app.scan("")])


def test_a_process_without_the_class_makes_no_sequence_of_its_own_for_a_plain_field(app):
    with pytest.raises(InvalidArgument, match="Give sequence="):
        app.push("elsewhere", {"account": 7}, sequence_by="account")
    told = app.push("elsewhere", {"account": 7, "word": S}, sequence_by="account")
    assert app.get(told).options == {"sequence": "7"}
    ids = [app.push("elsewhere", {"account": n}, unique=True) for n in (7, 7, 8)]
    assert ids[0] == ids[1] != ids[2]


def test_a_debounced_job_runs_with_the_last_secret(any_app):
    got = []

    @job(unique="one", debounce=60)
    def renew(word: SecretStr):
        got.append(word)

    [only] = {renew.dispatch(word) for word in (SecretStr("earlier"), S)}
    assert TEXT not in repr([any_app.select(Query(), bodies=True), any_app.scan("")])
    any_app.run_now(only)
    drain(any_app)
    assert got == [S]


def test_a_stored_schedule_holds_no_secret(app):
    set_schedule(app, "n", log_in, {"word": TEXT}, every=60)
    assert TEXT not in repr(app.scan(""))
    assert schedules(app)[0].payload["word"] == ENCRYPTED


def test_the_api_encrypts_a_push_and_pages_show_only_its_place(app):
    @job(name="paying")
    def pay(password: SecretStr): ...

    client = client_for(app)
    pushed = client.post("/api/jobs", json={"name": "paying", "payload": {"password": TEXT}})
    assert pushed.status_code == 201, pushed.text
    id = pushed.json()["id"]
    assert client.get(f"/api/jobs/{id}").json()["payload"] == {"password": ENCRYPTED}
    assert ENCRYPTED in text(client.get(f"/jobs/{id}"))
    assert app.build("paying", app.get(id).stored_payload).password == S


@pytest.mark.slow
@pytest.mark.parametrize("start", [RedisServer, lambda: MysqlServer("mariadb")])
def test_a_long_secret_goes_through_the_other_drivers(start):
    word = SecretStr(TEXT * 40_000)

    @job(unique=True)
    def relay(word: SecretStr):
        return child("b", log_in.job(step("a", lambda: word)))

    with contextlib.closing(start()) as server, app_with(server.url, OLD) as app:
        id = app.transact(lambda tx: tx.push(relay.job(word)))
        assert relay.dispatch(word) == id
        drain(app)
        assert app.decode(app.get(id).stored_result) == word
        assert TEXT not in repr([app.jobs(), app.scan("")])


def test_a_changed_box_is_noticed(app):
    shown, marks = app.encode([S, "plain"])
    moved = json.loads(marks)
    moved["encrypted"]["at"] = [[1]]
    with pytest.raises(PayloadError, match="has been changed"):
        app.decode(StoredValue(shown, json.dumps(moved)))


def test_a_thread_of_the_job_logs_no_secret(app, caplog):
    @job
    def threaded(word: SecretStr):
        say = logging.getLogger("mine").error
        thread = threading.Thread(target=say, args=("got %s", word.get_secret_value()))
        thread.start()
        thread.join()

    threaded.dispatch(S)
    app.plugins.hook.queuety_runner_started(app=app)
    try:
        drain(app)
    finally:
        app.plugins.hook.queuety_worker_stopped(app=app)
    assert "got ••••••" in caplog.text


def test_a_schedule_of_the_config_file_is_shown_without_its_secret():
    name = Queuety("memory://").job_type(log_in).name
    entry = {"name": "n", "job": name, "every": 60, "payload": {"word": TEXT, "user": "bo"}}
    [shown] = schedules(app_with("memory://", OLD, schedule=[entry]))
    assert shown.payload == {"word": ENCRYPTED, "user": "bo"}


@pytest.mark.parametrize("key", ["hunter2", "a" * 64, "0123456789abcdef" * 4, OLD + " !"])
def test_a_weak_key_is_refused_and_not_printed(key):
    with pytest.raises(ConfigError, match="queuety keys --new") as caught:
        app_with("memory://", key)
    assert key not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("text", [f"{NEW}, {OLD}\n", json.dumps([NEW, OLD])])
def test_keys_can_come_from_a_variable(monkeypatch, text):
    monkeypatch.setenv("QUEUETY_ENCRYPTION__KEYS", text)
    section = Queuety("memory://").settings.section("encryption")
    assert [key.get_secret_value() for key in section.keys] == [NEW, OLD]
    assert OLD not in repr(section) + section.model_dump_json()


def test_the_fixture_tells_secrets_apart(monkeypatch, request):
    monkeypatch.setenv("QUEUETY_ENCRYPTION__KEYS", OLD)
    queuety = request.getfixturevalue("queuety")
    log_in.dispatch(S)
    queuety.assert_pushed(log_in.job(S))
    queuety.assert_pushed(log_in, {"word": TEXT})
    queuety.assert_not_pushed(log_in.job(SecretStr("other")))
    queuety.app.push("elsewhere", {"word": TEXT})
    queuety.assert_pushed("elsewhere", {"word": TEXT})
    queuety.assert_not_pushed("elsewhere", {"word": "other"})
