"""Pushes the work that holds a unique key once more, and prints the ids."""

import json

from jobs import act, add, parcel

from queuety_core import Queuety
from queuety_flows import Chain

with Queuety() as app:
    ids = [
        app.push(act.job("twin"), unique="key"),
        app.push(parcel()),
        Chain(add.job(1)).dispatch(unique="chain"),
    ]
print(json.dumps(ids))
