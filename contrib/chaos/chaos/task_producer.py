"""Sends Celery's tasks, chains and chords to the ambient app."""

import random
from collections.abc import Callable, Iterator
from typing import TypeAlias

from celery import chain, chord

from chaos.plan import BURST, CANVAS, Fate
from chaos.tasks import KINDS, LATE, ONCE, signature

_FATES: list[Fate] = ["succeeds", "succeeds", "succeeds", "errs", "fails"]

Canvas: TypeAlias = tuple[str, Fate]
"""The kind of a chain's and a chord's tasks, and the fate of the second task of each."""
USUAL: list[Canvas] = [(ONCE, "errs"), (LATE, "errs"), (ONCE, "fails")]
HOSTILE: list[Canvas] = [(ONCE, "crashes"), (LATE, "crashes")]


def send_tasks(number: Callable[[], int], chance: random.Random) -> Iterator[int]:
    """Yield the number of each task once it is confirmed."""
    for _ in range(BURST):
        signature(chance.choice(KINDS), n := number(), chance.choice(_FATES)).delay()
        yield n


def send_canvases(number: Callable[[], int], canvases: list[Canvas]) -> Iterator[int]:
    """Likewise. A chord's family is the number of its callback."""
    for kind, second in canvases:
        fates = [second if place == 1 else "succeeds" for place in range(CANVAS)]
        steps = {number(): fate for fate in fates}
        first = min(steps)
        chain(signature(kind, n, fate, first, "step") for n, fate in steps.items()).delay()
        yield first

        members, last = {number(): fate for fate in fates}, number()
        header = [signature(kind, n, fate, last, "member") for n, fate in members.items()]
        chord(header, signature(kind, last, "succeeds", last, "callback")).delay()
        yield from members
