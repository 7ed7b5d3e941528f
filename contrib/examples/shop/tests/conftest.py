import email
import email.policy
import secrets
import socket
from pathlib import Path

import httpx
import pytest
import sqlalchemy as sa
from aiosmtpd.controller import Controller
from shop import db
from shop.web import create_app
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine

CONFIG = Path(__file__).parent.parent / "queuety.toml"
PASSWORD = "only-for-tests"


class Mailbox(list):
    """The mail that a real SMTP server on the loopback interface has accepted."""

    refusal = None

    async def handle_RCPT(self, server, session, envelope, address, options):
        if not self.refusal:
            envelope.rcpt_tos.append(address)
        return self.refusal or "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def to(self, address):
        found = [mail for mail in self if mail["To"] == address]
        return [(mail["Subject"], mail.get_content().strip()) for mail in found]


@pytest.fixture(autouse=True)
def mailbox(monkeypatch):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    monkeypatch.setenv("SHOP_SMTP_PORT", str(port))
    server = Controller(Mailbox(), "127.0.0.1", port, server_hostname="test", ready_timeout=60)
    server.start()
    yield server.handler
    server.stop()


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def queuety_options(monkeypatch):
    monkeypatch.setenv("QUEUETY_ENCRYPTION__KEYS", secrets.token_hex(32))
    return {"config": CONFIG}


@pytest.fixture(scope="session")
def database(tmp_path_factory):
    """One for all the tests, since each rolls back what it wrote."""
    path = tmp_path_factory.mktemp("shop") / "shop.db"
    db.Base.metadata.create_all(sa.create_engine(f"sqlite:///{path}", poolclass=sa.NullPool))
    return path


@pytest.fixture
async def api(queuety, database):
    """The shop, whose requests and jobs all write within one transaction that never commits."""
    engine = create_async_engine(f"sqlite+aiosqlite:///{database}", poolclass=sa.NullPool)
    async with engine.connect() as connection:
        await connection.exec_driver_sql("BEGIN")  # sqlite3 begins none for a savepoint.
        api = create_app()
        sessions = async_sessionmaker(connection, join_transaction_mode="create_savepoint")
        api.state.sessions = sessions
        queuety.override(db.open_database, lambda: sessions)
        yield api


@pytest.fixture
def sessions(api):
    return api.state.sessions


@pytest.fixture
async def client(api, sessions, monkeypatch):
    """A member of staff, in a shop that sells tea for the tenants `acme` and `globex`."""
    monkeypatch.setenv("SHOP_STAFF_PASSWORD", PASSWORD)
    async with sessions.begin() as session:
        for tenant in ("acme", "globex"):
            session.add(db.Product(tenant=tenant, sku="tea", name="Tea", price=450))
    async with httpx.AsyncClient(
        transport=httpx.ASGITransport(api), base_url="http://shop", auth=("staff", PASSWORD)
    ) as client:
        yield client


@pytest.fixture
def buy(client):
    """Place an order, and return its address."""

    async def buy(tenant="acme", **changes):
        order = {"email": "buyer@example.com", "sku": "tea"} | changes
        response = await client.post(f"/shops/{tenant}/orders", json=order)
        return f"/shops/{tenant}/orders/{response.raise_for_status().json()['id']}"

    return buy
