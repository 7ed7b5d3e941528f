"""What a job says is masked before it is stored, printed or handed to another job."""

import logging
import subprocess

import pytest

from queuety_core import Cancel, Defer, Dispatchable, Query, Queuety, Skip, current, hookimpl, job
from queuety_durable import child
from queuety_logs import logs_of
from queuety_masking import MASK
from queuety_rate_limited import RateLimited
from queuety_throttles_exceptions import ThrottlesExceptions
from support.dashboard import client_for
from support.project import COMMAND

SECRET = "made-up-word"
ENDINGS = {"error": ValueError, "skip": Skip, "cancel": Cancel, "defer": lambda why: Defer(60, why)}


@job(name="masking.talk", max_attempts=1)
def talk(ending: str, password: str = "", iban: str = "", padding: int = 0):
    words = f"{'.' * padding}with {password or iban}{'.' * padding}"
    current().progress(0.5, words)
    logging.getLogger("shop").warning("Said %s", words)
    raise ENDINGS[ending](words)


@job(name="masking.parent", max_attempts=1)
def parent():
    child("talk", talk.job("error", SECRET))


@job(name="masking.quiet")
def quiet(password: str):
    pass


class Limited(Dispatchable, name="masking.Limited"):
    api_key: str = ""
    account: str = ""

    def middleware(self):
        return [RateLimited(1, 3600, key=self.api_key or self.account, when_blocked="defer")]

    def handle(self):
        pass


class Guarded(Dispatchable, name="masking.Guarded", max_attempts=1):
    password: str
    key: str | None = None

    def middleware(self):
        return [ThrottlesExceptions(1, key=self.key or self.password)]

    def handle(self):
        raise ConnectionError(f"refused with {self.password}")


def stored(app):
    """Return all that the database has, apart from payloads."""
    ids = [record.id for record in app.jobs()]
    rows = [row._replace(payload="") for row in app.driver.select(Query())]
    return str([rows, app.driver.history(ids), app.driver.scan_cells("", limit=1000)])


def drain(app):
    while app.process_next():
        pass


@pytest.mark.parametrize("ending", ENDINGS)
def test_no_ending_stores_a_secret(ending):
    app = Queuety("memory://", settings={"logs": {"store": True}})
    id = app.push(talk.job(ending, SECRET))
    record = app.process_next()
    assert f"with {MASK}" in (record.error or record.reason)
    assert [line.message for line in logs_of(app, id)] == [f"Said with {MASK}"]
    assert SECRET not in stored(app)


def test_a_secret_is_masked_before_a_long_text_is_cut(memory):
    memory.push(talk.job("error", "head" + "x" * 70_000 + "tail"))
    assert memory.process_next().error == f"ValueError: with {MASK}"


@pytest.mark.parametrize("section", ["masking", "dashboard"])
def test_the_settings_add_words(section):
    app = Queuety("memory://", settings={section: {"mask": ["iban"]}})
    app.push(talk.job("error", iban="DE89 3704"))
    assert app.process_next().error == f"ValueError: with {MASK}"
    assert client_for(app).get("/api/jobs/1").json()["payload"]["iban"] == MASK


def test_a_parent_does_not_learn_its_childs_secret(memory):
    id = memory.push(parent.job())
    drain(memory)
    assert f"with {MASK}" in memory.get(id).error
    assert SECRET not in stored(memory)


def test_limits_with_secret_keys_stay_apart_and_show_none(memory):
    ids = memory.push_many([Limited(api_key=f"{SECRET}-{n}") for n in (1, 2, 1)])
    drain(memory)
    assert [memory.get(id).state for id in ids] == ["done", "done", "pending"]
    assert len({limit.key for limit in memory.limits()}) == 2
    assert f'the rate limit "{MASK}"' in memory.why(ids[2])
    assert SECRET not in stored(memory) + client_for(memory).get("/workers").text


def test_a_limit_is_shared_with_a_job_that_does_not_take_its_key_for_a_secret(memory):
    ids = memory.push_many([Limited(api_key=SECRET), Limited(account=SECRET)])
    drain(memory)
    assert [memory.get(id).state for id in ids] == ["done", "pending"]


def test_a_circuit_tells_no_other_job_a_secret(memory):
    _, other = memory.push_many([Guarded(password=SECRET, key="k"), Guarded(password="", key="k")])
    drain(memory)
    assert f"[ConnectionError: refused with {MASK}]" in memory.get(other).error


def test_circuits_with_secret_keys_stay_apart_and_show_none(memory):
    ids = memory.push_many([Guarded(password=f"{SECRET}-{n}") for n in (1, 2, 1)])
    drain(memory)
    classes = [memory.get(id).error.partition(":")[0] for id in ids]
    assert classes == ["ConnectionError", "ConnectionError", "Throttled"]
    assert SECRET not in stored(memory) + client_for(memory).get("/workers").text


def test_a_quiet_job_calls_no_filter_and_a_broken_filter_withholds_the_text():
    asked = []

    class Broken:
        @hookimpl
        def queuety_text_filter(self):
            return lambda claim: asked.append(claim.name) or 1 / 0

    app = Queuety("memory://", plugins=[Broken()])
    app.push(quiet.job(SECRET))
    assert (app.process_next().state, asked) == ("done", [])
    app.push(talk.job("error", SECRET))
    assert "text filter raised ZeroDivisionError" in app.process_next().error


LOGGING_JOB = """
    import logging

    logging.getLogger("shop").addHandler(logging.FileHandler("own.log"))

    @job(max_attempts=1)
    def sync(api_key: str):
        try:
            raise OSError(f"refused {api_key}")
        except OSError:
            logging.getLogger("shop").exception("Trying %s", api_key)
            raise
"""


@pytest.mark.parametrize("flags", [(), ("--json",)], ids=["text", "json"])
def test_neither_the_workers_log_nor_the_applications_own_has_a_secret(sqlite_project, flags):
    sqlite_project.define(LOGGING_JOB)
    sqlite_project.push("sync", {"api_key": SECRET})
    command = [*COMMAND, "work", "--burst", "--processes", "1", *flags]
    printed = subprocess.check_output(command, cwd=sqlite_project.folder, text=True)
    for log in (printed.replace("\\u2022", "•"), (sqlite_project.folder / "own.log").read_text()):
        assert SECRET not in log
        assert f"Trying {MASK}" in log and f"OSError: refused {MASK}" in log
