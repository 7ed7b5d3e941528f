"""Takes two durable jobs one stage further, in this process: `orders.py STAGE QUEUE`."""

import json
import sys

from jobs import order

from queuety_core import Queuety
from queuety_durable import signal

app = Queuety()
stage, queue = sys.argv[1:]
if stage == "start":
    app.push_many([order.job()] * 2, queue=queue)
refused, approved = [job.id for job in app.jobs(queue=queue, name="jobs.order")]
if stage == "finish":
    signal(app, approved, "approved", True)
    signal(app, refused, "approved", False)
while app.process_next(queue):
    pass
print(json.dumps({"approved": approved, "refused": refused}))
