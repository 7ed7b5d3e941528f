"""Upgrades in many small batches: `upgrade_slowly.py [jobs|cells NUMBER]`.

With arguments, it kills itself just before the commit that would pass that many jobs or cells.
"""

import os
import signal
import sys
import time

from queuety_core import Queuety
from queuety_upgrade import batches, job_pages

job_pages._MOST_JOBS = job_pages._PAGE = batches._BATCH_CELLS = batches._PAGE_CELLS = 7
whole_batch = batches._batch


def batch(*arguments):
    place = whole_batch(*arguments)
    if sys.argv[1:] and getattr(place, sys.argv[1]) > int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.01)  # So that a process which started a little later takes part.
    return place


batches._batch = batch
Queuety().driver.migrate()
