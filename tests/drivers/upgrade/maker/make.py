"""Has a release fill a database, and stores it in ../dumps. It needs Linux and a C compiler.

Install the release, with its extras, in a virtual environment of its own. Then, from the root:

    PYTHONPATH=tests python tests/drivers/upgrade/maker/make.py OLD_VENV/bin/python sqlite

The other kinds are mariadb, mysql and redis. All clocks are put back to a day long past, so that
the tests find the same jobs due whenever they run.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from drivers.upgrade import application, stores
from support import mysql_server, redis_server
from support.postgres import PostgresServer

HERE = Path(__file__).resolve().parent
THE_DAY = datetime(2024, 6, 1, 12, tzinfo=UTC)


def put_clocks_back(folder):
    library = folder / "past_clock.so"
    ago = f"-DSECONDS_AGO={int(time.time() - THE_DAY.timestamp())}"
    subprocess.run(
        ["cc", "-shared", "-fPIC", ago, "-o", library, HERE / "past_clock.c"], check=True
    )
    folder.chmod(0o755)  # PostgreSQL may run as another user.
    os.environ["LD_PRELOAD"] = str(library)


@contextlib.contextmanager
def empty_database(kind, folder):
    if kind == "sqlite":
        yield f"sqlite:///{folder}/jobs.db"
        return
    if kind == "postgresql":
        running = contextlib.closing(PostgresServer())
    else:
        running = redis_server.running() if kind == "redis" else mysql_server.running(kind)
    with running as server:
        yield server.url


def make(python, kind, folder):
    def run(*arguments):
        variables = os.environ | {"PYTHONPATH": str(folder)}
        return subprocess.check_output([python, *arguments], cwd=folder, env=variables, text=True)

    version = run("-c", "from importlib.metadata import version; print(version('queuety'))").strip()
    with empty_database(kind, folder) as url:
        application.set_up(folder, version, url)
        for name in ("fill.py", "sitecustomize.py"):
            shutil.copy(HERE / name, folder)
        ids, read = json.loads(run("fill.py")), json.loads(run("read.py"))
        lines = stores.dump(url)
    events = [json.loads(line) for line in (folder / "events").read_text().splitlines()]
    events = [event for event in events if event["event"] in ("pay", "failed")]
    file = stores.dump_file(version, kind)
    file.write_text("\n".join(lines) + "\n", "utf-8")
    file.with_suffix(".json").write_text(by_line({"ids": ids, "events": events, "read": read}, 3))


def by_line(value, depth):
    """Return JSON that has a line for each record."""
    if not (depth and value and isinstance(value, dict)):
        return json.dumps(value, separators=(",", ":"))
    items = (f"{json.dumps(key)}:{by_line(item, depth - 1)}" for key, item in value.items())
    return "{\n" + ",\n".join(items) + "\n}"


if __name__ == "__main__":
    python, *kinds = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        put_clocks_back(Path(scratch))
        for kind in kinds:
            Path(scratch, kind).mkdir()
            make(Path(python).absolute(), kind, Path(scratch, kind))
