import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from queuety_schedule.timetable import Cron, latest_tick

DAY = 86400

# The day before a clock change: by half an hour, at midnight, and an ordinary one.
CHANGES = [
    ("Australia/Lord_Howe", "2024-04-06"),
    ("Australia/Lord_Howe", "2024-10-05"),
    ("America/Santiago", "2024-04-06"),
    ("America/Santiago", "2024-09-07"),
    ("Europe/Helsinki", "2024-03-30"),
    ("Europe/Helsinki", "2024-10-26"),
]
LINES = ["0 0 * * *", "45 1,2,3,23 * * *", "*/20 * * * *", "*/30 2-3 * * *", "15,45 0 3 * * *"]


@pytest.mark.parametrize(("zone", "day"), CHANGES)
def test_the_ticks_are_the_same_from_wherever_a_worker_starts_looking(zone, day):
    rng = random.Random(1)
    start = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone)).timestamp()
    for line in LINES:
        cron = Cron(line, ZoneInfo(zone))
        ticks = [cron.next_tick(start)]
        while ticks[-1] <= start + 2 * DAY:
            ticks.append(cron.next_tick(ticks[-1]))
        for now in (start + rng.uniform(0, 2 * DAY) for _ in range(20)):
            assert cron.next_tick(now) == min(tick for tick in ticks if tick > now), line
            past = [tick for tick in ticks if tick <= now]
            assert latest_tick(cron, start, now) == max(past, default=None), line
