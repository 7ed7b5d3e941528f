"""Pushes one of each kind of work to the queues named, in turn. Prints the ids, by role."""

import itertools
import json
import sys

import jobs
import sqlalchemy as sa
from jobs import act, add

from queuety_core import Queuety
from queuety_flows import Batch, Chain

app = Queuety()
app.set_default()
queues = itertools.cycle(sys.argv[1:])


def spread(job, count):
    return [app.prepare(job, queue=next(queues)) for _ in range(count)]


def push(job, count):
    prepared = spread(job, count)
    return app.transact(lambda tx: tx.insert(prepared))


def push_in_own_transaction(job):
    url = app.settings.url.replace("postgresql://", "postgresql+psycopg://")
    with sa.create_engine(url).begin() as connection:
        return app.push(job, queue=next(queues), connection=connection)


ids = {
    "plain": [
        app.push(act.job("alone"), queue=next(queues), delay=0.1, priority=3, meta={"a": 1}),
        push_in_own_transaction(act.job("joined")),
        *app.push_many([act.job("raise once")] * 2, queue=next(queues)),
    ],
    "parcels": [app.push(jobs.parcel(), queue=next(queues), unique=False) for _ in range(2)],
    "naps": push(jobs.nap.job(0.1), 2),
    "limited": push(jobs.single.job(), 12) + push(jobs.pair.job(), 12) + push(jobs.brief.job(), 8),
    "chain": Chain(*spread(add.job(1), 4), then=spread(add.job(0), 1)[0]).dispatch(),
    "batch": Batch(spread(add.job(1), 10), then=spread(add.job(0), 1)[0]).dispatch(),
}
print(json.dumps(ids))
