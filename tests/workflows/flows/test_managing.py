"""Progress, cancelling, retrying and pruning, from the library and the command line."""

import json

import pytest
from click.testing import CliRunner

from queuety_core import InvalidArgument, InvalidState, Queuety
from queuety_core.cli.main import cli
from queuety_flows import (
    Batch,
    Chain,
    FlowNotFound,
    Graph,
    cancel_flow,
    flow_jobs,
    get_flow,
    list_flows,
    queuety_chores,
    retry_flow,
    wait_flow,
)
from support.flow_jobs import callbacks, drain, failing, ids, step, steps
from support.waiting import until


def test_progress_counts_jobs_at_any_depth(memory):
    failing.add("b")
    id = Batch([Batch(steps(["a", "b", "skip"])), step("c")], name="import").dispatch()
    for _ in range(3):
        memory.process_next()

    flow = get_flow(memory, id)
    assert (flow.kind, flow.name, flow.state) == ("batch", "import", "processing")
    assert (flow.total, flow.done, flow.failed, flow.skipped, flow.remaining) == (4, 1, 1, 1, 1)
    assert (flow.progress, flow.finished_at) == (0.75, None)
    assert [job.id for job in flow_jobs(memory, id, state="failed")] == [ids(memory)["b"]]
    with pytest.raises(TimeoutError, match=id):
        wait_flow(memory, id, timeout=0.01)

    drain(memory)
    assert wait_flow(memory, id).finished_at >= flow.created_at


def test_flows_are_listed_newest_first_in_pages(memory):
    made = [Chain(step("a")).dispatch() for _ in range(5)][::-1]

    assert [flow.id for flow in list_flows(memory, limit=2)] == made[:2]
    assert [flow.id for flow in list_flows(memory, before=made[1])] == made[2:]
    with pytest.raises(InvalidArgument, match="before"):
        list_flows(memory, before="yesterday")


@pytest.mark.parametrize("call", [get_flow, wait_flow, flow_jobs, cancel_flow, retry_flow])
def test_an_unknown_flow_is_named(memory, call):
    for id in ("0123456789abcdef", "nonsense", 7):
        with pytest.raises(FlowNotFound, match=str(id)):
            call(memory, id)


def test_a_cancelled_flow_ends_and_can_be_taken_up_where_it_stopped(app):
    id = Chain(step("a"), Batch(steps("bc")), step("d"), **callbacks()).dispatch()
    app.process_next()

    assert cancel_flow(app, id) == 3
    assert drain(app) == ["a", "catch", "always"]
    assert f"Its flow {id} was cancelled." in app.why(ids(app)["d"])
    with pytest.raises(InvalidState, match="already ended"):
        cancel_flow(app, id)

    assert retry_flow(app, id) == 3
    assert (app.stats().ready, get_flow(app, id).finished_at) == (2, None)
    assert drain(app) == ["b", "c", "d", "then", "always"]
    with pytest.raises(InvalidState, match="no failed or cancelled job"):
        retry_flow(app, id)


def test_retrying_a_failed_job_brings_back_what_was_cancelled_for_it(app):
    failing.add("a")
    id = Chain(step("a"), Batch([]), Batch(steps("bc")), step("d"), **callbacks()).dispatch()
    drain(app)
    failing.clear()

    app.retry(ids(app)["a"])
    assert app.stats().ready == 1
    assert "waiting for a batch of 2 jobs" in app.why(ids(app)["d"])
    assert drain(app) == [*"abcd", "then", "always"]
    assert get_flow(app, id).done == 4


def test_a_job_that_someone_cancelled_stays_cancelled_when_another_is_retried(memory):
    failing.add("a")
    Chain(step("a"), Batch(steps("bc"))).dispatch()
    memory.cancel(ids(memory)["c"])
    drain(memory)
    failing.clear()

    memory.retry(ids(memory)["a"])
    assert drain(memory) == ["a", "b"]


def test_a_retried_job_does_not_get_ahead_of_a_failed_one(memory):
    failing.add("a")
    id = Chain(*steps("ab"), **callbacks()).dispatch()
    drain(memory)

    memory.retry(ids(memory)["b"])
    assert drain(memory) == []
    assert "Retry that job" in memory.why(ids(memory)["b"])
    assert get_flow(memory, id).state == "failed"


def test_a_join_comes_back_only_when_all_that_it_waits_for_have(memory):
    failing.update("ab")
    graph = Graph()
    graph.add(step("join"), after=[graph.add(job) for job in steps("ab")])
    graph.dispatch()
    drain(memory)
    failing.clear()

    memory.retry(ids(memory)["a"])
    assert drain(memory) == ["a"]
    memory.retry(ids(memory)["b"])
    assert drain(memory) == ["b", "join"]


def test_running_a_skipped_member_again_changes_nothing_in_its_flow(memory):
    id = Chain(*steps(["skip", "a"]), **callbacks()).dispatch()
    drain(memory)
    before = get_flow(memory, id)

    memory.retry(ids(memory)["skip"])
    assert (drain(memory), get_flow(memory, id)) == (["skip"], before)


def test_a_flow_cannot_be_retried_past_a_deleted_job(memory):
    id = Chain(*steps("ab")).dispatch()
    memory.delete(ids(memory)["a"])

    with pytest.raises(InvalidState, match="were deleted"):
        retry_flow(memory, id)
    assert drain(memory) == []


def test_a_flows_records_go_with_its_last_job(app):
    graph = Graph(**callbacks())
    graph.add(Chain(*steps("bc")), after=graph.add(step("a")))
    id = graph.dispatch(unique="key")
    drain(app)

    app.delete_many(ids=[job for label, job in ids(app).items() if label != "always"])
    assert get_flow(app, id).done == 3
    app.delete(ids(app)["always"])
    assert app.scan("flows:") == {}


def test_the_records_of_a_large_flow_are_removed_in_steps(memory, monkeypatch):
    monkeypatch.setattr("queuety_flows.pruning._SWEEP", 10)
    Batch([step("a")] * 35).dispatch()
    memory.delete_many(state="pending")
    assert list_flows(memory) == []

    (chore,) = queuety_chores(memory)
    assert sum(1 for _ in iter(chore.run, None)) == 3
    assert memory.scan("flows:") == {}


def test_the_records_of_a_flow_without_jobs_last_as_long_as_a_job_would():
    with Queuety("memory://", settings={"retention": 0.2}) as app:
        graph = Graph(catch=step("catch"))
        graph.add(Batch([]), after=graph.add(Chain()))
        graph.dispatch()

        until(lambda: not app.scan("flows:"))
        assert list_flows(app) == []


def test_the_command_lists_shows_cancels_and_retries(sqlite_url, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("queuety_core.app.queuety._default", None)  # A command sets it.

    def run(*arguments, status=0):
        result = CliRunner().invoke(cli, ["--url", sqlite_url, "flows", *arguments])
        assert result.exit_code == status, result.output
        return result.output

    assert "no flows" in run()
    with Queuety(sqlite_url) as app:
        id = Chain(*steps("abc"), catch=step("catch"), name="[red]import").dispatch()
        app.process_next()

    assert run().splitlines()[1].split()[:6] == [id, "chain", "[red]import", "processing", "3", "2"]
    assert json.loads(run("--json"))[0]["remaining"] == 2
    assert run("cancel", id) == "2 jobs cancelled.\n"
    shown = run("show", id, "--limit", "2")
    assert "3 of 3 ended, 1 done, 2 cancelled" in shown
    assert "job 4" in shown
    assert "There are more" in shown
    assert len(json.loads(run("show", id, "--state", "cancelled", "--json"))["jobs"]) == 2
    assert json.loads(run("--json", "retry", id)) == {"retried": 2}
    assert "no failed or cancelled job" in run("retry", id, status=1)
    assert "There is no flow" in run("show", "7", status=1)
