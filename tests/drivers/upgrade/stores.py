"""Each kind of database, as far as these tests reach it without Queuety: to dump it and load it."""

import contextlib
import json
import re
import sqlite3
import subprocess
from pathlib import Path

import pymysql
import redis
import sqlalchemy as sa
from pymysql.constants import CLIENT

from support.databases import run_script
from support.postgres import binaries

DUMPS = Path(__file__).with_name("dumps")


def kind_of(url):
    return url.partition(":")[0]


def dump_file(version, kind):
    return DUMPS / f"{version}-{kind}.{'jsonl' if kind == 'redis' else 'sql'}"


def dump(url):
    """Return the lines of a text that `load` takes."""
    dumpers = {"sqlite": _dump_sqlite, "postgresql": _dump_postgres, "redis": _dump_redis}
    return list(dumpers.get(kind_of(url), _dump_mysql)(url))


def load(version, url):
    """Fill an empty database with what that version left in one of its kind."""
    text = dump_file(version, kind_of(url)).read_text("utf-8")
    if kind_of(url) == "redis":
        _load_redis(url, text)
    else:
        script(url, text)


def clear(url):
    if kind_of(url) == "redis":
        with redis.Redis.from_url(url, protocol=2) as client:
            client.flushdb()
    else:
        tables = re.findall(r"^CREATE TABLE (?:IF NOT EXISTS )?(\S+)", "\n".join(dump(url)), re.M)
        script(url, "".join(f"DROP TABLE {table};" for table in tables))


def set_expiry(url, key, moment):
    """Change when a cell of schema 1 expires."""
    if kind_of(url) == "redis":
        with redis.Redis.from_url(url, protocol=2) as client:
            client.zadd("queuety:cell-expiries", {key: moment}, xx=True)
    else:
        column = "cell_key" if kind_of(url) in ("mariadb", "mysql") else "key"
        script(url, f"UPDATE queuety_cells SET expires_at = {moment} WHERE {column} = '{key}'")


def script(url, text):
    if kind_of(url) in ("sqlite", "postgresql"):
        return run_script(url, text)
    with _mysql(url) as connection, connection.cursor() as cursor:
        cursor.execute(text)
        while cursor.nextset():
            pass
    return None


def _dump_sqlite(url):
    with contextlib.closing(sqlite3.connect(sa.make_url(url).database)) as connection:
        return ["PRAGMA journal_mode = WAL;", *connection.iterdump()]


def _dump_postgres(url):
    command = [binaries() / "pg_dump", "--rows-per-insert=1000", "--no-owner", "--no-acl", url]
    lines = subprocess.check_output(command, text=True).split("\n")
    # Settings differ between server versions, and a backslash command needs psql.
    return [line for line in lines if line and not line.startswith(("--", "\\", "SET "))]


def _mysql(url):
    parts = sa.make_url(url)
    place = {"host": parts.host, "port": parts.port, "database": parts.database}
    options = {"ssl_disabled": True, "client_flag": CLIENT.MULTI_STATEMENTS, "autocommit": True}
    return pymysql.connect(**place, **options, user=parts.username)


def _dump_mysql(url):
    with _mysql(url) as connection, connection.cursor() as cursor:

        def rows(statement):
            cursor.execute(statement)
            return cursor.fetchall()

        def literal(value):
            return connection.escape(value.decode() if isinstance(value, bytes) else value)

        for (table,) in rows("SHOW TABLES"):
            yield f"{rows(f'SHOW CREATE TABLE {table}')[0][1]};"
            stored = [row[0] for row in rows(f"DESCRIBE {table}") if "GENERATED" not in row[5]]
            columns = ", ".join(f"`{name}`" for name in stored)
            if found := rows(f"SELECT {columns} FROM {table}"):
                yield f"INSERT INTO {table} ({columns}) VALUES"
                yield ",\n".join(f"({', '.join(map(literal, row))})" for row in found) + ";"


def _dump_redis(url):
    """Yield a command for each member of each key, with its bytes as Latin-1 text."""
    with redis.Redis.from_url(url, protocol=2) as client:
        for key in sorted(client.keys()):
            match client.type(key):
                case b"hash":
                    commands = [(b"HSET", key, *item) for item in client.hgetall(key).items()]
                case b"zset":
                    scored = client.zrange(key, 0, -1, withscores=True)
                    commands = [(b"ZADD", key, repr(n).encode(), item) for item, n in scored]
                case b"set":
                    commands = [(b"SADD", key, *sorted(client.smembers(key)))]
                case b"list":
                    commands = [(b"RPUSH", key, *client.lrange(key, 0, -1))]
                case _:
                    commands = [(b"SET", key, client.get(key))]
            yield from (json.dumps([word.decode("latin-1") for word in c]) for c in commands)


def _load_redis(url, text):
    with redis.Redis.from_url(url, protocol=2) as client, client.pipeline() as pipeline:
        for line in text.splitlines():
            name, *words = json.loads(line)
            pipeline.execute_command(name, *(word.encode("latin-1") for word in words))
        pipeline.execute()
