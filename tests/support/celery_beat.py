"""An application whose beat dies at the worst moments, for any scheduler."""

from support.waiting import until
from support.workers import noted

APPLICATION = """
    import celery.signals

    app = celery.Celery("clock", broker="queuety://")
    app.conf.beat_max_loop_interval = 0.2
    app.conf.beat_schedule = {"often": {"task": "tick", "schedule": 1, "options": {"queue": "q"}}}

    @app.task(name="tick")
    def tick(): ...

    def die(moment):
        note("died", moment=moment)
        os.kill(os.getppid(), signal.SIGKILL)
        os.kill(os.getpid(), signal.SIGKILL)

    @celery.signals.beat_init.connect
    def watch(sender, **_):
        note("leading", worker=os.getppid())
        scheduler = sender.scheduler
        reserve, sync, sent = scheduler.reserve, scheduler.sync, []

        def number_the_run(entry):
            following = reserve(entry)
            if entry.task == "tick":
                sent.append(following.total_run_count)
            return following

        @celery.signals.before_task_publish.connect(weak=False)
        def stamp(headers, **_):
            headers["run"] = sent[-1]

        @celery.signals.after_task_publish.connect(weak=False)
        def before_the_commit(**_):
            if len(sent) == 2 and deaths() == 0:
                die("before the commit")

        def after_the_commit():
            if len(sent) == 2 and deaths() == 1:
                die("after the commit")
            sync()

        scheduler.reserve, scheduler.sync = number_the_run, after_the_commit

    def deaths():
        return Path(__file__).with_name("events").read_text().count('"died"')
"""


def kill_the_leaders(project, env=None):
    """Of three workers, one dies just before it stores a run, and the next just after."""

    def runs():
        jobs = project.app.jobs(name="tick", limit=1000)
        return sorted(job.payload["headers"]["run"] for job in jobs)

    workers = [project.work(env=env) for _ in range(3)]
    noted(project, "leading")
    noted(project, "died", 2)
    leaders = [it["worker"] for it in noted(project, "leading", 3)]
    until(lambda: len(runs()) >= 5)
    assert sorted(leaders) == sorted(worker.pid for worker in workers)
    found = runs()
    assert found == list(range(1, len(found) + 1))
