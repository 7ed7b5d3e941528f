"""What a trial will do, as decided by its seed."""

import random
import shlex
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypeVar

T = TypeVar("T")

FaultKind: TypeAlias = Literal[
    "kill runner",
    "kill supervisor",
    "freeze worker",
    "freeze supervisor",
    "restart database",
    "fill disk",
    "refuse clients",
    "long transaction",
    "stall connections",
    "lose replies",
    "add latency",
    "exhaust pool",
    "damaging job",
    "worker-killing job",
    "partition worker",
    "partition standby",
    "fail over",
]
Fate: TypeAlias = Literal["succeeds", "errs", "fails", "raises", "crashes"]
"""A job that `fails` does so for good. The other bad ones are bad at their first attempt."""

LEASE = 3.0
RATE_WINDOW = 1.0
LOCKS = {"a": 1, "b": 1, "c": 1, "d": 2}
"""Each lock's key and capacity."""
QUEUE_CAP, GROUP_CAP = 3, 2
MOST_COST = 5
WORKERS = ((2, 1), (1, 1), (1, 4), (1, 4))
"""Each worker's processes and threads."""
WITH_CELERY = (1, 2)
"""The places of the workers that also run Celery's tasks."""
SEQUENCES = 6
CHUNK = 8
CANVAS = 4
"""How many steps a chain has, and how many members a chord."""

BURST = 25
"""Jobs are pushed in bursts of one kind, so that they compete for locks and limits."""
LEAST_JOBS = 2_000

_BURSTS = {
    "async": 2,
    "failing": 2,
    "locked": 2,
    "limited": 2,
    "batched": 3,
    "committing": 1,
    "capped": 1,
    "costly": 1,
    "debounced": 1,
    "expiring": 1,
    "parents": 1,
    "emitting": 1,
    "sequenced": 1,
    "chunked": 1,
    "tasks": 1,
    "canvas": 1,
    "crowded": 3,
}
"""How many bursts of each kind are in a round. The rest are plain."""
_LEAST_BURSTS_PER_ROUND = 40
_ROUND_SECONDS = 3.0
_BURSTS_PER_HOSTILE_ONE = 400
_MOST_BACKLOG = 5_000

_FAULTS: dict[FaultKind, int] = {
    "kill runner": 5,
    "kill supervisor": 2,
    "freeze worker": 2,
    "freeze supervisor": 1,
    "restart database": 1,
    "fill disk": 1,
    "refuse clients": 1,
    "long transaction": 1,
    "stall connections": 2,
    "lose replies": 2,
    "add latency": 1,
    "exhaust pool": 1,
    "damaging job": 1,
}
_FAULTS_ON_HOSTS: dict[FaultKind, int] = {
    "kill runner": 3,
    "kill supervisor": 1,
    "freeze worker": 1,
    "long transaction": 1,
    "partition worker": 4,
    "partition standby": 1,
    "fail over": 1,
}
_FAULTS_WITH_SENTINEL: dict[FaultKind, int] = {
    "kill runner": 3,
    "kill supervisor": 1,
    "freeze worker": 1,
    "fail over": 1,
}
_FAULTS_PER_WORKER_KILLER = 100


@dataclass(frozen=True)
class PlannedFault:
    kind: FaultKind
    after: float
    seconds: float
    pick: int
    """Chooses the victim among those there are at the time, and the variant of the fault."""


@dataclass(frozen=True)
class Plan:
    database: str
    seed: int
    jobs: int
    faults: int
    on_hosts: bool = False
    can_mount: bool = False
    without: tuple[FaultKind, ...] = ()

    @property
    def title(self) -> str:
        return f"{self.database} on many hosts" if self.on_hosts else self.database

    @property
    def command(self) -> str:
        """What repeats this trial by itself."""
        words = ["run.py", *(["--hosts"] if self.on_hosts else ["--database", self.database])]
        words += ["--jobs", str(self.jobs), "--faults", str(self.faults), "--seed", str(self.seed)]
        return shlex.join([*words, "--without", *self.without] if self.without else words)

    @property
    def has_server(self) -> bool:
        return self.database != "sqlite"

    @property
    def has_sql(self) -> bool:
        """Whether a caller's transaction can hold a push."""
        return self.database not in ("redis", "valkey", "sentinel")

    @property
    def seconds(self) -> float:
        """How long pushes and faults go on. Spacing them lets workers recover in between."""
        return 0.8 * max(self.faults, self.jobs / 500, 10)

    @property
    def patience(self) -> float:
        """How long any wait may last before the trial gives up on it."""
        # Once its binary log meets a full disk, MySQL commits nothing for a minute.
        after_full_disk = 60 if self.database == "mysql" else 0
        return 90 + self.seconds * (2 if self.on_hosts else 1) + after_full_disk

    @property
    def rate(self) -> int:
        """The rate limit: a little above the mean arrival, so that it binds but leaves no tail."""
        return max(2, round(1.3 * _BURSTS["limited"] * self._arrivals_of_a_kind))

    @property
    def budget(self) -> int:
        """Likewise for the limit on costs."""
        return max(2 * MOST_COST, round(1.5 * (1 + MOST_COST) / 2 * self._arrivals_of_a_kind))

    def runs_before(self, fault: PlannedFault) -> float:
        """How many runs a fault waits for, or most jobs would run in the calm after the last."""
        return self.jobs * fault.after / self.seconds - _MOST_BACKLOG

    def bursts(self) -> list[tuple[float, str]]:
        """Return when each burst is due, and its kind."""
        chance, count = random.Random(f"{self.seed} bursts"), -(-self.jobs // BURST)
        kinds = _deal(self._round, count, chance)
        bursts = [(place * self.seconds / count, kind) for place, kind in enumerate(kinds)]
        for start in range(0, count, _BURSTS_PER_HOSTILE_ONE):
            half = min(count - start, _BURSTS_PER_HOSTILE_ONE) // 2
            bursts.append((bursts[start + chance.randrange(half + 1)][0], "hostile"))
        return sorted(bursts)

    def planned_faults(self) -> list[PlannedFault]:
        chance = random.Random(f"{self.seed} faults")
        deck = _FAULTS_ON_HOSTS if self.on_hosts else _FAULTS
        if self.database == "sentinel":
            deck = _FAULTS_WITH_SENTINEL
        kinds = _deal(self._possible(deck), self.faults, chance)
        # Such a job kills five workers, one after another, so it comes early and seldom.
        for place in range(0, len(kinds), _FAULTS_PER_WORKER_KILLER):
            kinds.insert(place, "worker-killing job")
        return _spread(kinds[: self.faults], self.seconds, chance)

    @property
    def _bursts_per_round(self) -> int:
        """A large trial has more plain jobs, so that a small machine can keep up with the rest."""
        per_second = self.jobs / BURST / self.seconds
        return max(_LEAST_BURSTS_PER_ROUND, round(per_second * _ROUND_SECONDS))

    @property
    def _arrivals_of_a_kind(self) -> float:
        """How many jobs come in a rate limit's window, of a kind that has one burst in a round."""
        return self.jobs / self._bursts_per_round / self.seconds * RATE_WINDOW

    @property
    def _round(self) -> dict[str, int]:
        shares = {k: n for k, n in _BURSTS.items() if self.has_sql or k != "committing"}
        return shares | {"plain": self._bursts_per_round - sum(shares.values())}

    def _possible(self, deck: dict[FaultKind, int]) -> dict[FaultKind, int]:
        needs: dict[FaultKind, bool] = {
            "fill disk": self.can_mount,
            "long transaction": self.has_sql,
            "restart database": self.has_server,
            "refuse clients": self.has_server,
            "stall connections": self.has_server,
            "lose replies": self.has_server,
            "add latency": self.has_server,
            "exhaust pool": self.has_server,
        }
        needs |= dict.fromkeys(self.without, False)
        return {kind: share for kind, share in deck.items() if needs.get(kind, True)}


def _spread(kinds: list[FaultKind], seconds: float, chance: random.Random) -> list[PlannedFault]:
    return [
        PlannedFault(
            kind,
            after=(place + chance.random()) * seconds / len(kinds),
            seconds=_length(kind, chance),
            pick=chance.getrandbits(30),
        )
        for place, kind in enumerate(kinds)
    ]


def _length(kind: FaultKind, chance: random.Random) -> float:
    past_the_lease = LEASE + chance.uniform(1, 2)
    match kind:
        case "kill runner" | "kill supervisor" | "damaging job" | "worker-killing job":
            return 0
        case "restart database":
            return chance.choice([0, 0.5, LEASE + 1])
        case "fill disk" | "partition standby" | "long transaction":
            return chance.choice([1, past_the_lease])
        case "partition worker":
            return chance.choice([1, past_the_lease, past_the_lease])
        case "lose replies" | "add latency" | "refuse clients":
            return 2
        case "fail over":
            return 2 * LEASE + 1  # The old primary stays away until work must have resumed.
        case _:
            return past_the_lease


def _deal(shares: dict[T, int], count: int, chance: random.Random) -> list[T]:
    """Deal in rounds that start with one of each kind, so that a short trial has them all."""
    repeats = [kind for kind, share in shares.items() for _ in range(share - 1)]
    dealt = chance.sample([*shares], len(shares)) + chance.sample(repeats, len(repeats))
    while len(dealt) < count:
        dealt += chance.sample([*shares, *repeats], len(shares) + len(repeats))
    return dealt[:count]
