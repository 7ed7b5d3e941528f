"""Steps and flows go on from the forms in which schema 1 stored them.

Each test runs a job as far as it needs, puts the old form in place of the new, and upgrades.
"""

import json
from decimal import Decimal

import pydantic
import pytest

from queuety_core import Cell, Fail, Query, current, job
from queuety_durable import child, signal, step, wait_for
from queuety_flows import Batch, Chain, results
from queuety_upgrade import UNFINISHED, convert_data
from support.scripted import drain, nothing, push, scripted

seen = []


@pytest.fixture(autouse=True)
def _afresh():
    seen.clear()


class Edit(pydantic.BaseModel):
    name: str = ""
    email: str | None = None


OLD_EDIT = '{"change":{"name":"Bo","email"\t:null}}'


@job
def edit(change: Edit):
    seen.append((change.model_dump(exclude_unset=True), current().group, current().meta.get("a")))
    step("save", lambda: 1, undo=seen.append)
    raise Fail("No.")


@job
def price() -> Decimal:
    return Decimal("9.50")


def upgrade(app, cells):
    app.driver.write_cells([Cell(*cell) for cell in {**cells, UNFINISHED: "{}"}.items()])
    convert_data(app.driver.transaction, "the test's database")


def set_columns(app, id, **columns):
    with app.driver.transaction() as store:
        store.select(Query(ids=[id]), lock="wait")
        store.update(list(columns), [(id, *columns.values())])


def test_stored_values_arrive_as_the_plain_json_that_they_were(app):
    def order():
        values = [step("a:b", price), wait_for("early"), child("c", price.job())]
        wait_for("go")
        seen.extend(values)

    id = push(app, order)
    signal(app, id, "early")
    drain(app)
    like_a_cell = {"json": 1, "marks": None}
    old = {"value:a:b": "9.50", "signal:early": like_a_cell, "result:c": "9.50"}
    set_columns(app, 2, result_marks=None)
    upgrade(app, {f"durable:of:{id}:{key}": json.dumps(value) for key, value in old.items()})
    signal(app, id, "early", like_a_cell)
    signal(app, id, "go")
    drain(app)
    assert seen == ["9.50", like_a_cell, "9.50"]


@pytest.mark.parametrize(
    ("payload", "given"),
    [
        (f'{{"payload":{OLD_EDIT},"job_id": 1, "name": "NAME", "meta": {{"a": 1}}}}', {}),
        (
            '{"job_id": 1, "name": "NAME", "payload": {"change": {"name": "Bo", "email": null}}, '
            '"meta": {"a": 1, "queuety:group": "acme"}}',
            {"email": None},
        ),
    ],
    ids=["0.2.0", "0.1.0"],
)
def test_an_undo_job_replays_the_call_that_it_carried(app, payload, given):
    edit.job(Edit(name="Bo")).dispatch()
    name = app.process_next().name
    meta = '{"a":1,"undoes":1,"queuety:group":"acme"}'
    set_columns(app, 2, payload=payload.replace("NAME", name), meta=meta)
    upgrade(app, {"durable:of:1:value:save": "1"})

    undo = app.process_next()
    assert (undo.state, undo.payload["meta"]) == ("done", {"a": 1})
    assert seen[1:] == [({"name": "Bo", **given}, "acme", 1), 1]


def test_a_callback_gets_its_group_options_and_marks_as_fields(app):
    flow = Batch([scripted(nothing, [])], then=edit.job(Edit())).dispatch()
    key = f"flows:{flow}:then:0"
    meta = {"a": 1, "queuety:group": "acme", "queuety:options": {"expires": 60}}
    old = {"name": app.read(key)["name"], "payload": OLD_EDIT, "meta": json.dumps(meta)}
    old |= {"queue": "default", "priority": 0, "max_attempts": None}
    upgrade(app, {key: json.dumps(old | {"status": "ready", "delay": 0.0, "at": None})})
    app.process_next()

    assert app.get(2).options.keys() == {"expires"}
    app.process_next()
    assert seen == [({"name": "Bo"}, "acme", 1)]


def test_each_result_of_a_flow_of_many_pages_is_converted_once(app):
    members = [scripted(nothing, []) for _ in range(60)]
    flow = Batch(members, then=scripted(results, [])).dispatch()
    for _ in members:
        app.process_next()
    upgrade(app, {f"flows:{flow}:result:{n}": f"[{n}]" for n in range(1, 60)})
    assert app.process_next().result == [*([n] for n in range(1, 60)), None]


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_a_result_that_was_not_stored_still_fails_its_reader(app, version):
    flow = Chain(scripted(nothing, []), scripted(results, [])).dispatch()
    app.process_next()
    if version == "0.1.0":
        set_columns(app, 1, note="Its result was not stored. It is a socket.")
        upgrade(app, {})
    else:
        upgrade(app, {f"flows:{flow}:unstored:1": '"It is a socket."'})
    app.delete(1)

    reader = app.process_next()
    assert reader.state == "failed"
    assert "job 1 (" in reader.error and "It is a socket." in reader.error
    assert app.scan(f"flows:{flow}:unstored:") == {}


@pytest.mark.parametrize("has_ended", [False, True])
def test_a_child_flow_that_forgot_its_parent_wakes_it(app, has_ended):
    id = push(app, lambda: child("c", Batch([scripted(nothing, [])])))
    app.process_next()
    [(key, root)] = app.scan("flows:root:").items()
    del root["owner"]
    app.transact(lambda tx: tx.set(key, root))
    if has_ended:
        assert drain(app) == 1
    upgrade(app, {})
    drain(app)
    assert app.get(id).result == [None]
