"""The rules of a flow: what follows when a part ends, or is retried.

Nothing here touches a job. It changes parts, and lists what must be done to jobs to match.
Changes spread in waves, not by recursion, so a chain may be of any length.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from queuety_flows.part_store import Book
from queuety_flows.parts import SUCCESSFUL, UNSUCCESSFUL, Part, describe


@dataclass
class Consequences:
    released: list[Part] = field(default_factory=list)
    """Parts whose turn has come."""
    cancelled: dict[str, list[Part]] = field(default_factory=lambda: defaultdict(list))
    """Jobs that can no longer run, by the reason."""
    revived: list[Part] = field(default_factory=list)
    """Jobs that had ended, and are to run again."""
    closed: list[Part] = field(default_factory=list)
    """Groups whose members have now all ended."""
    reopened: list[Part] = field(default_factory=list)


class _Move(NamedTuple):
    part: Part
    old: str | None
    cause: Part
    """The part whose ending began this, which is the one to name in a reason."""


class Advance:
    def __init__(self, book: Book) -> None:
        self._book = book
        self._moves: list[_Move] = []
        self._found = Consequences()

    def end(self, endings: Iterable[tuple[Part, str]]) -> Consequences:
        """Note that parts have ended. One that the flow itself cancelled is noted already."""
        for part, state in endings:
            if not part.state:
                self._move(part, state, part)
        return self._spread()

    def retry(self, parts: Iterable[Part]) -> Consequences:
        """Bring back unsuccessful jobs as far as they can run, and what was cancelled for them."""
        for part in parts:
            part.follows = True
            self._revive(part)
        return self._spread()

    def _move(self, part: Part, state: str | None, cause: Part) -> None:
        self._moves.append(_Move(part, part.state, cause))
        part.state = state
        if part.kind != "job":
            (self._found.closed if state else self._found.reopened).append(part)

    def _spread(self) -> Consequences:
        while self._moves:
            wave, self._moves = [move for move in self._moves if move.part.number], []
            self._book.load((move.part.flow, move.part.parent) for move in wave)
            for move in wave:
                if move.part.state not in SUCCESSFUL:
                    self._book.read_along(move.part, "before")
            followers = self._book.linked([move.part for move in wave], "before")
            for move in wave:
                self._tell_group(move)
                for follower in followers[move.part]:
                    self._tell_follower(follower, move)
        return self._found

    def _tell_group(self, move: _Move) -> None:
        part, group = move.part, self._book.parent(move.part)
        state, step = (part.state, 1) if part.state else (str(move.old), -1)
        for around in self._book.ancestors(part) if part.kind == "job" else ():
            setattr(around, state, getattr(around, state) + step)
        group.open -= step
        group.bad += step * (state in UNSUCCESSFUL)
        if not group.open:
            ending = "failed" if group.failed else "cancelled" if group.bad else "done"
            self._move(group, ending, move.cause if state in UNSUCCESSFUL else group)
        elif group.state:
            self._move(group, None, group)

    def _tell_follower(self, follower: Part, move: _Move) -> None:
        if move.part.state in SUCCESSFUL:
            follower.unmet -= 1
            if not follower.unmet:
                self._found.released.append(follower)
                self._release(follower)
        elif move.part.state:
            self._break(follower, move.cause)
        else:
            self._mend(follower)

    def _release(self, part: Part) -> None:
        part.unmet = 0
        if part.size:
            for member in self._book.edge(part, "after"):
                self._release(member)
        elif part.kind != "job":
            self._move(part, "done", part)

    def _break(self, part: Part, cause: Part) -> None:
        part.broken += 1
        if part.broken > 1:
            return
        if part.size:
            for member in self._book.edge(part, "after"):
                self._break(member, cause)
        elif not part.state:
            part.follows = True
            self._move(part, "cancelled", cause)
            if part.kind == "job":
                fate = "failed" if cause.state == "failed" else "was cancelled"
                reason = f"It waited for {describe(cause)}, which {fate}."
                self._found.cancelled[reason].append(part)

    def _mend(self, part: Part) -> None:
        part.broken -= 1
        if not part.size:
            self._revive(part)
        elif not part.broken:
            for member in self._book.edge(part, "after"):
                self._mend(member)

    def _revive(self, part: Part) -> None:
        if part.follows and not part.broken and not part.deleted:
            part.follows = False
            self._move(part, None, part)
            if part.kind == "job":
                self._found.revived.append(part)
