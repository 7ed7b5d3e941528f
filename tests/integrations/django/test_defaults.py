"""Ids of pushes that roll back, and caches that could wipe the queue."""

from types import SimpleNamespace

import pytest

from queuety_django import caches
from support import redis_server

ROLLBACKS = """
    import contextlib
    from django.contrib.auth.models import Group
    from django.db import transaction
    from queuety_core import ambient_app
    from shop import tasks

    ids = []

    def push_and_fail():
        with contextlib.suppress(ZeroDivisionError), transaction.atomic():
            Group.objects.create(name="never")
            ids.append(tasks.echo.enqueue().id)
            1 / 0

    push_and_fail()
    push_and_fail()
    with transaction.atomic():
        push_and_fail()
        ids.append(tasks.echo.enqueue().id)
    with transaction.atomic():
        push_and_fail()
        transaction.set_rollback(True)
    ids.append(tasks.echo.enqueue().id)
    print(*ids, sorted(job.id for job in ambient_app().jobs()), Group.objects.count())
"""


@pytest.mark.slow
def test_on_sqlite_the_id_of_a_rolled_back_task_goes_to_no_other(sqlite_site):
    sqlite_site.migrate()
    assert sqlite_site.shell(ROLLBACKS) == "1 2 3 4 5 6 [4, 6] 0"


@pytest.mark.slow
def test_a_task_takes_its_sequence_from_a_parameter(sqlite_site):
    sqlite_site.migrate()
    script = """
        from queuety import ambient_app, place_in_sequence
        from shop.tasks import post

        ids = [int(post.enqueue(*arguments).id) for arguments in [(1,), (2, 8), (3, 7)]]
        print([place_in_sequence(ambient_app(), each).position for each in ids])
    """
    assert sqlite_site.shell(script) == "[1, 1, 2]"


@pytest.mark.parametrize(
    ("cache", "is_shared"),
    [
        ({"LOCATION": "redis://localhost"}, True),
        ({"LOCATION": ["redis://other", "redis://:secret@127.0.0.1:6379/0"]}, True),
        ({"LOCATION": "redis://localhost/1"}, False),
        ({"LOCATION": "redis://localhost?db=1"}, False),
        ({"LOCATION": "redis://localhost", "OPTIONS": {"db": "1"}}, False),
        ({"LOCATION": "redis://localhost:6380"}, False),
        ({"LOCATION": "127.0.0.1:6379"}, False),
        ({}, False),
    ],
)
def test_a_cache_in_the_queues_database_is_found(monkeypatch, cache, is_shared):
    monkeypatch.setattr(caches, "settings", SimpleNamespace(CACHES={"pages": cache}))
    found = caches.shared_caches("redis://127.0.0.1/0")
    assert ['CACHES["pages"]' in each and "secret" not in each for each in found] == [
        True
    ] * is_shared


SENTINELS = {"SENTINELS": [("c", 26379), ("b", 26379)]}


@pytest.mark.parametrize(
    ("url", "location", "options", "is_shared"),
    [
        ("redis+socket:///run/r.sock", "unix://:secret@/run/r.sock?db=0&other=1", {}, True),
        ("unix:///run/r.sock?db=2", "unix:///run/r.sock", {"db": 2}, True),
        ("unix:///run/r.sock?db=2", "unix:///run/r.sock", {}, False),
        ("unix:///run/r.sock", "unix:///run/other.sock", {}, False),
        ("redis+sentinel://a,b/main/1", "redis://:secret@main/1", SENTINELS, True),
        ("sentinel://a;sentinel://b?master_name=Main", "redis://Main", SENTINELS, True),
        ("redis+sentinel://a,b/main/1", "redis+sentinel://c,a/main/1", {}, True),
        ("redis+sentinel://a,b/main/1", "redis://main/2", SENTINELS, False),
        ("redis+sentinel://a,b/main/1", "redis://other/1", SENTINELS, False),
        ("valkey://a", "redis://b,redis://a", {}, True),
        ("sqlite:///jobs.db", "redis://localhost", {}, False),
    ],
)
def test_so_is_one_behind_a_socket_or_sentinels(monkeypatch, url, location, options, is_shared):
    cache = {"LOCATION": location, "OPTIONS": options}
    monkeypatch.setattr(caches, "settings", SimpleNamespace(CACHES={"pages": cache}))
    assert len(caches.shared_caches(url)) == is_shared


@pytest.mark.slow
def test_both_checks_name_that_cache(sqlite_site):
    with redis_server.running() as server:
        cache = {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": server.url}
        sqlite_site.configure(f"CACHES = {{'default': {cache}}}; QUEUETY['url'] = '{server.url}'")
        assert "queuety_django.W004" in sqlite_site.manage("check")
        assert 'Warning: CACHES["default"]' in sqlite_site.manage("queuety", "check")
