"""The real thing: jobs in the shop's own SQLite file, run by the `queuety` command."""

import subprocess
import sys

import pytest
import sqlalchemy as sa
from shop.web import create_app, lifespan

from queuety import Queuety

pytestmark = pytest.mark.anyio


@pytest.fixture
def database_url(tmp_path):
    return f"sqlite:///{tmp_path}/shop.db"


@pytest.fixture
async def api(database_url, queuety_options):
    """Takes the place of the shop whose jobs are in memory, and whose writes roll back."""
    with Queuety(database_url) as app:
        restore_default = app.set_default()
        async with lifespan(api := create_app()):
            yield api
        restore_default()


@pytest.fixture
def work(database_url, queuety_options):
    options = ["--config", queuety_options["config"], "--url", database_url]
    command = [sys.executable, "-m", "queuety", *options, "work", "--burst"]
    return lambda: subprocess.run(command, check=True, timeout=100)


async def test_an_order_and_its_mail_commit_together(client, buy, sessions, work, mailbox):
    def fail_to_commit(connection):
        assert connection.scalar(sa.text("SELECT count(*) FROM queuety_jobs")) == 2
        raise OSError("The disk is full.")

    kept = await buy()
    sa.event.listen(sessions.kw["bind"].sync_engine, "commit", fail_to_commit, once=True)
    with pytest.raises(OSError, match="disk is full"):
        await buy(email="unlucky@example.com")
    assert (await client.get("/shops/acme/orders/2")).status_code == 404

    (
        await client.post(f"{kept}/refund", json={"account": "DE02120300000000202051"})
    ).raise_for_status()
    (await client.post(f"{kept}/refund/verdict", json={"approved": True})).raise_for_status()
    await client.post("/shops/acme/reviews", json={"text": "Great tea"})
    work()
    assert (await client.get("/shops/acme/reviews")).json() == [{"text": "Great tea", "stars": 5}]
    assert (await client.get(kept)).json()["status"] == "refunded"
    assert mailbox.to("unlucky@example.com") == []
    subjects = {subject for subject, _ in mailbox.to("buyer@example.com")}
    assert subjects == {"Order 1 is confirmed", "Your refund has been paid"}
