"""Keys of version 1 are upgraded, whoever takes the steps and wherever one stops."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from queuety_core import Cell, NewJob, Query, Queuety, SchemaError
from queuety_redis.server import Server
from queuety_upgrade import UNFINISHED


class Killed(BaseException):
    pass


def make_old(server, jobs=3, cells=()):
    """A row of version 1 differs only in what its texts hold."""
    server.client.flushall()
    with Queuety(server.url) as app:
        app.driver.insert([NewJob('{"a"\t\t:1}', "job")] * jobs)
        app.driver.write_cells(cells)
    server.client.hset("queuety:state", "version", 1)


def migrate(server):
    with Queuety(server.url, settings={"redis": {"lock_lease": 0.05}}) as app:
        return app.driver.migrate()


def check_upgraded(server, jobs=3):
    with Queuety(server.url, settings={"migrate": False}) as app:
        found = [(row.payload, row.payload_marks) for row in app.driver.select(Query())]
    assert found == [('{"a":1}', '{"positional":["a"]}')] * jobs


@pytest.mark.slow
def test_an_upgrade_that_dies_before_any_call_is_finished_by_the_next(server, monkeypatch):
    command = Server.command
    for allowed in itertools.count():
        make_old(server)
        calls = itertools.count(-allowed)

        def mortal(*words, calls=calls, **options):
            if next(calls) >= 0:
                raise Killed
            return command(*words, **options)

        with monkeypatch.context() as patch:
            patch.setattr(Server, "command", mortal)
            try:
                migrate(server)
                break
            except Killed:
                pass
        with pytest.raises(SchemaError, match=r"older Queuety.*queuety migrate"):
            check_upgraded(server)
        assert migrate(server) == 2
        check_upgraded(server)
    assert allowed > 5


def test_the_first_uses_of_several_programs_upgrade_together(server):
    def pending(_):
        with Queuety(server.url) as app:
            return app.stats().pending

    make_old(server, jobs=4500)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(pending, range(4))) == [4500] * 4
    check_upgraded(server, jobs=4500)


def test_a_script_that_stopped_between_its_two_writes_can_run_again(server):
    make_old(server, cells=[Cell(UNFINISHED, "{}")])
    assert migrate(server) == 2
    check_upgraded(server)


def test_a_live_old_worker_is_named_and_nothing_changes(server):
    make_old(server, cells=[Cell("queuety:worker:w1", "{}", time.time() + 600)])
    with pytest.raises(SchemaError, match="w1"):
        migrate(server)
    assert server.client.hget("queuety:state", "version") == "1"
    server.client.zadd("queuety:cell-expiries", {"queuety:worker:w1": 1})
    assert migrate(server) == 2


def test_an_unfinished_copy_of_version_1_is_refused_with_its_remedy(server):
    make_old(server)
    server.client.hset("queuety:state", "is_unfinished_copy", 1)
    with Queuety(server.url) as app:
        for call in (app.stats, app.driver.migrate, app.driver.begin_copy):
            with pytest.raises(SchemaError, match="unfinished copy that an older Queuety began"):
                call()
