"""Claims that wait for more than a thread: for a bundle to fill, or for room under a local cap."""

import math
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from queuety_core import Claim, ClaimKey
from queuety_engine import Engine
from queuety_worker.bundles import Bundle
from queuety_worker.recall import recall
from queuety_worker.services.claimer import Claimed
from queuety_worker.services.quota import Quota

_PATIENCE = 0.3
"""How long a task that could start may lack a thread, before other workers may have its jobs."""
_SECOND_CLAIM_SECONDS = 0.02
_RECALL_SECONDS = 0.1


@dataclass(eq=False)
class Waiting:
    """A task in the lobby. It may start from `due` on, and a bundle grows until it has started."""

    task: Bundle | Claim
    queue: str
    due: float
    claimed: Claimed | None = None
    room: int = 0
    """How many more claims the bundle takes."""
    has_recalled: bool = False
    goes_first: bool = False
    """Whether it is fed before the jobs that were claimed with it."""


class Lobby:
    """Gathers bundles, and keeps them and the jobs of locally capped queues until they start."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.caps = engine.local_caps
        self.rules: Mapping[str, tuple[int, float]] = {}
        """By a job's name, the size of its bundles and how long they wait."""
        self.waiting: list[Waiting] = []
        self._filling: dict[tuple[str, str], Waiting] = {}
        self._sizes: dict[str, int] = {}
        """For each queue whose last claim had jobs for bundles, the size of those."""
        self._received = Counter[str]()
        self._has_waited: set[str] = set()
        """The names whose last bundle was handed back. Waiting anew, it might never get a turn."""

    @property
    def is_in_use(self) -> bool:
        return bool(self.waiting or self._sizes or self.caps)

    def take(self, claimed: Claimed) -> list[Claim]:
        """Keep those of the claims that belong here, and return the others."""
        if not claimed.claims:
            return []
        queue, now = claimed.claims[0].queue, time.monotonic()
        self._received[queue] += len(claimed.claims)
        was_expected = self._sizes.pop(queue, None)
        if not (self.rules or queue in self.caps):
            return list(claimed.claims)
        others = []
        for claim in claimed.claims:
            if claim.name in self.rules and not claim.alone:
                self._gather(claim, now, 0 if was_expected else _SECOND_CLAIM_SECONDS)
            elif queue in self.caps:
                self.waiting.append(Waiting(claim, queue, now, claimed))
            else:
                others.append(claim)
        return others

    def add_sequel(self, bundle: Bundle) -> None:
        self.waiting.insert(0, Waiting(bundle, bundle.claims[0].queue, -math.inf))

    def hurry(self) -> None:
        """Let no bundle wait for jobs that will not come."""
        for each in self._filling.values():
            if not each.has_recalled:
                each.due = min(each.due, time.monotonic())

    def startable(self, now: float, running: Mapping[str, int]) -> Iterator[Waiting]:
        """Yield the tasks that lack only a thread. `running` counts tasks by their queue."""
        taken = Counter(running)
        for each in [each for each in self.waiting if each.due <= now]:
            if taken[each.queue] < self.caps.get(each.queue, math.inf):
                taken[each.queue] += 1
                yield each

    def leave(self, waiting: Waiting) -> None:
        self.waiting.remove(waiting)
        self._filling = {key: each for key, each in self._filling.items() if each is not waiting}

    def remove_late(self, now: float) -> list[Bundle | Claim]:
        """A sequel stays, or the search for a bad job might begin again and again."""
        late = [each for each in self.waiting if -math.inf < each.due < now - _PATIENCE]
        for each in late:
            self.leave(each)
            if isinstance(each.task, Bundle):
                self._has_waited.add(each.task.claims[0].name)
        return [each.task for each in late]

    def remove(self, keys: Collection[ClaimKey] | None = None) -> list[Claim]:
        """Give up these claims, or all, and return those of them that were here."""
        removed: list[Claim] = []
        for each in list(self.waiting):
            task = each.task
            claims = task.claims + task.rest if isinstance(task, Bundle) else [task]
            gone = [claim for claim in claims if keys is None or ClaimKey.of(claim) in keys]
            removed += gone
            if len(gone) == len(claims):
                self.leave(each)
            elif gone and isinstance(task, Bundle):
                kept, size = [claim for claim in claims if claim not in gone], len(task.claims)
                task.claims, task.rest = kept[:size], kept[size:]
                each.room += len(gone) * bool(each.room)
        return removed

    def quotas(
        self,
        now: float,
        running: Mapping[str, int],
        ending: Iterable[str],
        most_bundles: int,
        may_top_up: bool,
    ) -> dict[str, Quota]:
        """Say how to claim from each queue that needs care. `ending` has the queue of each bundle
        that is about to end, and so needs a successor."""
        tasks = Counter(running)
        tasks.update(each.queue for each in self.waiting if each.due <= now)
        tasks.subtract(ending)
        crowded = {each.queue for each in self.waiting if each.claimed}
        quotas = {}
        for queue in {*self.caps, *self._sizes}:
            filling = [each for each in self._filling.values() if each.queue == queue]
            size = self._sizes.get(queue, 1)
            tops_up = may_top_up and queue in self._sizes and queue not in crowded
            quotas[queue] = Quota(
                self._received[queue],
                most_tasks=self.caps.get(queue, math.inf) - tasks[queue],
                most_bundles=most_bundles - tasks[queue],
                size=size,
                gathered=sum(max(0, size - each.room) for each in filling if each.due > now),
                top_up=sum(each.room for each in filling) if tops_up else 0,
            )
        return quotas

    def _gather(self, claim: Claim, now: float, least_wait: float) -> None:
        key, (size, wait) = (claim.queue, claim.name), self.rules[claim.name]
        self._sizes[claim.queue] = max(size, self._sizes.get(claim.queue, 1))
        if not (waiting := self._filling.get(key)):
            waiting = Waiting(Bundle([]), claim.queue, now + max(wait, least_wait), room=size)
            if claim.name in self._has_waited:
                self._has_waited.remove(claim.name)
                waiting.due, waiting.goes_first = now, True
            self._filling[key] = waiting
            self.waiting.append(waiting)
        assert isinstance(waiting.task, Bundle)
        waiting.task.add(claim)
        waiting.room -= 1
        if not waiting.room:
            waiting.due = min(waiting.due, now)
            del self._filling[key]
        elif not waiting.has_recalled and self._engine.app.is_kept(claim.wait_key):
            waiting.has_recalled, waiting.due = True, max(waiting.due, now + _RECALL_SECONDS)
            self._engine.send(recall(claim, waiting.room))
