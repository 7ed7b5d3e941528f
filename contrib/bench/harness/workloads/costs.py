"""How much of a service's token quota is used by jobs that can only estimate their cost."""

import random

from harness import api_job, claims, windows
from harness.mock_api import Quota, serving
from harness.sides.queuety import QueuetySide
from harness.trial import Figures

CALLS = 1000
WINDOWS = 4
TOKENS = (200, 800)
# Most estimates are too high. Those that are too low can bring a 429.
ESTIMATE_FACTORS = (0.8, 1.5)
UNFINISHED = "SELECT 1 FROM queuety_jobs WHERE status <> 'done' LIMIT 1"


def measure(side: QueuetySide) -> Figures:
    chance = random.Random(0)
    costs = [chance.randint(*TOKENS) for _ in range(side.trial.scaled(CALLS))]
    # Tokens run out first, so they are the quota that can be used in full.
    quota = Quota(round(1.2 * len(costs) / WINDOWS), sum(costs) // WINDOWS, side.trial.window)
    claims.start_counting(side.database)
    side.imports = api_job.__name__
    with serving(quota) as api:
        side.app.push_many(
            api_job.CallApi(
                port=api.server_port,
                quota=quota,
                estimate=min(quota.tokens, round(cost * chance.uniform(*ESTIMATE_FACTORS))),
                tokens=cost,
            )
            for cost in costs
        )
        with side.workers(2, threads=8) as workers:
            workers.wait_until(
                lambda: not side.database.value(UNFINISHED),
                "every call to succeed",
                seconds=60 + 2 * WINDOWS * quota.window,
                every=0.1,
            )
    times, spent = [call.at for call in api.accepted], [call.tokens for call in api.accepted]
    return {
        "% of quota used": windows.percent_used(times, spent, quota.tokens, quota.window),
        "claims per job": claims.count(side.database) / len(costs),
        "answers of 429": api.refusals,
    }
