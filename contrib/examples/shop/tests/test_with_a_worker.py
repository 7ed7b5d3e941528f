"""The real thing: jobs in the shop's own SQLite file, run by the `queuety` command."""

import subprocess
import sys

import pytest
import sqlalchemy as sa
from shop import db

from queuety import Queuety


@pytest.fixture
def queuety(database_url):
    """Takes the place of the in-memory fixture, for the fixtures that build the shop."""
    with Queuety(database_url) as app:
        restore_default = app.set_default()
        yield app
        restore_default()


@pytest.fixture
def work(database_url, queuety_options):
    options = ["--config", queuety_options["config"], "--url", database_url]
    command = [sys.executable, "-m", "queuety", *options, "work", "--burst"]
    return lambda: subprocess.run(command, check=True, timeout=100)


def test_an_order_and_its_mail_commit_together(client, buy, queuety, work, mailbox):
    def fail_to_commit(connection):
        assert connection.scalar(sa.text("SELECT count(*) FROM queuety_jobs")) == 2
        raise OSError("The disk is full.")

    kept = buy()
    sa.event.listen(db.engine(), "commit", fail_to_commit, once=True)
    with pytest.raises(OSError, match="disk is full"):
        buy(email="unlucky@example.com")
    assert client.get("/shops/acme/orders/2").status_code == 404

    client.post(f"{kept}/refund").raise_for_status()
    client.post(f"{kept}/refund/verdict", json={"approved": True}).raise_for_status()
    work()
    assert client.get(kept).json()["status"] == "refunded"
    assert mailbox.to("unlucky@example.com") == []
    subjects = {subject for subject, _ in mailbox.to("buyer@example.com")}
    assert subjects == {"Order 1 is confirmed", "Your refund has been paid"}
