"""The facts that schema 1 kept in a job's texts are taken out exactly."""

import json

import pytest

from queuety_core import Cell, NewJob, Query, Queuety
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
