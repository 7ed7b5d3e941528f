"""The shop's tables, and the providers of its sessions. Money is in cents."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncSession, async_sessionmaker, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from queuety import Inject, ambient_app

Sessions = async_sessionmaker[AsyncSession]

_ASYNC_DRIVERS = {"sqlite": "sqlite+aiosqlite", "postgresql": "postgresql+psycopg"}


class Base(DeclarativeBase):
    pass


class Product(Base):
    __tablename__ = "products"

    tenant: Mapped[str] = mapped_column(primary_key=True)
    sku: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    price: Mapped[int]


class Order(Base):
    __tablename__ = "orders"

    id: Mapped[int] = mapped_column(primary_key=True)
    tenant: Mapped[str]
    email: Mapped[str]
    item: Mapped[str]
    total: Mapped[int]
    placed_at: Mapped[datetime] = mapped_column(
        sa.DateTime(timezone=True), default=lambda: datetime.now(UTC)
    )
    status: Mapped[str] = mapped_column(default="paid")
    refund_job: Mapped[int | None] = mapped_column(sa.BigInteger)


class Payout(Base):
    """Stands for a payment provider, which pays once for each idempotency key."""

    __tablename__ = "payouts"

    key: Mapped[str] = mapped_column(primary_key=True)
    amount: Mapped[int]
    account_ending: Mapped[str]


class Review(Base):
    __tablename__ = "reviews"

    id: Mapped[int] = mapped_column(primary_key=True)
    tenant: Mapped[str]
    text: Mapped[str]
    stars: Mapped[int]


async def open_database() -> AsyncIterator[Sessions]:
    """One engine for each process: the web server's lifespan and the jobs both open this."""
    url = sa.make_url(ambient_app().settings.url)
    engine = create_async_engine(url.set(drivername=_ASYNC_DRIVERS[url.get_backend_name()]))
    try:
        yield async_sessionmaker(engine)
    finally:
        await engine.dispose()


async def transaction(
    sessions: Sessions = Inject(open_database, scope="process"),
) -> AsyncIterator[AsyncSession]:
    """A session that commits if the job returns, and otherwise rolls back."""
    async with sessions.begin() as session:
        yield session


def money(cents: int) -> str:
    return f"{cents // 100}.{cents % 100:02}"
