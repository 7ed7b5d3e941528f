import contextlib
import os

import pytest

from support.brokers import (
    AWS_SECRET,
    AWS_TOKEN,
    MotoServer,
    RabbitmqQueue,
    SqsQueue,
    aws_variables,
)
from support.rabbitmq import PASSWORD, RabbitmqServer

JOBS = """
    class Order(Dispatchable):
        number: int

        def handle(self):
            note("ran", number=self.number)

    class Gated(Order):
        def __post_init__(self):
            note("checking")
            gate("check")

    class Paced(Order):
        def __post_init__(self):
            time.sleep(0.005)
            if self.number >= 200:
                gate("the rest")
"""


@pytest.fixture(autouse=True)
def _made_up_keys(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in aws_variables(tmp_path).items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def moto_server():
    with contextlib.closing(MotoServer()) as server:
        yield server


@pytest.fixture(scope="session")
def rabbitmq_server():
    with contextlib.closing(RabbitmqServer()) as server:
        yield server


@pytest.fixture
def sqs(moto_server):
    return SqsQueue(moto_server)


@pytest.fixture
def rabbitmq(rabbitmq_server):
    return RabbitmqQueue(rabbitmq_server)


@pytest.fixture(params=["sqs", pytest.param("rabbitmq", marks=pytest.mark.slow)])
def queue(request):
    """A new queue on each broker."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def shop(sqlite_project):
    """A project with an `Order` job. Afterwards, no log and no job may show a secret."""
    sqlite_project.define(JOBS)
    yield sqlite_project
    shown = "".join(worker.output for worker in sqlite_project.workers)
    shown += repr([sqlite_project.app.jobs(limit=1000), sqlite_project.app.scan("")])
    assert [secret for secret in (PASSWORD, AWS_SECRET, AWS_TOKEN) if secret in shown] == []
