"""The tables, as a new database gets them. `migrations.py` brings an older one to the same form.

MySQL has no partial indexes. In their place, a generated column is NULL unless the job is in the
state that its index serves. A job that is only pushed, claimed and finished then moves in just two
indexes.
"""

from queuety_core import ENDED, LIVE, PARKED

VERSION = 2
DURING_COPY = 1_000_000
"""Is added to the version of an unfinished copy."""

_COLUMNS = {"group": "group_key", "created_at": "pushed_at", "token": "claim_token"}


def column_of(field: str) -> str:
    return _COLUMNS.get(field, field)


def listed(statuses: tuple[str, ...]) -> str:
    return "(" + ", ".join(f"'{status}'" for status in statuses) + ")"


# The usual collations equate "a", "A" and "a ". The exact one has another name on each server, and
# each server runs only its own kind of comment.
_OPTIONS = (
    "ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 "
    "/*!80000 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */"
)
_KEY = "VARCHAR(760)"  # An index entry holds at most 3,072 bytes.

# A check for a duplicate locks the gaps around a key. The unique index is descending so that those
# are far from where a job without a key is inserted, after the last NULL.
_JOBS = f"""CREATE TABLE IF NOT EXISTS queuety_jobs (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    status ENUM{listed(LIVE + ENDED)} NOT NULL,
    queue VARCHAR(255) NOT NULL,
    name TEXT NOT NULL,
    group_key VARCHAR(255),
    priority INT NOT NULL DEFAULT 0,
    attempts INT NOT NULL DEFAULT 0,
    losses INT NOT NULL DEFAULT 0,
    max_attempts INT,
    unique_until_started BOOL NOT NULL DEFAULT 0,
    cancelling BOOL NOT NULL DEFAULT 0,
    begun BOOL NOT NULL DEFAULT 0,
    alone BOOL NOT NULL DEFAULT 0,
    pushed_at DOUBLE NOT NULL,
    available_at DOUBLE NOT NULL,
    claim_token BIGINT,
    lease_until DOUBLE,
    started_at DOUBLE,
    finished_at DOUBLE,
    unfit_since DOUBLE,
    progress DOUBLE,
    unique_key {_KEY},
    wait_key {_KEY},
    worker TEXT,
    holds MEDIUMTEXT,
    note MEDIUMTEXT,
    error_class MEDIUMTEXT,
    error MEDIUMTEXT,
    progress_message MEDIUMTEXT,
    meta LONGTEXT,
    payload LONGTEXT NOT NULL,
    result LONGTEXT,
    is_grouped BOOL AS (group_key IS NOT NULL) STORED,
    turn_queue VARCHAR(255) AS (IF(status = 'ready' AND group_key IS NOT NULL, queue, NULL)) STORED,
    due_at DOUBLE AS (IF(status = 'delayed', available_at, NULL)) STORED,
    parked_key {_KEY} AS (IF(status IN {listed(PARKED)}, wait_key, NULL)) STORED,
    ended_as VARCHAR(9) AS (IF(status IN {listed(ENDED)}, status, NULL)) STORED,
    live_key {_KEY} AS (IF(status IN {listed(LIVE)}, unique_key, NULL)) STORED,
    reserved BOOL NOT NULL DEFAULT 0,
    cost BIGINT,
    waits_for VARCHAR(255),
    options_json LONGTEXT,
    payload_marks LONGTEXT,
    result_marks LONGTEXT,
    INDEX queuety_by_status (status, queue, is_grouped, priority DESC, id),
    INDEX queuety_by_turn (turn_queue, priority DESC, group_key, id),
    INDEX queuety_by_due (due_at),
    INDEX queuety_by_wait_key (parked_key, priority DESC, id),
    INDEX queuety_by_ending (ended_as, finished_at, queue),
    UNIQUE INDEX queuety_by_unique_key (live_key DESC)
) {_OPTIONS}"""

_ATTEMPTS = f"""CREATE TABLE IF NOT EXISTS queuety_attempts (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    job_id BIGINT NOT NULL,
    number INT NOT NULL,
    started_at DOUBLE NOT NULL,
    finished_at DOUBLE NOT NULL,
    outcome TEXT NOT NULL,
    worker TEXT,
    error_class MEDIUMTEXT,
    message MEDIUMTEXT,
    traceback MEDIUMTEXT,
    INDEX queuety_attempts_job (job_id)
) {_OPTIONS}"""

_CELLS = f"""CREATE TABLE IF NOT EXISTS queuety_cells (
    cell_key {_KEY} NOT NULL PRIMARY KEY,
    expires_at DOUBLE,
    content LONGTEXT,
    INDEX queuety_expiring (expires_at)
) {_OPTIONS}"""

COUNTS = f"""CREATE TABLE IF NOT EXISTS queuety_counts (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    queue VARCHAR(255) NOT NULL,
    status VARCHAR(10) NOT NULL,
    jobs BIGINT NOT NULL
) {_OPTIONS}"""

# A row for each capped queue, which its claims lock.
_LOCKS = f"""CREATE TABLE IF NOT EXISTS queuety_locks (
    queue VARCHAR(255) NOT NULL PRIMARY KEY
) {_OPTIONS}"""

# One row, which listeners watch.
_NEWS = f"""CREATE TABLE IF NOT EXISTS queuety_news (
    id INT NOT NULL PRIMARY KEY,
    announcements BIGINT NOT NULL
) {_OPTIONS}"""

_SCHEMA = f"""CREATE TABLE IF NOT EXISTS queuety_schema (
    only_row INT NOT NULL PRIMARY KEY,
    version INT NOT NULL
) {_OPTIONS}"""

TABLES = (_JOBS, _ATTEMPTS, _CELLS, COUNTS, _LOCKS, _NEWS, _SCHEMA)
FIRST_ROW = f"INSERT IGNORE INTO queuety_schema VALUES (1, {VERSION})"
"""Each statement commits by itself. So each can be repeated, and the version is written last."""
