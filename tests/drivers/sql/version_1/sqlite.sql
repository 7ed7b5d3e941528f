CREATE TABLE IF NOT EXISTS queuety_schema (
	version INTEGER NOT NULL
);

CREATE TABLE queuety_jobs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	status TEXT NOT NULL,
	queue TEXT NOT NULL,
	name TEXT NOT NULL,
	priority INTEGER DEFAULT 0 NOT NULL,
	attempts INTEGER DEFAULT 0 NOT NULL,
	losses INTEGER DEFAULT 0 NOT NULL,
	max_attempts INTEGER,
	unique_until_started BOOLEAN DEFAULT 0 NOT NULL,
	cancelling BOOLEAN DEFAULT 0 NOT NULL,
	begun BOOLEAN DEFAULT 0 NOT NULL,
	alone BOOLEAN DEFAULT 0 NOT NULL,
	created_at DOUBLE NOT NULL,
	available_at DOUBLE NOT NULL,
	token BIGINT,
	lease_until DOUBLE,
	started_at DOUBLE,
	finished_at DOUBLE,
	unfit_since DOUBLE,
	progress DOUBLE,
	unique_key TEXT,
	wait_key TEXT,
	worker TEXT,
	holds TEXT,
	note TEXT,
	error_class TEXT,
	error TEXT,
	progress_message TEXT,
	meta TEXT,
	payload TEXT NOT NULL,
	result TEXT
);

CREATE TABLE queuety_attempts (
	id INTEGER NOT NULL,
	job_id BIGINT NOT NULL,
	number INTEGER NOT NULL,
	started_at DOUBLE NOT NULL,
	finished_at DOUBLE NOT NULL,
	outcome TEXT NOT NULL,
	worker TEXT,
	error_class TEXT,
	message TEXT,
	traceback TEXT,
	PRIMARY KEY (id)
);

CREATE TABLE queuety_cells (
	"key" TEXT NOT NULL,
	expires_at DOUBLE,
	value TEXT,
	PRIMARY KEY ("key")
)
 WITHOUT ROWID;

CREATE INDEX queuety_attempts_job ON queuety_attempts (job_id);

CREATE INDEX queuety_delayed ON queuety_jobs (available_at, queue) WHERE status = 'delayed';

CREATE INDEX queuety_ended ON queuety_jobs (status, queue, finished_at) WHERE status = 'done' OR status = 'failed' OR status = 'skipped' OR status = 'cancelled';

CREATE INDEX queuety_expiring ON queuety_cells (expires_at) WHERE expires_at IS NOT NULL;

CREATE INDEX queuety_parked ON queuety_jobs (wait_key, priority DESC, id, status, queue) WHERE wait_key IS NOT NULL AND (status = 'delayed' OR status = 'waiting');

CREATE INDEX queuety_processing ON queuety_jobs (id) WHERE status = 'processing';

CREATE INDEX queuety_ready ON queuety_jobs (queue, priority DESC, id) WHERE status = 'ready';

CREATE UNIQUE INDEX queuety_unique ON queuety_jobs (unique_key) WHERE unique_key IS NOT NULL AND (status = 'ready' OR status = 'delayed' OR status = 'waiting' OR status = 'processing');

CREATE INDEX queuety_unsuccessful ON queuety_jobs (status, id) WHERE status = 'failed' OR status = 'skipped' OR status = 'cancelled';

INSERT INTO queuety_schema (version) VALUES (0);

UPDATE queuety_schema SET version=1;
