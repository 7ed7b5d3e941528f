"""Real workers, Django and `queuety copy`."""

import contextlib
import itertools
from collections import Counter

import pytest

from queuety_core import DatabaseUnavailable, Queuety
from support.django_project import DjangoProject
from support.project import Project
from support.waiting import until

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path, url):
    with contextlib.closing(Project(tmp_path, url)) as project:
        yield project


def peak(project, key):
    steps = [1 if e["event"] == "in" else -1 for e in project.events() if e.get("key") == key]
    return max(itertools.accumulate(steps))


def test_two_workers_run_every_feature(project):
    project.configure(
        """
        [logs]
        store = true
        [queue.capped]
        concurrency = 3
        group_concurrency = 1
        [[schedule]]
        name = "tick"
        job = "jobs.say"
        payload = {text = "tick"}
        every = 1
        """,
        threads=4,
        queues=["default", "capped"],
    )
    project.define("""
        import logging
        from queuety_durable import child, sleep, step
        from queuety_events import emit
        from queuety_flows import Batch
        from queuety_rate_limited import RateLimited
        from queuety_throttles_exceptions import ThrottlesExceptions
        from queuety_without_overlapping import WithoutOverlapping

        @job
        def say(text: str):
            emit(text)
            logging.getLogger("shop").warning(text)
            return text

        @job
        def parent():
            first = step("first", lambda: "one")
            sleep("nap", 0.1)
            return child("both", Batch([say.job(first), say.job("two")]))

        @job
        def stay(key: str):
            note("in", key=key)
            time.sleep(0.01)
            note("out", key=key)

        @job(middleware=[
            WithoutOverlapping("lock", when_blocked="defer"),
            RateLimited(20, 1),
            ThrottlesExceptions(5, 60),
        ])
        def locked():
            stay("lock")

        @job(max_attempts=2, backoff=0.1)
        def broken():
            raise ValueError("no")
    """)
    workers = [project.work().ready() for _ in range(2)]
    plain = project.push_many("locked", [{}] * 30)
    for key in "abcd":
        plain += project.push_many("stay", [{"key": key}] * 5, queue="capped", group=key)
    parent, broken = project.push("parent"), project.push("broken")
    expired = project.push("say", {"text": "late"}, queue="unserved", expires=0.1)
    debounced = project.push("say", {"text": "new"}, unique="key", debounce=0.1)

    assert {project.wait(job).state for job in plain} == {"done"}
    assert [peak(project, key) for key in ("lock", *"abcd")] == [1] * 5
    assert project.wait(parent).result == ["one", "two"]
    assert (project.wait(broken).state, project.wait(expired).state) == ("failed", "cancelled")
    assert project.wait(debounced).result == "new"
    assert "new" in project.run("events", debounced).stdout
    assert "new" in project.run("logs", debounced).stdout
    until(lambda: project.app.jobs(text="tick", state="done"))
    for worker in workers:
        assert worker.stop() == 0
        assert worker.output.count("innodb_flush_log_at_trx_commit is 2") == 1


def test_no_job_is_lost_or_run_twice_when_the_server_is_killed_under_load(project, server):
    project.configure(threads=4, lease=60)
    project.define("""
        @job
        def mark(n: int):
            note("ran", n=n)
            time.sleep(0.01)
    """)
    workers, numbers, pushed = [project.work().ready() for _ in range(2)], itertools.count(), set()
    for _ in range(2):
        batch = list(itertools.islice(numbers, 400))
        ids = project.push_many("mark", [{"n": n} for n in batch])
        pushed.update(batch)
        until(lambda batch=batch: any(e["n"] == batch[20] for e in project.events()))
        server.stop()
        with pytest.raises(DatabaseUnavailable):
            project.push("mark", {"n": -1})
        server.start()
        assert project.push("unserved", queue="other") > max(ids)
    until(lambda: project.app.stats().done == len(pushed), timeout=90)
    assert Counter(event["n"] for event in project.events()) == Counter(pushed)
    assert [worker.stop() for worker in workers] == [0, 0]


def test_a_queue_is_copied_in_and_out_again(sqlite_project, url, tmp_path):
    source, back = sqlite_project, f"sqlite:///{tmp_path}/back.db"
    source.app.cancel(source.push("cancelled", {"text": "é😀"}))
    source.push("later", delay=600, unique="key", group="tenant")
    source.app.delete(last := source.push("deleted"))
    for arguments in (["copy", "--keep-source", url], ["--url", url, "copy", back]):
        done = source.run(*arguments)
        assert done.returncode == 0, done.stderr
    with Queuety(back) as app:
        assert app.jobs() == source.app.jobs()
        assert app.push("next") > last


def test_djangos_transactions_tasks_and_dashboard_work_beside_a_real_worker(tmp_path, url):
    with contextlib.closing(DjangoProject.copy(tmp_path / "site", url)) as site:
        site.configure("DATABASES['default']['ATOMIC_REQUESTS'] = True")
        site.configure("QUEUETY['migrate'] = False")
        assert "Queuety's tables are in place in mysql://" in site.migrate()
        site.work()
        site.python(
            *["-m", "pytest", "live", "-q", "-o", "python_files=check_*.py"],
            DJANGO_SETTINGS_MODULE="config.settings",
            PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
        )


def test_djangos_options_reach_the_queues_own_connections(tmp_path, url, server):
    socket = f"{server.folder}/socket"
    with contextlib.closing(DjangoProject.copy(tmp_path / "site", url)) as site:
        site.configure(f"""
            options = {{"charset": "utf8mb4", "connect_timeout": 7, "init_command": "DO 1"}}
            options["database"], DATABASES["default"]["NAME"] = DATABASES["default"]["NAME"], "old"
            DATABASES["default"] |= {{"HOST": {socket!r}, "PORT": "", "OPTIONS": options}}
        """)
        site.migrate()
        site.shell("from queuety_core import ambient_app; ambient_app().push('by socket')")
    with Queuety(url) as app:
        assert [job.name for job in app.jobs()] == ["by socket"]


def test_a_django_backend_with_a_connection_of_its_own_kind_is_followed(tmp_path, url):
    with contextlib.closing(DjangoProject.copy(tmp_path / "site", url)) as site:
        site.configure("""
            from django.db.backends.mysql.base import DatabaseWrapper
            class Proxy:
                def __init__(self, native): self.native = native
                def __getattr__(self, name): return getattr(self.native, name)
            usual = DatabaseWrapper.get_new_connection
            DatabaseWrapper.get_new_connection = lambda *given: Proxy(usual(*given))
            QUEUETY["migrate"] = True
        """)
        site.shell("from queuety_core import ambient_app; ambient_app().push('by proxy')")
    with Queuety(url) as app:
        assert [job.name for job in app.jobs()] == ["by proxy"]
