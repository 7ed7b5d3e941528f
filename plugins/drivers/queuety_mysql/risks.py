"""Finds the server's settings under which a job could be lost or refused."""

from collections.abc import Iterator, Mapping

from queuety_core import DatabaseError
from queuety_mysql.sql import Execute

VARIABLES = (
    "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('innodb_flush_log_at_trx_commit', 'log_bin', "
    "'sync_binlog', 'binlog_format', 'innodb_doublewrite', 'max_allowed_packet', 'wsrep_on')"
)
_WORST_ESCAPING = 2


def refuse_loss(execute: Execute, location: str) -> None:
    """Under this setting it takes no power cut to lose jobs, and a session cannot change it."""
    if not execute("SELECT @@innodb_flush_log_at_trx_commit", ())[0][0]:
        raise DatabaseError(
            f"{location} has innodb_flush_log_at_trx_commit = 0, so a crash of the server loses "
            "the last second's jobs. Set innodb_flush_log_at_trx_commit = 1 on the server. Or, if "
            "jobs may be lost, set accept_loss = true under [mysql]."
        )


def risks(variables: Mapping[str, str], max_payload_bytes: int) -> Iterator[str]:
    if (flush := variables.get("innodb_flush_log_at_trx_commit")) in ("0", "2"):
        what = "the server or its host" if flush == "0" else "the server's host"
        yield (
            f"innodb_flush_log_at_trx_commit is {flush}, so a crash of {what} can lose about "
            "the last second of pushes and outcomes. Set it to 1."
        )
    if variables.get("log_bin") == "ON":
        if (sync := variables.get("sync_binlog")) != "1":
            yield (
                f"sync_binlog is {sync}, so a crash of the server's host can lose the last pushes "
                "and outcomes, there or on its replicas. Set it to 1."
            )
        if variables.get("binlog_format") == "STATEMENT":
            yield "binlog_format is STATEMENT, which cannot log Queuety's writes. Set it to ROW."
    if variables.get("innodb_doublewrite") in ("OFF", "DETECT_ONLY"):
        yield (
            "innodb_doublewrite is off, so a power cut can corrupt the tables, unless the storage "
            "writes whole pages. Turn it on."
        )
    if variables.get("wsrep_on") == "ON":
        yield (
            "This is a Galera cluster, whose nodes do not share locks. Send every connection to "
            "the same node, or limits and caps can be exceeded."
        )
    needed = _WORST_ESCAPING * max_payload_bytes + 2**16
    if int(packet := variables.get("max_allowed_packet", needed)) < needed:
        yield (
            f"max_allowed_packet is {packet}, so a payload or result of max_payload_bytes may be "
            f"refused. Raise it to {needed}."
        )
