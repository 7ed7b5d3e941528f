"""Counting Queuety's claims with a trigger, which also sees jobs that are handed back unrun."""

from harness.database import Database

_WHEN = """CREATE TRIGGER bench_claim AFTER UPDATE ON queuety_jobs FOR EACH ROW
    WHEN (NEW.status = 'processing' AND OLD.status <> 'processing')"""
_NOTE = "INSERT INTO bench_claims VALUES (NEW.id);"


def start_counting(database: Database) -> None:
    database.execute("CREATE TABLE bench_claims (job bigint)")
    if database.is_postgres:
        database.execute(
            "CREATE FUNCTION bench_claim() RETURNS trigger LANGUAGE plpgsql"
            f" AS $$ BEGIN {_NOTE} RETURN NULL; END $$"
        )
        database.execute(f"{_WHEN} EXECUTE FUNCTION bench_claim()")
    else:
        database.execute(f"{_WHEN} BEGIN {_NOTE} END")


def count(database: Database) -> int:
    return int(database.value("SELECT count(*) FROM bench_claims"))
