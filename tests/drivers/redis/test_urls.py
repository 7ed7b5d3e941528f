"""The addresses that redis-py, Celery and hosts give out."""

import pytest

from queuety_core import Queuety
from queuety_redis.urls import read_url
from support import redis_server

SENTINELS = "redis+sentinel://a:26379,b:5000/jobs/2"


@pytest.mark.parametrize(
    ("url", "location"),
    [
        ("redis://", "redis://localhost:6379/0"),
        ("REDIS://a/2/", "redis://a:6379/2"),
        ("valkey://:secret@a/2", "redis://a:6379/2"),
        ("valkeys://[::1]:7000?db=2", "rediss://[::1]:7000/2"),
        ("redis://a?ssl=true", "rediss://a:6379/0"),
        ("redis://a?ssl=False", "redis://a:6379/0"),
        ("rediss://a?ssl_cert_reqs=CERT_REQUIRED", "rediss://a:6379/0"),
        ("unix://:secret@/run/redis.sock?db=2", "unix:///run/redis.sock?db=2"),
        ("redis+socket:///run/redis.sock?virtual_host=2", "unix:///run/redis.sock?db=2"),
        ("redis+sentinel://user:secret@a,b:5000/jobs/2?sentinel_password=secret", SENTINELS),
        ("sentinel://:secret@a/2;sentinel://:secret@b:5000/2?master_name=jobs", SENTINELS),
        ("valkeys+sentinel://[::1],[::2]/jobs", "rediss+sentinel://[::1]:26379,[::2]:26379/jobs/0"),
    ],
)
def test_each_form_leads_to_its_server(url, location):
    assert Queuety(url).driver.location == location


def test_the_login_in_a_sentinel_url_is_the_primarys():
    _, options, sentinels = read_url("redis+sentinel://shop:p%40ss@a/jobs?sentinel_password=other")
    assert (options["username"], options["password"]) == ("shop", "p@ss")
    assert (sentinels.username, sentinels.password) == (None, "other")


def test_options_are_taken_or_overruled_and_only_an_unknown_one_is_warned_of(server, caplog):
    taken = "health_check_interval=30&socket_keepalive=false&client_name=shop"
    overruled = "protocol=3&retry_on_timeout=true&max_connections=1&decode_responses=true"
    with Queuety(f"{server.url}?{taken}&{overruled}&family=0") as app:
        assert app.get(app.push("shop.Job")).state == "pending"
        assert "shop" in [client["name"] for client in server.client.client_list()]
    assert caplog.messages == ["The option 'family' in the Redis URL is unknown, and is ignored."]


def test_a_unix_socket_holds_the_queue():
    with redis_server.running("--unixsocket", "redis.sock") as server:
        with Queuety(f"unix://{server.folder}/redis.sock?db=2") as app:
            listener = app.driver.listen()
            app.push("shop.Job")
            assert listener.wait(20)
            listener.close()
        assert [*server.client.info("keyspace")] == ["db2"]
