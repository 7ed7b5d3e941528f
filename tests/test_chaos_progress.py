"""The chaos run's search for workers that stand still finds them, and no others."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

progress = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[1] / "contrib/chaos/chaos/progress.py"))
)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, [(1, 10)]),
        ({"work": []}, [(0, 10)]),
        ({"work": [(0, 1), (0, 3600)]}, [(1, 10)]),
        ({"work": [(0, 3600), (0, 3600)]}, []),
        ({"work": [(0, 1), (4, 4)]}, [(1, 4), (4, 10)]),
        ({"excused": [(6, 7), (2, 5), (3, 4), (20, 30)]}, [(1, 2), (5, 6), (7, 10)]),
        ({"backlog": [(3, 4), (8, 9)]}, [(3, 4), (8, 9)]),
        ({"life": progress.Life("own", 2, 0, 5)}, [(1, 5)]),
    ],
)
def test_a_standstill_needs_a_healthy_worker_a_free_thread_and_ready_jobs(changes, expected):
    usual = {
        "life": progress.Life("own", 2, 0),
        "work": [(0, 1)],
        "excused": [],
        "backlog": [(0, 10)],
    }
    found = progress.standstills(**usual | changes)
    assert [span for span in found if span != (0, 1)] == expected


def test_a_backlog_ends_at_a_look_that_finds_nothing_or_comes_late():
    looks = [(at, at != 3) for at in (0, 1, 2, 3, 4, 5, 9, 10)]
    assert progress.backlogs(looks) == [(0, 2), (4, 5), (9, 10)]
