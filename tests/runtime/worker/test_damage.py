"""What a job leaves behind in its process costs no other job an attempt."""

from types import SimpleNamespace

import pytest

from queuety_core import Outcome
from queuety_worker.damage_control import DamageControl
from support.waiting import until
from support.workers import is_gone, noted, outcomes, shared_worker

JOBS = """
    import contextlib, contextvars, decimal, io, resource, socket, tempfile, threading
    from queuety_timeout import Timeout

    decimal.getcontext().rounding = decimal.ROUND_HALF_UP
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    def leave_the_folder():
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)

    def leak():
        while True:
            os.open(os.devnull, os.O_RDONLY)

    HARMS = {
        "folder": leave_the_folder,
        "alarm": lambda: signal.alarm(100),
        "umask": lambda: os.umask(0o777),
        "handler": lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL),
        "sockets": lambda: socket.setdefaulttimeout(0.001),
        "decimal": lambda: setattr(decimal.getcontext(), "prec", 1),
        "children": lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN),
        "pipes": lambda: signal.signal(signal.SIGPIPE, signal.SIG_DFL),
        "no stdout": lambda: setattr(sys, "stdout", None),
        "binary stderr": lambda: setattr(sys, "stderr", io.BytesIO()),
        "ascii stdout": lambda: setattr(sys, "stdout", open(os.devnull, "w", encoding="ascii")),
        "wrapped stdout": lambda: setattr(sys, "stdout", io.TextIOWrapper(sys.stdout.buffer)),
        "stdout": lambda: sys.stdout.close(),
        "descriptors": leak,
    }

    @job(max_attempts=1)
    def harm(how: str):
        time.sleep(0.02)
        HARMS[how]()

    @job
    def quick(umask: int):
        return os.umask(umask)

    @job(max_attempts=1)
    def wander_and_fail():
        leave_the_folder()
        raise ValueError

    @job(max_attempts=1)
    def look():
        sys.stdout.write("looking, é\\n")
        sys.stderr.write("looking, é\\n")
        open("jobs.py").close()
        umask = os.umask(0)
        os.umask(umask)
        return repr([
            umask,
            subprocess.run(["false"]).returncode,
            signal.getsignal(signal.SIGPIPE),
            signal.getitimer(signal.ITIMER_REAL),
            callable(signal.getsignal(signal.SIGTERM)),
            socket.getdefaulttimeout(),
            decimal.getcontext().prec,
        ])

    @job(max_attempts=1, middleware=[Timeout(seconds=0.1)])
    def wait_for_a_thread():
        note("waiting")
        threading.Thread(target=time.sleep, args=[100]).start()
        time.sleep(100)

    @job(max_attempts=1)
    def use_library():
        import library
        return library.part.VALUE

    @job(max_attempts=1)
    def wander():
        leave_the_folder()
        note("wandered")
        gate("return")

    @job
    def handle_children(install: bool):
        if install:
            signal.signal(signal.SIGCHLD, lambda *_: None)
        return callable(signal.getsignal(signal.SIGCHLD))

    @job
    def capture():
        with contextlib.redirect_stdout(io.StringIO()) as captured:
            note("capturing")
            gate("print")
            print("mine")
        return captured.getvalue()

    @job(max_attempts=1)
    def fail():
        raise ValueError

    @job
    def rounded():
        note("rounding")
        gate("round")
        return str(decimal.Decimal("0.125").quantize(decimal.Decimal("0.01")))

    @job
    def count_threads():
        return sum(thread.name == "queuety-job" for thread in threading.enumerate())

    @job
    def hold_busy():
        with current().hold(Limit("busy", "busy")):
            note("holding")
            gate("release")

    @job
    def fan_out():
        entered = []

        def ask(key):
            try:
                with current().hold(Limit(key, key, when_blocked="fail")):
                    entered.append(key[0])
            except Blocked:
                pass

        keys = [f"x{current().id}", "busy", f"y{current().id}"]
        runs = {key: contextvars.copy_context().run for key in keys}
        threads = [threading.Thread(target=runs[key], args=[ask, key]) for key in keys]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        return sorted(entered)
"""
MENDED = ["folder", "alarm", "umask", "handler", "sockets", "decimal"]
MENDED += ["children", "pipes", "no stdout", "binary stderr", "ascii stdout"]


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    with shared_worker(tmp_path_factory.mktemp("single"), JOBS) as project:
        yield project


@pytest.fixture(scope="module")
def threaded(tmp_path_factory):
    with shared_worker(tmp_path_factory.mktemp("threaded"), JOBS, threads=500) as project:
        yield project


@pytest.mark.parametrize("how", [*MENDED, "stdout", "wrapped stdout", "descriptors"])
def test_the_next_job_finds_its_process_as_the_first_did(single, how):
    before = single.wait(single.push("look"))

    harm, after = single.push("harm", {"how": how}), single.push("look")

    assert outcomes(single.wait(harm)) == (
        ["suspect", "error"] if how == "descriptors" else ["done"]
    )
    assert outcomes(single.wait(after)) == ["done"]
    assert single.wait(after).result == before.result


def test_even_the_quickest_jobs_leave_nothing_to_each_other(single):
    jobs = single.push_many("quick", [{"umask": 0o777}] * 300)

    assert 0o777 not in {single.wait(job).result for job in jobs}


def test_a_job_that_fails_in_its_own_change_is_charged_at_once(single):
    assert outcomes(single.wait(single.push("wander_and_fail"))) == ["error"]


def test_a_signal_handler_that_a_library_installs_on_first_use_stays(single):
    single.wait(single.push("handle_children", {"install": True}))
    single.wait(single.push("fail"))

    assert single.wait(single.push("handle_children", {"install": False})).result is True


def test_a_job_may_redirect_its_output_while_others_end(threaded):
    capturing = threaded.push("capture")
    noted(threaded, "capturing")
    threaded.wait(threaded.push("count_threads"))
    failed = threaded.wait(threaded.push("fail"))
    threaded.open_gate("print")

    assert outcomes(failed) == ["error"]
    assert threaded.wait(capturing).result == "mine\n"


def test_the_threads_of_a_stopped_job_end_with_its_runner(single):
    failed = single.wait(single.push("wait_for_a_thread"))

    assert failed.error.startswith("JobTimeout")
    until(lambda: is_gone(single.events("waiting")[0]["pid"]))


SLOW_LIBRARY = """
import jobs
import library.part
jobs.note("importing")
jobs.gate("end the import")
"""


def test_a_job_that_is_stopped_halfway_through_an_import_does_not_break_it_for_the_next(single):
    library = single.folder / "library"
    library.mkdir()
    (library / "part.py").write_text("VALUE = 7")
    (library / "__init__.py").write_text(SLOW_LIBRARY)
    first = single.push("use_library")
    until(lambda: single.events("importing"))
    single.app.cancel(first)
    assert single.wait(first).state == "cancelled"
    single.open_gate("end the import")

    assert single.wait(single.push("use_library")).result == 7


def test_threads_are_started_as_they_are_needed(threaded):
    assert threaded.wait(threaded.push("count_threads")).result < 20


def test_what_was_set_at_import_holds_on_every_thread(threaded):
    jobs = threaded.push_many("rounded", [{}] * 4)
    noted(threaded, "rounding", 4)
    threaded.open_gate("round")

    assert [threaded.wait(job).result for job in jobs] == ["0.13"] * 4


def test_each_thread_of_a_job_gets_the_answer_to_its_own_request(threaded):
    holder = threaded.push("hold_busy")
    noted(threaded, "holding")

    results = [threaded.wait(job).result for job in threaded.push_many("fan_out", [{}] * 15)]
    threaded.open_gate("release")
    threaded.wait(holder)

    assert results == [["x", "y"]] * 15


def test_a_suspect_is_not_charged_for_damage_while_it_shares_its_runner():
    state = SimpleNamespace(damage=lambda: "closed its output")
    control = DamageControl(state, retire=lambda reason: None)
    suspect = SimpleNamespace(alone=True)
    stopper = SimpleNamespace(has_cut_an_import=False, interrupted=False)

    assert control.after_job(suspect, Outcome("error"), stopper, is_idle=False).kind == "suspect"


def test_a_job_that_fails_in_a_neighbours_damage_uses_no_attempt(threaded):
    threaded.push("wander")
    noted(threaded, "wandered")
    job = threaded.push("look")
    until(lambda: threaded.app.get(job).history)
    threaded.open_gate("return")

    assert outcomes(threaded.wait(job)) == ["suspect", "done"]
