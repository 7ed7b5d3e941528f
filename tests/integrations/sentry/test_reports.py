"""Sentry's own client in a real worker. Its transport writes to a file, and sends nothing."""

import pytest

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


SECRETIVE = """
    import logging
    import sentry_sdk

    class ToFile(sentry_sdk.Transport):
        def capture_envelope(self, envelope):
            if event := envelope.get_event():
                note("sentry", data=event)

    if sentry_sdk.VERSION.startswith("2."):
        options = {"include_local_variables": VARIABLES}
    else:
        options = {"data_collection": {"stack_frame_variables": VARIABLES}}
    sentry_sdk.init(
        "https://k@sentry.invalid/1", transport=ToFile, auto_enabling_integrations=False, **options
    )

    @job(max_attempts=1)
    def log_in(password: str):
        copy = [password]
        sentry_sdk.add_breadcrumb(message=f"trying {copy}")
        raise ValueError(f"no good: {password}")
"""


@pytest.mark.parametrize("variables", [True, False])
def test_an_event_has_no_secret_and_has_variables_only_if_they_are_wanted(
    sqlite_project, variables
):
    sqlite_project.define(SECRETIVE.replace("VARIABLES", str(variables)))
    sqlite_project.push("log_in", {"password": "made-up-word"})
    sqlite_project.burst()

    (event,) = [found["data"] for found in sqlite_project.events("sentry")]
    error = event["exception"]["values"][-1]
    assert "made-up-word" not in str(event)
    assert error["value"] == "no good: ••••••"
    assert event["breadcrumbs"]["values"][-1]["message"] == "trying ['••••••']"
    assert ("vars" in error["stacktrace"]["frames"][-1]) == variables
