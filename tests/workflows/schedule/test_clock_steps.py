"""Schedules after the database's clock is set back."""

import pytest

from queuety_core import job
from queuety_schedule import set_schedule
from support.clocked import ClockedDatabase


@job(name="steps.tick")
def tick():
    pass


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize(
    ("step", "ticks", "news"), [(3600, 1, "repeat no tick"), (10**7, 3, "start again")]
)
def test_schedules_wait_out_a_short_step_and_follow_a_long_one(
    caplog, is_stored, restarts, step, ticks, news
):
    database, timing = ClockedDatabase(), {"every": 60, "overlap": "allow"}
    app = database.open(schedule=[] if is_stored else [{"name": "a", "job": "steps.tick"} | timing])
    if is_stored:
        set_schedule(app, "a", tick.job(), **timing)

    def start():
        offers = app.plugins.hook.queuety_chores(app=app)
        return [chore for chores in offers for chore in chores if "schedule" in chore.name]

    chores = start()
    for seconds in (0, 60, -step, 0, 60, 60):
        database.now += seconds
        chores = start() if restarts and seconds < 0 else chores
        for chore in chores:
            chore.run()

    assert len(app.jobs()) == ticks
    assert [news in message for message in caplog.messages if "clock" in message] == [True]
