"""Mistakes in `[[sqs]]` and `[[rabbitmq]]` entries. None of these tests opens a connection."""

import json
import sys

import pytest
from click.testing import CliRunner

from queuety_core import Queuety
from queuety_core.cli.main import cli
from queuety_rabbitmq.client import parameters_of
from queuety_rabbitmq.entry import RabbitmqEntry
from queuety_sqs.entry import SqsEntry
from support.brokers import toml_entry

AMQP = "amqp://user:hunter2@127.0.0.1"
SQS = "http://127.0.0.1/1/orders"


def check(folder, section, *entries):
    tables = "".join(toml_entry(section, **keys) for keys in entries)
    (folder / "queuety.toml").write_text(f'url = "memory://"\n{tables}')
    return CliRunner().invoke(cli, ["--config", str(folder / "queuety.toml"), "check"])


@pytest.mark.parametrize(
    ("section", "keys", "problem"),
    [
        ("rabbitmq", {"url": AMQP, "queue": "a"}, 'Give both "queue" and "job"'),
        ("rabbitmq", {"url": AMQP, "queue": "a", "job": "no.Such"}, "no.Such"),
        ("rabbitmq", {"url": AMQP, "qeue": "a"}, 'Did you mean "queue"?'),
        ("rabbitmq", {"url": AMQP + "?heartbeat=hunter2"}, "refuses an option"),
        ("rabbitmq", {"url": AMQP.replace("amqp", "http")}, "Its form is amqp://"),
        ("rabbitmq", {"url": "amqp://user:hunter2"}, "Its form is amqp://"),
        ("rabbitmq", {"url": "amqp://user:1/hunter2@127.0.0.1"}, "%2F"),
        ("sqs", {"queue_url": "orders"}, "Its form is https://"),
        ("sqs", {"queue_url": "http://user:hunter2@127.0.0.1/1/a"}, "Its form is https://"),
        ("sqs", {"queue_url": SQS, "region": "a", "job": "no.Such"}, "no.Such"),
        ("sqs", {"queue_url": SQS, "region": "a b"}, "region"),
        ("sqs", {"queue_url": SQS, "wait": 21}, "wait"),
    ],
)
def test_a_mistake_is_named_without_the_password(tmp_path, section, keys, problem):
    done = check(tmp_path, section, keys)
    assert done.exit_code == 2
    assert problem in done.output and "hunter2" not in done.output


@pytest.mark.parametrize(
    ("section", "keys", "library"),
    [("sqs", {"queue_url": SQS}, "boto3"), ("rabbitmq", {"url": AMQP}, "pika")],
)
def test_a_missing_library_names_the_extra(tmp_path, monkeypatch, section, keys, library):
    assert check(tmp_path, section, keys).exit_code == 0
    monkeypatch.setitem(sys.modules, library, None)
    assert f'its "{section}" extra' in check(tmp_path, section, keys).output


def test_the_same_queue_of_two_brokers_needs_a_name(tmp_path):
    first = {"url": AMQP, "queue": "a", "job": "queuety_rabbitmq.Publish"}
    second = first | {"url": f"{AMQP}/other"}
    assert "its own name" in check(tmp_path, "rabbitmq", first, second).output
    assert check(tmp_path, "rabbitmq", first, second | {"name": "other"}).exit_code == 0


def test_a_variable_can_give_the_entries_and_they_do_not_show_the_password(monkeypatch):
    monkeypatch.setenv("QUEUETY_RABBITMQ", json.dumps([{"url": AMQP}]))
    (entry,) = Queuety("memory://").settings.section("rabbitmq")
    assert entry.url == AMQP and "hunter2" not in f"{entry} {entry!r} {entry.location}"


@pytest.mark.parametrize(
    ("host", "region"),
    [
        ("sqs.eu-west-1.amazonaws.com", "eu-west-1"),
        ("sqs.cn-north-1.amazonaws.com.cn", "cn-north-1"),
        ("vpce-1.sqs.us-east-2.vpce.amazonaws.com", "us-east-2"),
        ("eu-west-1.queue.amazonaws.com", "eu-west-1"),
        ("cn-north-1.queue.amazonaws.com.cn", "cn-north-1"),
        ("queue.amazonaws.com", "us-east-1"),
        ("127.0.0.1:9324", None),
    ],
)
def test_the_queues_url_gives_the_endpoint_and_the_region(host, region):
    entry = SqsEntry(queue_url=f"https://{host}/1/orders")
    assert (entry.endpoint, entry.known_region) == (f"https://{host}", region)


@pytest.mark.parametrize(
    ("path", "name"),
    [("", "/"), ("/", "/"), ("//", "/"), ("/%2F", "/"), ("//a", "/a"), ("/a/b?heartbeat=1", "a/b")],
)
def test_all_of_the_path_is_the_virtual_host(path, name):
    assert parameters_of(RabbitmqEntry(url=AMQP + path)).virtual_host == name
