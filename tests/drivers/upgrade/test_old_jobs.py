"""The facts that schema 1 kept in a job's texts are taken out exactly."""

import json

import pytest
from pydantic import BaseModel

from queuety_core import Cell, NewJob, Query, Queuety, fingerprint, job
from queuety_upgrade import UNFINISHED, convert_data
from queuety_upgrade.old_jobs import split_meta, split_payload


@pytest.mark.parametrize(
    ("text", "marks"),
    [
        ('{"a":{"x"\t:1},"b"\t\t:2}', {"positional": ["b"], "in": {"a": {"unset": ["x"]}}}),
        ('{"a":[1,[{},{"x"\t:0}]]}', {"in": {"a": {"in": {"1": {"in": {"1": {"unset": ["x"]}}}}}}}),
        ('{"a\\\\"\t:1,"é\\t":2,"in":{"unset":["x"]}}', {"unset": ["a\\"]}),
        ('{"n"\t\t:' + "9" * 5000 + ',"f":1.10}', {"positional": ["n"]}),
        ('{"a":"\\"\\t:"}', None),
    ],
    ids=["both kinds", "in arrays", "odd keys", "numbers", "within a string"],
)
def test_a_payload_loses_only_its_tabs(text, marks):
    payload, found = split_payload(text)
    assert (payload, json.loads(found or "null")) == (text.replace("\t", ""), marks)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (None, (None, None, None)),
        ('{"queuety:group":"é"}', (None, "é", None)),
        ('{"a":1,"queuety:options":{"b":2}}', ('{"a":1}', None, '{"b":2}')),
        ('{"a": {"queuety:group": 1}}', ('{"a": {"queuety:group": 1}}', None, None)),
    ],
)
def test_meta_keeps_only_the_users_values(text, parts):
    assert split_meta(text) == parts


class Patch(BaseModel):
    zone: str = "a"
    size: int = 0
    note: str | None = None


@job(name="upgrade.edit")
def edit(patch: Patch):
    pass


@pytest.mark.parametrize("debounce", [None, 60])
@pytest.mark.parametrize("unique", [True, "a" * 64], ids=["fingerprint", "a key that looks so"])
def test_a_job_with_unset_fields_still_keeps_out_its_duplicate(sqlite_url, unique, debounce):
    patch, payload = Patch(size=1), '{"patch"\t\t:{"zone"\t:"a","size":1,"note"\t:null}}'
    key = fingerprint("upgrade.edit", {"patch": patch}) if unique is True else unique
    meta = debounce and json.dumps({"queuety:options": {"debounce": {"seconds": 60, "key": key}}})
    with Queuety(sqlite_url) as app:
        old = NewJob(payload, "upgrade.edit", max_attempts=5, meta=meta, unique_key=key)
        [holder] = app.driver.insert([old])
        state = json.dumps({"newest": holder, "first_push": 1}) if debounce else None
        app.driver.write_cells([Cell(UNFINISHED, "{}"), Cell(f"debounce:key:{key}", state)])
        convert_data(app.driver.transaction, app.driver.location)

        assert app.push(edit.job(patch), unique=unique, debounce=debounce) == holder
        assert [*app.scan("unique:newest:").values()] == ([[holder, 1]] if debounce else [])


def test_only_the_jobs_that_change_are_fetched_whole_and_written(sqlite_url, monkeypatch):
    with Queuety(sqlite_url) as app:
        driver, fetched, written = app.driver, [], []
        old = [("{}", '{"a":1}'), ('{"a"\t:1}', None), ("{}", '{"queuety:group":"g"}')]
        _, marked, grouped = driver.insert([NewJob(text, "job", meta=meta) for text, meta in old])
        driver.write_cells([Cell(UNFINISHED, "{}")])
        with driver.transaction() as store:
            kind = type(store)
        select, update = kind.select, kind.update

        def noting_select(self, query, *, bodies=True, **options):
            rows = select(self, query, bodies=bodies, **options)
            fetched.extend(row.id for row in rows if bodies)
            return rows

        def noting_update(self, columns, rows):
            written.extend(row[0] for row in rows)
            update(self, columns, rows)

        monkeypatch.setattr(kind, "select", noting_select)
        monkeypatch.setattr(kind, "update", noting_update)
        convert_data(driver.transaction, driver.location)
        assert (fetched, written) == ([marked], [marked, grouped])
        assert [row.group for row in driver.select(Query(order="id"))] == [None, None, "g"]
