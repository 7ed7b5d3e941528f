"""Each message becomes exactly one job, whatever happens to the worker, broker or database."""

import base64
import contextlib
import json
import socket

import psutil
import pytest

from support.brokers import RabbitmqQueue, broken_at
from support.postgres import PostgresServer
from support.project import Project
from support.waiting import until

BAD = "queuety_bridge.BadMessage"


def orders(numbers):
    return [json.dumps({"number": number}) for number in numbers]


def numbers(shop):
    """The number of each job, with any repeats."""
    return sorted(job.payload["number"] for job in shop.app.jobs(limit=10_000) if job.name != BAD)


def drain(shop, queue, worker):
    """Stop the only worker once the broker has had an acknowledgement for every message.

    RabbitMQ does not count what it has delivered. So a last message, -1, shows that the worker has
    dealt with all before it. It would say nothing of the messages that a second worker holds.
    """
    queue.send(orders([-1]))
    until(lambda: -1 in numbers(shop) and queue.count() == 0, 90, "an empty queue")
    assert worker.stop() == 0
    assert queue.count() == 0
    return [number for number in numbers(shop) if number != -1]


@pytest.mark.slow
def test_messages_become_jobs_and_bad_ones_become_failed_jobs_that_keep_them(shop, queue):
    bad = {
        "not json \N{SNOWMAN}": "is not JSON",
        '{"number": NaN}': "is not JSON",
        "[" * 1500: "is not JSON",
        "[1]": "must be a JSON object",
        '{"number": "many"}': "number",
        '{"number": "\\ud800"}': "number",
        json.dumps({"number": 1, "pad": "x" * 5000}): "max_payload_bytes",
    }
    queue.send([*orders([1]), *bad, *orders([2, 2])])
    shop.configure(queue.entry("jobs.Order"), top="max_payload_bytes = 2000")
    worker = shop.work()
    until(lambda: (shop.app.stats().done, shop.app.stats().failed) == (3, len(bad)))

    assert drain(shop, queue, worker) == [1, 2, 2]
    errors = {job.payload["body"]: job.error for job in shop.app.jobs(state="failed")}
    assert errors.keys() == bad.keys()
    assert [errors[body] for body in bad if bad[body] not in errors[body]] == []
    assert (
        shop.app.get(1).meta["bridge"].endswith(queue.name) and shop.app.get(1).meta["message_id"]
    )


@pytest.mark.slow
def test_a_bad_message_can_be_retried_once_its_job_accepts_it(shop, sqs):
    sqs.send(['{"colour": "red"}'])
    shop.configure(sqs.entry("jobs.Order"))
    worker = shop.work()
    until(lambda: shop.app.stats().failed)
    worker.stop()

    shop.define("@job(name='jobs.Order')\ndef order(colour: str): return colour")
    shop.app.retry(1)
    shop.burst()
    assert [(job.id, job.result) for job in shop.app.jobs(name="jobs.Order")] == [(2, "red")]


@pytest.mark.slow
def test_a_worker_killed_before_its_commit_loses_nothing(shop, queue):
    queue.send(orders(range(5)))
    shop.configure(queue.entry("jobs.Gated"))
    doomed = shop.work()
    until(lambda: shop.events("checking"))
    doomed.kill()
    assert numbers(shop) == []

    shop.open_gate("check")
    assert drain(shop, queue, shop.work()) == [*range(5)]


@pytest.mark.slow
def test_a_worker_killed_before_its_acknowledgement_makes_no_second_job(shop, queue):
    queue.send(orders(range(5)))
    with broken_at(queue.server, queue.acknowledgement, "stall") as (proxy, port):
        shop.configure(queue.entry("jobs.Order", port))
        doomed = shop.work()
        until(lambda: proxy.has_broken and shop.app.stats().done)
        doomed.kill()
    until(lambda: queue.count() == 5, what="the messages to be back")

    shop.configure(queue.entry("jobs.Order"))
    assert drain(shop, queue, shop.work()) == [*range(5)]


@pytest.mark.slow
@pytest.mark.timeout(300)
@pytest.mark.parametrize("broker", ["sqs", "classic", "quorum"])
def test_killing_workers_and_the_broker_under_load_loses_and_doubles_nothing(shop, broker, request):
    if broker == "sqs":
        queue, count = request.getfixturevalue("sqs"), 250
    else:
        queue, count = RabbitmqQueue(request.getfixturevalue("rabbitmq_server"), broker), 500
    queue.send(orders(range(count)))
    shop.configure(queue.entry("jobs.Paced"))

    for least in (1, 60):
        doomed = shop.work()
        until(lambda least=least: len(numbers(shop)) >= least)
        doomed.kill()
    workers = [shop.work().ready(), shop.work().ready()]
    until(lambda: all("Reading" in worker.output for worker in workers))
    queue.server.kill()
    try:
        shop.open_gate("the rest")
        until(lambda: all("starts again" in worker.output for worker in workers))
        assert len(numbers(shop)) < count
    finally:
        queue.server.start()

    until(lambda: all("is running again" in worker.output for worker in workers), 90)
    until(lambda: set(numbers(shop)) == {*range(count)}, 90, "a job for every message")
    assert [worker.stop() for worker in workers] == [0, 0]

    # Repeats that these two had not reached are back with the broker, and must make no job.
    assert drain(shop, queue, shop.work()) == [*range(count)]


@pytest.mark.slow
def test_messages_wait_for_a_database_that_is_down(shop, queue):
    jobs = (shop.folder / "jobs.py").read_text()
    with (
        contextlib.closing(PostgresServer()) as database,
        contextlib.closing(Project(shop.folder, database.url)) as project,
    ):
        project.define(jobs)
        project.configure(queue.entry("jobs.Gated"))
        project.open_gate("check")
        worker = project.work().ready()
        database.stop()
        queue.send(orders(range(3)))
        until(lambda: project.events("checking") and "keeps trying" in worker.output)
        database.start()
        until(lambda: "answers again" in worker.output)
        project.app.close()

        assert drain(project, queue, worker) == [0, 1, 2]
        assert "starts again" not in worker.output


@pytest.mark.slow
def test_a_silent_broker_is_logged_and_holds_up_nothing(shop, queue):
    with socket.create_server(("127.0.0.1", 0)) as broker:
        shop.configure(queue.entry("jobs.Order", broker.getsockname()[1]))
        worker = shop.work()
        assert shop.wait(shop.push("Order", {"number": 1})).state == "done"
        until(lambda: "starts again in 0.25 s" in worker.output)

        def health():
            done = shop.run("health", check=True)
            return done.stdout + done.stderr

        until(lambda: queue.name in health(), what="a warning from health")
        assert worker.stop() == 0
    assert "Traceback" not in worker.output


@pytest.mark.slow
def test_a_queue_that_was_deleted_is_read_again_once_it_is_back(shop, rabbitmq):
    shop.configure(rabbitmq.entry("jobs.Order"))
    worker = shop.work()
    until(lambda: "Reading" in worker.output)
    rabbitmq.delete()
    until(lambda: "NOT_FOUND" in worker.output)
    rabbitmq.declare()
    rabbitmq.send(orders([1]))
    assert drain(shop, rabbitmq, worker) == [1]


@pytest.mark.slow
def test_a_wrong_password_is_logged_but_not_shown(shop, rabbitmq):
    shop.configure(rabbitmq.entry("jobs.Order").replace("@", "-wrong@"))
    worker = shop.work()
    until(lambda: "ACCESS_REFUSED" in worker.output)


@pytest.mark.slow
def test_odd_ids_and_bodies_that_are_not_text_lose_nothing(shop, rabbitmq):
    rabbitmq.send(orders([1, 1]), lambda: None)
    rabbitmq.send(orders([2, 3, 2]), lambda: "reused")
    rabbitmq.send(orders([4]), lambda: b"\xff\0")
    rabbitmq.send(orders([5]), lambda: "\0")
    rabbitmq.send([b"\xff\0", b"\0", b""])
    shop.configure(rabbitmq.entry("jobs.Order"))
    worker = shop.work()
    until(lambda: shop.app.stats().failed == 3)

    assert drain(shop, rabbitmq, worker) == [1, 1, 2, 3, 4, 5]
    kept = {(job.payload["body"], job.payload["is_base64"]) for job in shop.app.jobs(name=BAD)}
    assert kept == {(base64.b64encode(b"\xff\0").decode(), True), ("\0", False), ("", False)}
    assert worker.output.count("without a message id") == 1


@pytest.mark.slow
def test_the_scratch_rabbitmq_listens_only_on_loopback(rabbitmq_server):
    processes = [psutil.Process(p.pid) for p in (rabbitmq_server.process, rabbitmq_server.epmd)]
    hosts = {c.laddr.ip for p in processes for c in p.net_connections() if c.status == "LISTEN"}
    assert hosts - {"::1"} == {"127.0.0.1"}
