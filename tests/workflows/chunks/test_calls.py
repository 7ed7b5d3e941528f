"""Chunks in one process: what a call means for each of its jobs."""

import asyncio
import copy
import enum
import pickle
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import date
from typing import Annotated

import pytest
from pydantic import BaseModel

from queuety import (
    Batch,
    Chain,
    Defer,
    Fail,
    Inject,
    InvalidArgument,
    Queuety,
    RateLimited,
    Skip,
    ThrottlesExceptions,
    Timeout,
    child,
    chunk_of,
    chunked,
    current,
    job,
    results,
    step,
)
from queuety_core import Channel, hookimpl

calls = []


@pytest.fixture(autouse=True)
def _no_calls():
    calls.clear()


class Page(BaseModel):
    tenant: str = "a"
    text: str


@chunked(size=4)
def embed(pages: "list[Page]") -> "list[Vector | Exception]":
    calls.append([page.text for page in pages])
    return [Vector(day=date(2020, 1, len(page.text))) for page in pages]


class Vector(BaseModel):
    day: date


@chunked(size=64, max_attempts=1)
def halve(numbers: list[int]) -> list[int]:
    calls.append(numbers)
    if odd := [number for number in numbers if number % 2]:
        raise ValueError(f"{odd[0]} is odd")
    return [number // 2 for number in numbers]


def drain(app):
    while app.process_next():
        pass


def test_waiting_jobs_share_calls_by_priority_and_each_has_its_own_typed_result(app):
    ids = [embed.dispatch(Page(text="x" * n)) for n in range(1, 6)]
    urgent = embed.options(priority=9).dispatch(Page(text="urgent"))
    assert app.process_next().id == urgent
    drain(app)
    assert calls == [["urgent", "x", "xx", "xxx"], ["xxxx", "xxxxx"]]
    assert [each.result(0).day.day for each in ids] == [1, 2, 3, 4, 5]
    assert chunk_of(app, ids[1]) == [*ids[:3], urgent]
    assert chunk_of(app, ids[4]) == ids[3:]
    assert chunk_of(app, urgent + 1) == []


def test_a_chunked_function_is_still_a_function_and_its_jobs_can_be_copied():
    assert embed([Page(text="xx")]) == [Vector(day=date(2020, 1, 2))]
    one = halve.job(4)
    assert pickle.loads(pickle.dumps(one)) == copy.deepcopy(one) == one
    assert one.handle() == 2


def test_other_jobs_between_the_members_are_left_for_their_own_turn(queuety):
    @job
    def other(): ...

    for number in (2, 4, 6):
        halve.dispatch(number)
        other.dispatch()
    assert [each.state for each in queuety.drain()] == ["done"] * 6
    assert calls == [[2, 4, 6]]


def test_groups_get_fair_turns_in_a_call_and_a_key_comes_from_the_item(queuety):
    @chunked(size=4, group_by="tenant")
    def index(pages: list[Page]) -> None:
        calls.append(Counter(page.tenant for page in pages))

    for tenant in "aaaaaabb":
        index.dispatch(Page(tenant=tenant, text=""))
    assert {each.group for each in queuety.drain()} == {"a", "b"}
    assert calls == [{"a": 2, "b": 2}, {"a": 4}]


def test_a_key_may_be_an_enum_and_is_found_in_a_push_by_name(queuety):
    class Plan(enum.Enum):
        FREE = "free"

    class Account(BaseModel):
        id: int
        plan: Plan

    @chunked(name="chunks.keyed", sequence_by="id", group_by="plan")
    def keyed(accounts: list[Account]) -> None: ...

    keyed.dispatch(Account(id=7, plan=Plan.FREE))
    queuety.app.push("chunks.keyed", {"accounts": [{"id": 7, "plan": "free"}]})
    jobs = [(each.state, each.group, each.options) for each in queuety.drain()]
    assert jobs == [("done", "free", {"sequence": "7"})] * 2
    with pytest.raises(InvalidArgument, match='"id", which this int lacks'):
        keyed.dispatch(7)


def test_results_may_come_as_a_tuple_or_as_a_models_array(queuety):
    numpy = pytest.importorskip("numpy")

    @chunked()
    def dated(days: list[int]) -> tuple[Vector, ...]:
        return tuple(Vector(day=date(2020, 1, day)) for day in days)

    @chunked()
    def encode(numbers: list[int]):
        return numpy.array([[number, 0.5] for number in numbers], dtype="float32")

    ids = [each.dispatch(number) for each in (dated, encode) for number in (1, 2)]
    queuety.drain()
    assert [each.result(0) for each in ids[1:]] == [
        Vector(day=date(2020, 1, 2)),
        [1, 0.5],
        [2, 0.5],
    ]


def test_a_call_has_at_most_one_job_of_a_sequence(queuety):
    for number in (2, 4, 6, 8):
        halve.options(sequence=f"key-{number % 4}").dispatch(number)
    queuety.drain()
    assert [sorted(call) for call in calls] == [[2, 4], [6, 8]]


def test_an_exception_in_the_list_means_for_its_job_what_raising_it_would(app):
    heard = []

    @chunked(backoff=60, failed=lambda error, words: heard.append((words, error.message)))
    def judge(words: list[str]):
        fates = {"error": OSError("again"), "fail": Fail("no"), "skip": Skip(), "defer": Defer(60)}
        calls.append(words)
        return [fates.get(word, word) for word in words]

    ids = [judge.dispatch(word) for word in ("fine", "error", "fail", "skip", "defer")]
    drain(app)
    ends = [(each.state, each.attempts) for each in map(app.get, ids)]
    assert ends == [("done", 1), ("pending", 1), ("failed", 1), ("skipped", 0), ("pending", 0)]
    assert (len(calls), heard) == (1, [(["fail"], "no")])


@pytest.mark.parametrize("bad", [{0}, {37}, {63}, {5, 50}])
def test_smaller_calls_find_the_jobs_that_make_a_call_raise(queuety, bad):
    for number in range(64):
        halve.dispatch(2 * number + (number in bad))
    jobs = sorted(queuety.drain(), key=lambda each: each.id)
    assert {n for n, each in enumerate(jobs) if each.state != "done"} == bad
    assert [each.result for each in jobs] == [None if n in bad else n for n in range(64)]
    assert {each.attempts for each in jobs} == {1}
    assert len(calls) <= 18 * len(bad)


def test_a_call_that_fails_for_all_costs_little_more_than_a_call_for_each(queuety):
    for number in range(64):
        halve.dispatch(2 * number + 1)
    assert {each.state for each in queuety.drain()} == {"failed"}
    assert [*map(len, calls)] == [64, 32, 16, 8, 4, 2] + [1] * 64


def test_a_skip_that_is_raised_skips_only_its_cause_and_a_defer_puts_off_all(queuety):
    @chunked()
    def pick(words: list[str]) -> None:
        if "skip" in words:
            raise Skip
        if "later" in words:
            raise Defer(60)

    for words, states in (("a skip b", "done skipped done"), ("c later", "pending pending")):
        for word in words.split():
            pick.dispatch(word)
        assert [each.state for each in queuety.drain()] == states.split()


@pytest.mark.parametrize(
    "returned, words",
    [([1], "a list of 1"), (None, "None"), ("abc", "a str"), (frozenset("abc"), "a frozenset")],
)
def test_anything_but_a_result_for_each_item_is_a_clear_error(queuety, returned, words):
    @chunked(max_attempts=1)
    def short(numbers: list[int]) -> list[int]:
        return returned

    for number in range(3):
        short.dispatch(number)
    [error] = {each.error for each in queuety.drain()}
    assert error.startswith(f"WrongResults: short was given a list of 3, and returned {words}.")


def test_a_job_that_does_not_fit_or_has_expired_costs_the_others_nothing(queuety):
    app = queuety.app
    unfit = app.prepare(halve.job(0))._replace(payload='{"numbers": ["many"]}')
    [misfit] = app.transact(lambda tx: tx.insert([unfit]))
    double = app.push(halve, {"numbers": [1, 3]})
    good = [halve.dispatch(2), halve.options(expires=60).dispatch(4)]
    late = halve.options(expires=1).dispatch(5)
    queuety.jump(2)
    queuety.drain()
    assert calls == [[2, 4]]
    assert [each.result(0) for each in good] == [1, 2]
    assert [app.get(each).state for each in (misfit, late)] == ["pending", "cancelled"]
    assert 'has one item in "numbers"' in app.get(double).error


def test_middleware_wraps_the_call_and_sees_all_its_items(queuety):
    class Note:
        def handle(self, job, next):
            calls.append((job.numbers, [claim.id for claim in current().together], next(job)))

    @chunked(middleware=lambda numbers: [Note()] * (len(numbers) == 2))
    def same(numbers: list[int]) -> list[int]:
        return numbers

    ids = [same.dispatch(1), same.dispatch(2)]
    queuety.drain()
    assert calls == [([1, 2], ids, [1, 2])]


def test_a_backlog_behind_a_rate_limit_runs_in_full_calls(queuety):
    @chunked(size=10, middleware=[RateLimited(max=2, window=60)])
    def limited(numbers: list[int]) -> None:
        calls.append(len(numbers))

    for number in range(60):
        limited.options(group=number % 3).dispatch(number)
    queuety.drain()
    assert calls == [10] * 2
    queuety.advance(125)
    assert calls == [10] * 6


def test_the_search_for_a_bad_job_counts_once_against_a_circuit(queuety):
    @chunked(max_attempts=1, middleware=[ThrottlesExceptions(max_attempts=2)])
    def invert(numbers: list[int]) -> list[float]:
        return [1 / number for number in numbers]

    for number in range(16):
        invert.dispatch(number)
    assert Counter(each.state for each in queuety.drain()) == {"done": 15, "failed": 1}


def test_an_async_call_that_times_out_charges_only_the_slow_job(queuety):
    @chunked(max_attempts=1, middleware=[Timeout(seconds=0.3)])
    async def nap(lengths: list[float]) -> list[float]:
        if any(lengths):
            await asyncio.sleep(60)
        return lengths

    quick, slow = nap.dispatch(0), nap.dispatch(60)
    queuety.drain()
    assert quick.result(0) == 0
    assert queuety.app.get(slow).error.startswith("JobTimeout")


def test_a_provider_runs_once_for_a_call(queuety):
    def model():
        calls.append("opened")
        yield abs
        calls.append("closed")

    @chunked()
    def apply(use: Annotated[object, Inject(model)], numbers: list[int]) -> list[int]:
        return [*map(use, numbers)]

    ids = [apply.dispatch(-1), asyncio.run(apply.dispatch_async(-2))]
    queuety.drain()
    assert ([each.result(0) for each in ids], calls) == ([1, 2], ["opened", "closed"])


def test_one_job_s_secret_is_masked_in_another_s_error(queuety):
    @chunked(max_attempts=1)
    def leak(logins: list[dict[str, str]]):
        return [ValueError(f"after {logins[1]['password']}"), None]

    first = leak.dispatch({"password": "first-secret"})
    leak.dispatch({"password": "second-secret"})
    queuety.drain()
    assert queuety.app.get(first).error == "ValueError: after ••••••"


def test_members_of_a_flow_and_children_share_calls(queuety):
    @job
    def total():
        return sum(results())

    @job
    def parent():
        return child("half", halve.job(20))

    Chain(Batch([halve.job(2), halve.job(4)]), total.job()).dispatch()
    waiting = parent.dispatch()
    queuety.drain()
    assert (queuety.assert_pushed(total).result, waiting.result(0)) == (3, 10)
    assert calls == [[2, 4], [20]]


def test_a_step_is_never_stored_for_several_jobs(queuety):
    @chunked()
    def stepped(numbers: list[int]) -> list[int]:
        calls.append(numbers)
        return step("all", lambda: numbers)

    ids = [stepped.dispatch(1), stepped.dispatch(2)]
    queuety.drain()
    assert ([each.result(0) for each in ids], calls) == ([1, 2], [[1, 2], [1], [2]])


def test_a_job_pushed_in_a_transaction_that_rolls_back_joins_no_call(tmp_path, sqlite_url):
    with Queuety(sqlite_url) as app:
        halve.dispatch(2)
        with closing(sqlite3.connect(tmp_path / "jobs.db")) as connection:
            halve.options(connection=connection).dispatch(4)
            connection.rollback()
            halve.options(connection=connection).dispatch(6)
            connection.commit()
        drain(app)
    assert calls == [[2, 6]]


@pytest.mark.parametrize("defers", [False, True])
def test_what_a_call_attaches_is_stored_once_with_its_first_job(defers):
    class Recorder:
        @hookimpl
        def queuety_channels(self):
            return {"seen": Channel(lambda tx, them: calls.extend(it.claim.id for it in them))}

    @chunked()
    def attach(numbers: list[int]) -> None:
        current().attach("seen", None)
        if defers:
            raise Defer(60)

    with Queuety("memory://", plugins=[Recorder()]) as app:
        first, _ = attach.dispatch(1), attach.dispatch(2)
        drain(app)
    assert calls == [first]


def test_a_calls_word_on_the_next_attempt_holds_for_each_job_that_fails(queuety):
    @chunked()
    def final(numbers: list[int]):
        current().next_attempt(None)
        return [None, OSError(), OSError()]

    for number in range(3):
        final.dispatch(number)
    assert [each.state for each in queuety.drain()] == ["done", "failed", "failed"]


def test_a_definition_that_cannot_work_is_refused():
    def one(page: Page): ...
    def two(pages: list[Page], model: str): ...
    def none(): ...

    for function in (one, two, none):
        with pytest.raises(InvalidArgument, match="must take one list"):
            chunked()(function)
    with pytest.raises(InvalidArgument, match="by name"):
        chunked(one)
    for options in ({"size": 0}, {"size": 10**6}, {"wait": -1}):
        with pytest.raises(InvalidArgument, match=next(iter(options))):
            chunked(**options)
    with pytest.raises(TypeError, match="is one item"):
        halve.job(1, 2)


@pytest.mark.parametrize("is_async", [False, True])
def test_lazy_results_are_made_before_the_providers_clean_up(is_async):
    def transaction():
        yield (written := [])
        calls.append([*written])

    def save(numbers: list[int], written=Inject(transaction)):
        return map(written.append, numbers)

    async def save_async(numbers: list[int], written=Inject(transaction)):
        return save(numbers, written)

    function = chunked()(save_async if is_async else save)
    with Queuety("memory://") as app:
        function.dispatch(1), function.dispatch(2)
        assert app.process_next().state == "done"
    assert calls == [[1, 2]]
