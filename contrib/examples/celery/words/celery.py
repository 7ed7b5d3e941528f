from celery import Celery

# These two URLs are the only change to the application.
app = Celery("words", broker="queuety://", backend="queuety://", include=["words.tasks"])
app.conf.task_routes = {"words.tasks.report": {"queue": "reports"}}
app.conf.beat_schedule = {
    "count every minute": {"task": "words.tasks.count", "schedule": 60, "args": ["tick tock"]},
}
app.conf.worker_concurrency = 2
