"""Finds the times in which a healthy worker had a free thread and jobs to take, but took none."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

Span: TypeAlias = tuple[float, float]

LOOK_SECONDS = 0.25
"""How often the trial looks whether a job is ready."""
_LONGEST_UNSEEN = 1.0
"""Of a longer time between two looks, nothing is known."""


class Life(NamedTuple):
    """One supervisor's."""

    own_queue: str
    threads: int
    began: float
    ended: float = math.inf


def backlogs(looks: Sequence[tuple[float, bool]]) -> list[Span]:
    """Return the times in which every look found a ready job."""
    return joined(
        (start, end)
        for (start, before), (end, after) in itertools.pairwise(looks)
        if before and after and end - start <= _LONGEST_UNSEEN
    )


def joined(spans: Iterable[Span]) -> list[Span]:
    """Return the same times, in order and with no overlap."""
    whole: list[Span] = []
    for start, end in sorted(spans):
        if whole and start <= whole[-1][1]:
            whole[-1] = whole[-1][0], max(end, whole[-1][1])
        else:
            whole.append((start, end))
    return whole


def standstills(
    life: Life, work: Iterable[Span], excused: Iterable[Span], backlog: Sequence[Span]
) -> Iterator[Span]:
    """Yield each time in which no `work` began or ended, though it could have."""
    steps = sorted(step for start, end in work for step in ((start, 1), (end, -1)))
    excused, busy = sorted(excused), 0
    for (start, step), (end, _) in itertools.pairwise([(life.began, 0), *steps, (life.ended, 0)]):
        busy += step
        if busy < life.threads and end - start > LOOK_SECONDS:
            for opens, closes in backlog:
                yield from _without(max(start, opens), min(end, closes, life.ended), excused)


def _without(start: float, end: float, excused: Sequence[Span]) -> Iterator[Span]:
    for opens, closes in excused:
        if start < opens < end:
            yield start, opens
        if opens < end:
            start = max(start, closes)
    if start < end:
        yield start, end
