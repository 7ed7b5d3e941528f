import json
import secrets

import pytest
from pydantic import SecretStr

from queuety_core import Queuety
from support.waiting import until
from support.workers import noted

OLD, NEW = secrets.token_hex(32), secrets.token_hex(32)
WORD, FROM_STEP = "hunter2-swordfish", "minted-in-a-step"

JOBS = """
import logging
from pydantic import SecretStr
from queuety import WithoutOverlapping, chunked, step

@job(backoff=0)
def charge(word: SecretStr, user: str):
    minted = step("mint", lambda: SecretStr(os.environ["MINTED"]))
    said = f"{word.get_secret_value()} {minted.get_secret_value()}"
    logging.getLogger("shop").warning("using %s", said)
    current().progress(0.5, said)
    if current().attempt == 1:
        raise RuntimeError(f"refused {said}")
    note("midway")
    gate("go")
    note("got", said=said)
    return minted

@job(middleware=[WithoutOverlapping("one")])
def alone(word: SecretStr):
    note("alone", word=word.get_secret_value())
    gate("alone")

@chunked(size=3, wait=5, max_attempts=1)
def embed(words: list[SecretStr]) -> list[None]:
    import gc; gc.collect()
    note("chunk", size=len(words))
    return [ValueError(" ".join(each.get_secret_value() for each in words)) for _ in words]
"""


def keys(*keys):
    return {"QUEUETY_ENCRYPTION__KEYS": ",".join(keys), "MINTED": FROM_STEP}


def statuses(project, *ring):
    shown = project.run("keys", "--json", env=keys(*ring))
    assert OLD not in shown.stdout + shown.stderr
    return [row["status"] for row in json.loads(shown.stdout)]


@pytest.mark.slow
def test_a_secret_survives_a_kill_a_missing_key_and_a_rotation_unseen(sqlite_project):
    project, app = sqlite_project, sqlite_project.app
    project.define(JOBS)
    project.configure(lease=1)
    payload = json.dumps({"word": WORD, "user": "ada"})
    pushed = project.run("push", "jobs.charge", payload, env=keys(OLD))
    assert pushed.returncode == 0, pushed.stderr
    [job] = app.jobs(payload={"user": "ada"})

    first = project.work(env=keys(OLD)).ready()
    noted(project, "midway")
    first.kill()

    second = project.work(env=keys(NEW))
    until(lambda: "keys lacks" in app.why(job.id), what="the job to wait for its key")
    assert (app.get(job.id).state, app.get(job.id).attempts) == ("pending", 1)
    assert second.stop() == 0
    assert statuses(project, NEW) == ["encrypts", "missing"]

    project.open_gate("go")
    app.run_now(job.id)
    third = project.work(env=keys(NEW, OLD))
    assert project.wait(job.id).state == "done"
    assert project.events("got")[0]["said"] == f"{WORD} {FROM_STEP}"
    assert app.get(job.id).history[0].message == "refused •••••• ••••••"
    assert "using •••••• ••••••" in first.output

    app.close()  # Closing a file that SQLite has open would drop this process's locks.
    files = [project.folder / "jobs.db", project.folder / "jobs.db-wal"]
    files += [worker.log for worker in project.workers]
    for text in (WORD, FROM_STEP, OLD, NEW):
        assert not [file for file in files if text.encode() in file.read_bytes()]
    assert third.stop() == 0

    target = f"sqlite:///{project.folder}/copy.db"
    copied = project.run("copy", target, "--keep-source")
    assert copied.returncode == 0, copied.stderr
    with Queuety(target, settings={"encryption": {"keys": [NEW]}}) as copy:
        assert copy.decode(copy.get(job.id).stored_result).get_secret_value() == FROM_STEP

    assert statuses(project, NEW, OLD) == ["encrypts", "needed"]
    app.delete(job.id)
    assert statuses(project, NEW, OLD) == ["encrypts", "can be dropped"]


@pytest.mark.slow
def test_a_lock_skips_only_the_job_with_the_same_secret(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    project.configure(threads=3)

    def push(word, key):
        with Queuety(project.url, settings={"encryption": {"keys": [key]}}) as app:
            return app.push("jobs.alone", {"word": word})

    push(WORD, OLD)
    project.work(env=keys(NEW, OLD)).ready()
    noted(project, "alone")
    same, other = push(WORD, NEW), push("different", NEW)
    assert project.wait(same).state == "skipped"
    until(lambda: project.app.get(other).reason, what="the other job to meet the lock")
    project.open_gate("alone")
    assert project.wait(other).state == "done"


@pytest.mark.slow
def test_the_errors_of_a_chunk_show_no_members_secret(sqlite_project):
    project = sqlite_project
    project.define(JOBS)
    with Queuety(project.url, settings={"encryption": {"keys": [OLD]}}) as app:
        ids = [app.push("jobs.embed", {"words": [SecretStr(f"word-{n}")]}) for n in range(3)]
    project.work(env=keys(OLD)).ready()
    assert {project.wait(id).error for id in ids} == {"ValueError: •••••• •••••• ••••••"}
