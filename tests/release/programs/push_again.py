"""Pushes under the unique keys that fill.py took, and prints the ids that it gets."""

import json

from jobs import act, add, parcel

from queuety_core import Queuety
from queuety_flows import Chain

with Queuety() as app:
    ids = {
        "unique": app.push(act.job("again"), unique="key"),
        "parcel": app.push(parcel()),
        "chain": Chain(add.job(0)).dispatch(unique="chain"),
    }
print(json.dumps(ids))
