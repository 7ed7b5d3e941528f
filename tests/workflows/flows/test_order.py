"""What runs when, and what is pushed at the end."""

import pytest

from queuety_core import DatabaseUnavailable, Dispatchable, InvalidState
from queuety_flows import Batch, Chain, Graph, flow_jobs, get_flow, results
from support.flow_jobs import Read, callbacks, drain, failing, ids, step, steps


def test_a_member_waits_for_the_whole_of_a_nested_flow(app):
    graph = Graph()
    left = graph.add(Chain(*steps("de")))
    graph.add(step("g"), after=[left, graph.add(step("f"))])
    id = Chain(step("a"), Batch(steps("bc")), graph, step("h"), **callbacks()).dispatch()

    ready = []
    while app.stats().ready:
        ready.append(app.stats().ready)
        app.process_next()

    assert drain(app) == [*"abcdefgh", "then", "always"]
    assert ready == [1, 2, 1, 2, 2, 1, 1, 1, 2, 1]
    flow = get_flow(app, id)
    assert (flow.state, flow.total, flow.done, flow.progress) == ("done", 8, 8, 1)
    assert flow.callbacks == {"then": ids(app)["then"], "catch": None, "always": ids(app)["always"]}


def test_a_failed_step_cancels_the_later_steps_with_the_reason(app):
    failing.add("b")
    id = Chain(*steps("abc"), Batch(steps("de")), **callbacks()).dispatch()

    assert drain(app) == ["a", "b", "catch", "always"]
    jobs = flow_jobs(app, id)
    assert [job.state for job in jobs] == ["done", "failed", *["cancelled"] * 3]
    reason = f"It waited for job {jobs[1].id} (flows.Step), which failed."
    assert [job.reason for job in jobs[2:]] == [reason] * 3
    assert reason in app.why(jobs[4].id)
    assert get_flow(app, id).state == "failed"


@pytest.mark.parametrize("remove", ["cancel", "delete"])
def test_a_batch_still_ends_when_a_member_is_cancelled_or_deleted(app, remove):
    id = Batch(steps("abc"), **callbacks()).dispatch()
    getattr(app, remove)(ids(app)["b"])

    assert drain(app) == ["a", "c", "catch", "always"]
    assert get_flow(app, id).state == "cancelled"


def test_a_skipped_member_counts_as_a_success(memory):
    id = Chain(Batch(steps(["a", "skip"])), step("b"), **callbacks()).dispatch()

    assert drain(memory) == ["a", "skip", "b", "then", "always"]
    assert (get_flow(memory, id).done, get_flow(memory, id).skipped) == (2, 1)


def test_a_failure_spares_the_branches_that_did_not_wait_for_it(memory):
    failing.add("a")
    graph = Graph()
    a, b = graph.add(step("a")), graph.add(step("b"))
    graph.add(step("both"), after=[a, b])
    graph.add(step("c"), after=b)
    graph.dispatch()

    assert drain(memory) == ["a", "b", "c"]


def test_a_nested_flow_has_callbacks_of_its_own(memory):
    failing.add("b")
    inner = [Batch([step(label)], **callbacks(f"{label}-")) for label in "abc"]
    Chain(*inner).dispatch()

    expected = ["a", "a-then", "a-always", "b", "b-catch", "b-always", "c-catch", "c-always"]
    assert sorted(drain(memory)) == sorted(expected)


def test_an_empty_flow_succeeds_when_its_turn_comes(app):
    id = Batch([], **callbacks()).dispatch()
    assert drain(app) == ["then", "always"]
    assert get_flow(app, id).state == "done"

    Chain(step("a"), Batch([], then=step("then")), Chain(), step("b")).dispatch()
    assert app.stats().ready == 1
    assert drain(app) == ["a", "b", "then"]


def test_an_empty_flow_does_not_let_a_failure_be_passed(memory):
    failing.add("a")
    Chain(step("a"), Batch([]), step("b"), **callbacks()).dispatch()

    assert drain(memory) == ["a", "catch", "always"]


def test_why_names_what_a_member_waits_for(memory):
    graph = Graph()
    graph.add(step("join"), after=[graph.add(step("x")) for _ in range(5)])
    named = Batch([step("d")], name="thumbnails")
    id = Chain(step("a"), Batch(steps("bc")), named, step("e"), graph).dispatch()

    def why(label):
        return memory.why(ids(memory)[label]).partition(f" in flow {id}.")[0]

    assert why("c") == "It is waiting for flows.Step"
    assert why("d") == "It is waiting for a batch of 2 jobs"
    assert why("e") == 'It is waiting for the batch "thumbnails"'
    assert why("join") == "It is waiting for flows.Step, flows.Step, flows.Step and 2 more"


def test_a_job_reads_the_results_of_those_just_before_it(app):
    batch = Batch([Chain(*steps("bc")), step("skip"), step("d")], then=Read())
    Chain(Read(), step("a"), Batch([Read()]), batch, Read()).dispatch()

    reads = [found for found in drain(app) if isinstance(found, list)]
    assert reads == [[], ["A"], ["C", None, "D"], ["C", None, "D"]]


def test_results_come_in_the_order_of_after(memory):
    graph = Graph()
    a, b, _ = (graph.add(job) for job in steps("abc"))
    graph.add(Read(), after=[b, a])
    graph.dispatch()

    assert drain(memory)[-1] == ["B", "A"]


def test_indirect_results_are_those_of_every_job_that_had_to_end_first(memory):
    branches = Batch([step("beside"), Chain(step("d"), Read(indirect=True))])
    Chain(step("a"), Chain(*steps("bc"), then=Read(indirect=True)), branches).dispatch()

    reads = [found for found in drain(memory) if isinstance(found, list)]
    assert sorted(reads) == [["A", "B", "C"], ["A", "B", "C", "D"]]


def test_a_result_outlives_its_job_while_the_flow_needs_it(memory):
    Batch(steps("ab"), then=Read()).dispatch()
    memory.delete(memory.process_next().id)

    assert drain(memory)[-1] == ["A", "B"]


def test_reading_results_waits_out_an_outage(memory, monkeypatch):
    Chain(step("a"), Read()).dispatch()
    memory.process_next()
    read, failures = memory.driver.read_cells, [DatabaseUnavailable("It is down.")] * 2

    def read_cells(keys, lock=False):
        if failures and not lock:
            raise failures.pop()
        return read(keys, lock=lock)

    monkeypatch.setattr(memory.driver, "read_cells", read_cells)
    assert (memory.process_next().result, failures) == (["A"], [])


def test_results_outside_a_flow_says_so(memory):
    with pytest.raises(InvalidState, match="only inside a running job"):
        results()
    Read().dispatch(max_attempts=1)
    assert "is in none" in memory.process_next().error


@pytest.mark.parametrize("meta", [None, {"flow": 1, "flow_part": "x"}, {"flow": "0" * 16}])
def test_a_job_that_copies_a_members_meta_is_no_member(memory, meta):
    id = Chain(*steps("ab")).dispatch()
    copy = step("copy").dispatch(meta=flow_jobs(memory, id)[0].meta | (meta or {}), priority=1)

    assert memory.process_next().id == copy
    memory.delete(copy)
    assert get_flow(memory, id).remaining == 2
    assert memory.stats().ready == 1


def test_a_member_is_stored_even_while_another_job_holds_its_unique_key(memory):
    class Once(Dispatchable, name="flows.Once", unique=True):
        def handle(self):
            pass

    Once().dispatch(queue="elsewhere")
    Batch([Once(), Once()], then=Once()).dispatch()

    drain(memory)
    assert memory.stats().done == 3
