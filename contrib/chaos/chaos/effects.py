"""An application's own table, in the queue's database."""

import functools
from collections import Counter

import sqlalchemy as sa

URL_VARIABLE = "CHAOS_OWN_URL"
"""The jobs' own connections avoid the relays, since Queuety does not watch them for stalls."""

_TABLE = sa.Table("effects", sa.MetaData(), sa.Column("n", sa.BigInteger))
_LIBRARIES = {
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
}


@functools.cache
def engine(url: str) -> sa.Engine:
    scheme, _, rest = url.partition("://")
    return sa.create_engine(f"{_LIBRARIES.get(scheme, scheme)}://{rest}", pool_pre_ping=True)


def create(url: str) -> None:
    _TABLE.create(engine(url))


def add(connection: sa.Connection, n: int) -> None:
    connection.execute(_TABLE.insert(), {"n": n})


def read(url: str) -> Counter[int]:
    with engine(url).connect() as connection:
        return Counter(connection.scalars(sa.select(_TABLE.c.n)))
