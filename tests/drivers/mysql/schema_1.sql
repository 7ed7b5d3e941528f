-- The tables as version 0.2.0 made them.
CREATE TABLE IF NOT EXISTS queuety_jobs (
    id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    status ENUM('ready', 'delayed', 'waiting', 'processing', 'done', 'failed', 'skipped', 'cancelled') NOT NULL,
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
    created_at DOUBLE NOT NULL,
    available_at DOUBLE NOT NULL,
    token BIGINT,
    lease_until DOUBLE,
    started_at DOUBLE,
    finished_at DOUBLE,
    unfit_since DOUBLE,
    progress DOUBLE,
    unique_key VARCHAR(760),
    wait_key VARCHAR(760),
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
    parked_key VARCHAR(760) AS (IF(status IN ('delayed', 'waiting'), wait_key, NULL)) STORED,
    ended_as VARCHAR(9) AS (IF(status IN ('done', 'failed', 'skipped', 'cancelled'), status, NULL)) STORED,
    live_key VARCHAR(760) AS (IF(status IN ('ready', 'delayed', 'waiting', 'processing'), unique_key, NULL)) STORED,
    INDEX queuety_status (status, queue, is_grouped, priority DESC, id),
    INDEX queuety_grouped (turn_queue, priority DESC, group_key, id),
    INDEX queuety_delayed (due_at),
    INDEX queuety_parked (parked_key, priority DESC, id),
    INDEX queuety_ended (ended_as, finished_at, queue),
    UNIQUE INDEX queuety_unique (live_key DESC)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 /*!80000 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE IF NOT EXISTS queuety_attempts (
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
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 /*!80000 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE IF NOT EXISTS queuety_cells (
    cell_key VARCHAR(760) NOT NULL PRIMARY KEY,
    expires_at DOUBLE,
    value LONGTEXT,
    INDEX queuety_expiring (expires_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 /*!80000 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE IF NOT EXISTS queuety_locks (
    queue VARCHAR(255) NOT NULL PRIMARY KEY
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 /*!80000 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE IF NOT EXISTS queuety_news (
    id INT NOT NULL PRIMARY KEY,
    announcements BIGINT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 /*!80000 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

CREATE TABLE IF NOT EXISTS queuety_schema (
    id INT NOT NULL PRIMARY KEY,
    version INT NOT NULL,
    additions INT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 /*!80000 COLLATE utf8mb4_0900_bin */ /*M! COLLATE utf8mb4_nopad_bin */;

INSERT IGNORE INTO queuety_schema VALUES (1, 1, 0);
