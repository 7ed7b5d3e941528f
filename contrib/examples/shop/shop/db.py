"""The shop's tables. Money is in cents."""

import functools
from contextlib import AbstractContextManager
from datetime import UTC, datetime

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, sessionmaker

from queuety import ambient_app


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


@functools.cache
def engine() -> sa.Engine:
    return sa.create_engine(ambient_app().settings.url)


def transaction() -> AbstractContextManager[Session]:
    return sessionmaker(engine()).begin()


def money(cents: int) -> str:
    return f"{cents // 100}.{cents % 100:02}"
