"""Random nested flows meet random fates, and are checked against a plain model of the rules."""

import random
from collections import Counter

import pytest

from queuety_core import InvalidState
from queuety_flows import Batch, Chain, Graph, cancel_flow, get_flow, retry_flow
from support.flow_jobs import callbacks, drain, failing, ids, ran, step


class Model:
    """Builds a random flow, and knows which jobs each job and each group depends on."""

    def __init__(self, rng):
        self.rng = rng
        self.needs = {}
        self.groups = {}
        self.flow, _ = self._group(3, set())

    def _group(self, depth, needs):
        """Return a flow, and the jobs that must succeed for it to."""
        rng, name = self.rng, f"g{len(self.groups)}-"
        self.groups[name] = None
        kind, graph = rng.choice([Chain, Batch, Graph]), Graph(**callbacks(name))
        members, nodes, inside = [], [], []
        for index in range(rng.choice([0, 1, 2, 2, 3, 3, 4])):
            some = rng.sample(range(index), rng.randint(0, index))
            earlier = {Chain: range(index), Batch: [], Graph: some}[kind]
            own = needs.union(*(inside[other] for other in earlier))
            nested = depth and rng.random() < 0.4
            member, labels = self._group(depth - 1, own) if nested else self._job(own)
            members.append(member)
            inside.append(labels)
            nodes.append(graph.add(member, after=[nodes[other] for other in earlier]))
        self.groups[name] = labels = needs.union(*inside)
        if kind is Graph:
            return graph, labels
        return kind(*members if kind is Chain else [members], **callbacks(name)), labels

    def _job(self, needs):
        label = f"{'skip' if self.rng.random() < 0.15 else 'job'}{len(self.needs)}"
        self.needs[label] = needs
        if self.rng.random() < 0.1:
            failing.add(label)
        return step(label), needs | {label}


def play(app, seed, actions):
    """Run a random flow to its end, upset on the way. Return the jobs that succeeded, in order."""
    failing.clear()
    rng = random.Random(seed)
    model = Model(rng)
    id = model.flow.dispatch()
    jobs = [job for label, job in ids(app).items() if label in model.needs]
    succeeded, counted = [], 0
    while True:
        if jobs and rng.random() < 0.15:
            try:
                rng.choice(actions)(app, id, rng.choice(jobs))
            except (InvalidState, LookupError):
                continue
        if not app.process_next():
            break
        (label,) = ran[counted:]
        counted += 1
        if label in model.needs:
            assert model.needs[label] <= set(succeeded), f"seed {seed}: {label} started early"
            succeeded += [label] * (label not in failing)
    assert app.stats().pending == 0, f"seed {seed}"
    return model, id, succeeded, Counter(drain(app))


def cancel(app, flow, job):
    app.cancel(job)


def delete(app, flow, job):
    app.delete(job)


def cancel_all(app, flow, job):
    cancel_flow(app, flow)


def retry(app, flow, job):
    app.retry(job)


def retry_all(app, flow, job):
    retry_flow(app, flow)


def clear(app):
    app.delete_many(name="flows.Step")
    assert app.scan("flows:") == {}


def seeds(app, few, many):
    return range(many if app.driver.location == "memory://" else few)


def test_every_flow_ends_in_order_and_pushes_each_callback_once(app):
    for seed in seeds(app, 4, 60):
        model, id, succeeded, runs = play(app, seed, [cancel, cancel, delete, delete, cancel_all])

        expected = {label: 1 for label in model.needs if label in runs}
        for name, labels in model.groups.items():
            expected[name + ("then" if labels <= set(succeeded) else "catch")] = 1
            expected[name + "always"] = 1
        assert runs == expected, f"seed {seed}"
        flow = get_flow(app, id)
        assert flow.state.ended
        assert (flow.remaining, flow.total) == (0, len(model.needs))
        assert flow.done + flow.skipped == len(succeeded)
        clear(app)


@pytest.mark.parametrize("app", ["memory", "postgres"], indirect=True)
def test_after_any_cancels_and_retries_one_retry_finishes_the_flow(app):
    for seed in seeds(app, 3, 40):
        model, id, succeeded, runs = play(app, 1000 + seed, [cancel, retry, cancel_all, retry_all])
        assert get_flow(app, id).state.ended
        left = model.needs.keys() - succeeded
        failing.clear()

        assert (retry_flow(app, id) if left else 0) == len(left), f"seed {seed}"
        last = drain(app)
        assert sorted(label for label in last if label in model.needs) == sorted(left)
        for place, label in enumerate(last):
            assert model.needs.get(label, set()) <= {*succeeded, *last[:place]}, f"seed {seed}"
        runs.update(last)
        for name in model.groups:
            assert (runs[name + "then"], runs[name + "always"]) == (1, 1 + runs[name + "catch"])
        assert get_flow(app, id).state == "done"
        clear(app)
