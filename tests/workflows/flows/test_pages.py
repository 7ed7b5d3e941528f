"""What flows add to the dashboard."""

import itertools
import random
import re

import pytest

from queuety_flows import Batch, Chain, Graph, get_flow
from queuety_flows.dashboard.layout import Size, arrange
from support.dashboard import client_for, link, listed, submit, text
from support.flow_jobs import drain, failing, ids, step, steps


@pytest.fixture
def web(memory):
    return client_for(memory, "/ops")


def follow(web, page, label):
    return web.get(link(page, label).removeprefix("/ops"))


def drawn(page):
    """Return the state of each box and frame, and the number of links."""
    return re.findall(r'class="node (\w+)"', page.text), page.text.count('class="edge"')


def test_the_list_shows_progress_and_leads_to_older_flows(memory, web):
    assert "No flows" in text(web.get("/flows"))
    oldest = Chain(*steps("ab"), name="import").dispatch()
    memory.process_next()
    for _ in range(50):
        Batch([]).dispatch()

    assert oldest not in text(page := web.get("/flows"))
    assert f"import {oldest} processing 1 of 2 0" in text(follow(web, page, "Older flows"))


def test_a_flow_is_drawn_with_each_members_state_and_retried_with_a_button(memory, web):
    failing.add("b")
    id = Chain(step("a"), Batch(steps("bc")), step("d"), catch=step("catch")).dispatch()
    assert drawn(web.get(f"/flows/{id}")) == (["pending", *["waiting"] * 4], 2)
    drain(memory)

    page = web.get(f"/flows/{id}")
    assert drawn(page) == (["done", "failed", "failed", "done", "cancelled"], 2)
    assert listed(page, "flow") == [ids(memory)["catch"]]
    assert listed(follow(web, page, "1 failed"), "main") == [ids(memory)["b"]]
    assert "Cancel flow" not in text(page)

    assert "Retried 2 jobs." in text(web.post(f"/flows/{id}/retry"))
    assert "Cancelled 2 jobs." in text(web.post(f"/flows/{id}/cancel"))
    assert get_flow(memory, id).state == "cancelled"
    assert web.post(f"/flows/{id}/cancel").status_code == 409


def test_a_failure_far_into_a_batch_is_shown_first_with_its_error(memory, web):
    failing.add("b")
    id = Batch([*[step("a")] * 60, step("b")]).dispatch()
    drain(memory)
    assert "#61 flows.Step Fail: It broke." in text(web.get(f"/flows/{id}"), "flow-failures")


def test_the_jobs_of_a_large_flow_are_listed_page_by_page(memory, web):
    id = Batch([step("a")] * 201).dispatch()
    page = web.get(f"/flows/{id}/jobs?state=pending")
    assert "1 to 200 of 201" in text(page)
    assert listed(follow(web, page, "Later"), "main") == [201]


def test_cancelling_a_flow_counts_running_jobs_apart(memory, web):
    id = Batch(steps("abc")).dispatch()
    memory.driver.claim("default", 1, 1, "somewhere", 60)
    notice = text(web.post(f"/flows/{id}/cancel"))
    assert "Cancelled 2 jobs. Asked workers to stop 1 job that they had claimed." in notice


def test_a_failed_callback_shows_wherever_its_flow_does_until_it_is_retried(memory, web):
    failing.add("then")
    id = Chain(Batch(steps("a"), then=step("then")), step("b")).dispatch()
    drain(memory)
    callback = ids(memory)["then"]

    assert (get_flow(memory, id).state, get_flow(memory, id).other_failures) == ("done", 1)
    for path in ("/flows", "/jobs/1", f"/flows/{id}"):
        assert "done 1 other failure" in text(page := web.get(path))
    assert f"#{callback} flows.Step Fail: It broke." in text(page, "flow-failures")
    assert listed(follow(web, page, "All 1"), "main") == [callback]

    memory.retry(callback)
    assert "failure" not in text(web.get(f"/flows/{id}")).lower()


def test_a_skipped_member_that_is_run_again_is_drawn_in_its_own_state(memory, web):
    id = Chain(step("skip"), step("b")).dispatch()
    drain(memory)
    memory.retry(1)
    assert drawn(web.get(f"/flows/{id}"))[0] == ["pending", "done"]

    failing.add("skip")
    drain(memory)
    page = web.get(f"/flows/{id}")
    assert drawn(page)[0] == ["failed", "done"]
    assert "done 1 other failure" in text(page, "flow")
    assert listed(follow(web, page, "1 skipped"), "main") == listed(page, "flow-failures") == [1]


def test_a_retry_that_cannot_mend_the_flow_asks_first(memory, web):
    failing.add("a")
    id = Chain(*steps("ab")).dispatch()
    drain(memory)
    memory.delete(2)

    question = submit(web, web.get(f"/flows/{id}"), "/retry")
    assert (f"Flow {id} cannot succeed" in text(question), memory.stats().failed) == (True, 1)
    assert "Retried 1 job." in text(submit(web, question, "/retry"))


def test_every_button_warns_of_the_later_jobs_that_it_would_cancel(memory):
    web = client_for(memory)
    Chain(step("a"), memory.prepare(step("b"), queue="mail")).dispatch()
    pages = [
        web.get("/queues/reset?queue=default"),
        web.get("/jobs/matching/delete?queue=default"),
        web.post("/jobs/selected/cancel", data={"job-1": "on"}),
        question := web.post("/jobs/1/cancel"),
    ]
    for page in pages:
        assert 'also cancels 1 job later in a flow: 1 in the queue "mail"' in text(page)
    assert "also cancels" not in text(web.get("/queues/reset?queue=mail"))
    assert memory.stats().pending == 2

    assert "Cancelled job 1." in text(submit(web, question, "/cancel"))
    assert "1 job will stay cancelled" in text(web.post("/jobs/2/retry"))
    assert "Retried job 1." in text(web.post("/jobs/1/retry"))


def test_a_large_group_is_one_box_that_opens_page_by_page(memory, web):
    id = Chain(step("a"), Batch([step("many")] * 90)).dispatch()

    assert drawn(web.get(f"/flows/{id}")) == (["pending", "waiting"], 1)
    pages = [web.get(f"/flows/{id}?part=2")]
    while "Later" in pages[-1].text:
        pages.append(follow(web, pages[-1], "Later"))
    assert [job for page in pages for job in listed(page, "flow-graph")] == list(range(2, 92))
    assert "81 to 90 of 90" in text(follow(web, web.get("/jobs/91"), "Batch"))


def test_a_members_page_says_where_it_belongs(memory, web):
    id = Chain(*steps("ab"), name="import", then=step("then")).dispatch()
    step("alone").dispatch()
    drain(memory)
    pages = {label: web.get(f"/jobs/{job}") for label, job in ids(memory).items()}

    assert f"Member of import {id} Comes after flows.Step" in text(pages["b"], "flow")
    assert f"Callback of import {id}" in text(pages["then"], "flow")
    assert 'id="flow"' not in pages["alone"].text


def test_a_deleted_job_keeps_its_box_without_a_link(memory, web):
    id = Batch(steps("ab")).dispatch()
    memory.delete(1)

    page = web.get(f"/flows/{id}")
    assert "#1 · cancelled, deleted" in text(page)
    assert listed(page, "flow-graph") == [2]


def test_names_stay_text(memory, web):
    name = '<img src=x onerror="x">'
    graph = Graph(name=name)
    graph.add(memory.prepare(name), after=graph.add(Batch([step("a")], name=name)))
    id = graph.dispatch()

    for path in ("/flows", f"/flows/{id}", f"/flows/{id}?part=1", "/jobs/2"):
        assert "&lt;img src=x" in (page := web.get(path)).text
        assert "<img src=x" not in page.text


def test_a_read_only_dashboard_neither_offers_nor_makes_changes(memory):
    id, web = Chain(step("a")).dispatch(), client_for(memory, read_only=True)

    assert "Cancel flow" not in text(web.get(f"/flows/{id}"))
    assert web.post(f"/flows/{id}/cancel").status_code == 403


def test_a_wrong_address_gets_a_message(memory, web):
    id = Chain(step("a")).dispatch()
    statuses = {
        "/flows/nonsense": 404,
        "/flows/0123456789abcdef/jobs": 404,
        f"/flows/{id}?part=1": 404,
        f"/flows/{id}?part=99": 404,
        f"/flows/{id}?start=-1": 400,
        f"/flows/{id}?start=999": 200,
        f"/flows/{id}/jobs?state=odd": 400,
        "/flows?before=x": 400,
    }

    assert {path: web.get(path).status_code for path in statuses} == statuses


def test_boxes_never_overlap_and_each_is_right_of_those_it_waits_for():
    rng = random.Random(3)
    for _ in range(40):
        sizes = [Size(rng.randint(20, 90), rng.randint(20, 90)) for _ in range(rng.randint(1, 12))]
        after = [rng.sample(range(n), min(n, rng.randint(0, 3))) for n in range(len(sizes))]
        layout = arrange(sizes, after, None)

        boxes = [(x, y, x + w, y + h) for (x, y), (w, h) in zip(layout.corners, sizes, strict=True)]
        for a, b in itertools.combinations(boxes, 2):
            assert a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]
        for box, earlier in zip(boxes, after, strict=True):
            assert all(boxes[other][2] < box[0] for other in earlier)
            assert box[2] <= layout.size.width
            assert box[3] <= layout.size.height
