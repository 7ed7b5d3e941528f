"""The memory that an upgrade takes depends neither on the number of jobs nor on their size."""

import contextlib
import json
import subprocess
import time

import psutil

from drivers.upgrade import stores
from drivers.upgrade.application import on_dumps
from queuety_core import Query, StoredValue
from support.project import COMMAND

JOBS, LARGE = 1_000_000, 300
MOST_MEMORY = 400 * 2**20

MARKED = '{"who":{"name":"Bo","email"\t:null},"note"\t\t:"moved"}'
MARKS = {"in": {"who": {"unset": ["email"]}}, "positional": ["note"]}
OPTIONS = '"queuety:options":{"expires":"2500-01-01T00:00:00+00:00"}'


def add_old_jobs(url):
    """Of the small jobs, a half have a group, a third options and a quarter marks."""
    counting = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < {})".format
    into = "INSERT INTO queuety_jobs (status, queue, name, created_at, available_at, payload, meta"
    group, filler = "'g' || (n % 100)", "x" * (2**20 - 200)
    stores.script(
        url,
        f"""
        {counting(JOBS)} {into}, group_key) SELECT 'ready', 'many', 'small', 1, 1,
            CASE WHEN n % 4 = 0 THEN '{MARKED}' ELSE '{{"n":' || n || '}}' END,
            '{{"n":' || n
                || CASE WHEN n % 2 = 0 THEN ',"queuety:group":"' || {group} || '"' ELSE '' END
                || CASE WHEN n % 3 = 0 THEN ',{OPTIONS}' ELSE '' END || '}}',
            CASE WHEN n % 2 = 0 THEN {group} END FROM c;
        {counting(LARGE)} {into}) SELECT 'ready', 'large', 'large', 1, 1,
            '{{"text"\t\t:"{filler}"}}', '{{"text":"{filler}",{OPTIONS}}}' FROM c;
        {counting(LARGE)} INSERT INTO queuety_cells (key, value)
            SELECT 'durable:of:45:value:large' || n, '"{filler}"' FROM c;
        """,
    )
    return filler


def migrate(old, *, until_it_says=None):
    """Run the command, and return its exit status, its output and its peak memory."""
    log, peak = old.folder / "migrate.log", 0
    with log.open("w") as file:
        process = subprocess.Popen([*COMMAND, "migrate"], cwd=old.folder, stdout=file, stderr=file)
    try:
        while process.poll() is None and not (until_it_says and until_it_says in log.read_text()):
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(peak, psutil.Process(process.pid).memory_info().rss)
            time.sleep(0.01)
    finally:
        process.kill()
    return process.wait(), log.read_text(), peak


@on_dumps(slow=["0.2.0-sqlite"])
def test_a_million_jobs_are_upgraded_in_bounded_memory_across_a_kill(old):
    filler, started = add_old_jobs(old.url), time.monotonic()
    status, output, first_peak = migrate(old, until_it_says="jobs are converted, up to id")
    assert status == -9, output
    status, output, peak = migrate(old)
    print(f"{time.monotonic() - started:.0f} s; peaks of {first_peak >> 20} and {peak >> 20} MiB")
    assert status == 0 and "Upgraded" in output, output
    assert max(first_peak, peak) < MOST_MEMORY

    driver, n, after = old.app.driver, 0, old.ids["deleted"]
    while rows := driver.select(
        Query(after=after, before=after + 10_001, queue="many", order="id")
    ):
        for row in rows:
            n, after = n + 1, row.id
            assert row.meta == f'{{"n":{n}}}'
            assert row.group == (None if n % 2 else f"g{n % 100}")
            assert bool(row.options_json) == (n % 3 == 0)
            assert bool(row.payload_marks) == (n % 4 == 0) and "\t" not in row.payload
    assert n == JOBS
    assert json.loads(driver.select(Query(ids=[after]))[0].payload_marks) == MARKS

    [large] = driver.select(Query(order="newest", limit=1))
    assert large.payload == large.meta == f'{{"text":"{filler}"}}'
    assert large.payload_marks == '{"positional":["text"]}'
    cell = old.app.read(f"durable:of:45:value:large{LARGE}")
    assert StoredValue.from_cell(cell) == StoredValue(f'"{filler}"')
