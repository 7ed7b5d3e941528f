from celery.utils.log import get_task_logger

from words.celery import app

log = get_task_logger(__name__)


@app.task(autoretry_for=[OSError], retry_backoff=True)
def count(line):
    return len(line.split())


@app.task
def report(counts):
    log.info("Adding up %d lines", len(counts))
    return sum(counts)
