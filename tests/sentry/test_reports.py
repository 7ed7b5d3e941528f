"""Sentry's own client in a real worker. Its transport writes to a file, and sends nothing."""

JOBS = """
    import sentry_sdk
    from queuety_timeout import Timeout

    class ToFile(sentry_sdk.Transport):
        def capture_envelope(self, envelope):
            if event := envelope.get_event():
                note("sentry", data=event)

    sentry_sdk.init(
        "https://key@sentry.invalid/1", transport=ToFile, auto_enabling_integrations=False
    )

    @job(max_attempts=2, backoff=0)
    def raises():
        sentry_sdk.set_tag("customer", "ada")
        raise ValueError("no good")

    @job(max_attempts=1)
    def crashes():
        os._exit(3)

    @job(max_attempts=1, middleware=[Timeout(0.05)])
    def hangs():
        time.sleep(60)

    @job
    def skips():
        raise Skip
"""


def test_each_failed_attempt_is_one_event_that_names_its_job(sqlite_project):
    sqlite_project.define(JOBS)
    ids = {name: sqlite_project.push(name) for name in ("raises", "skips", "hangs", "crashes")}
    sqlite_project.burst()

    def summary(event):
        tags, error = event["tags"], event["exception"]["values"][-1]
        facts = [str(tags[f"queuety.{name}"]) for name in ("job", "id", "attempt")]
        return (*facts, error["type"], tags.get("customer"))

    assert sorted(summary(found["data"]) for found in sqlite_project.events("sentry")) == [
        ("jobs.crashes", str(ids["crashes"]), "1", "RunnerCrashed", None),
        ("jobs.hangs", str(ids["hangs"]), "1", "JobTimeout", None),
        ("jobs.raises", str(ids["raises"]), "1", "ValueError", "ada"),
        ("jobs.raises", str(ids["raises"]), "2", "ValueError", "ada"),
    ]
