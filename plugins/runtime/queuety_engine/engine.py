"""The engine: all that a worker does in the database. It runs no job."""

import functools
import math
import os
import secrets
import socket
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from queuety_core import (
    NO_CAPS,
    Caps,
    Claim,
    ClaimKey,
    DatabaseError,
    Message,
    Outcome,
    Query,
    Queuety,
    State,
)
from queuety_engine import maintenance
from queuety_engine.batch import Post, Reply, Runs
from queuety_engine.heartbeat import Heartbeat
from queuety_engine.held_claims import HeldClaims
from queuety_engine.inbox import STARTS
from queuety_engine.loop import Loop, Outage
from queuety_engine.settler import Settler
from queuety_engine.sweeps import new_sweeps
from queuety_engine.timers import Timers

_RETURNED = Outcome("returned")


class Engine:
    """Claims jobs, renews their leases, and commits their outcomes in batches.

    `stop_jobs` is told of claims that were cancelled or lost, and `on_settled` of the outcomes
    that were committed, with their jobs' new states. Both are called on the engine's threads.
    """

    def __init__(
        self,
        app: Queuety,
        stop_jobs: Callable[[Collection[ClaimKey]], None],
        on_settled: Callable[[Runs, dict[int, State]], None] = lambda runs, states: None,
    ) -> None:
        self.id = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(2)}"
        tables = app.settings.queue.items()
        caps = {queue: Caps(table.concurrency, table.group_concurrency) for queue, table in tables}
        self.caps = {queue: found for queue, found in caps.items() if any(found)}
        """The caps of each queue that has any. A claim never passes them."""
        self.local_caps = {q: it.local_concurrency for q, it in tables if it.local_concurrency}
        """The caps within one worker. Whoever starts the jobs must keep to them."""
        self.outage = Outage()
        self.app = app
        self._lease = app.settings.worker.lease
        self._held = held = HeldClaims()
        self._on_settled = on_settled
        self._settler = Settler(app, self.outage, self._on_commit)
        self._heartbeat = Heartbeat(app, self.outage, self.id, held, stop_jobs)
        self.loops: Sequence[Loop] = (self._settler, self._heartbeat)
        """Its threads, for a watchdog."""
        self.on_released: Callable[[], object] = lambda: None
        """Called after `on_settled`, once those claims no longer count as `held`."""
        self._timers = Timers(lambda: app.plugins.hook.queuety_timers(app=app))
        self._sweeps = new_sweeps(app.settings.retention)
        self._unanswered: dict[int, float] = {}
        """The tokens of claims that raised, and until when each may yet turn out to be stored."""

    def start(self) -> None:
        """Start its threads. Call `describe` first, or it stays unlisted and rescues no job."""
        for loop in self.loops:
            loop.start()

    def stop(self, timeout: float = 5.0) -> None:
        """End its threads. Wait for `is_settled` first, or call `flush` afterwards."""
        give_up_at = time.monotonic() + timeout
        for loop in self.loops:
            loop.stop()
        for loop in self.loops:
            loop.join(max(give_up_at - time.monotonic(), 0.1))

    def describe(self, **profile: Any) -> None:
        """Add to its entry in `workers()`, which needs `queues`, `processes`, `threads` and
        `version`. The first call writes the entry, and raises if the database is out of reach."""
        if self._heartbeat.profile:
            self._heartbeat.profile |= profile
            self._heartbeat.tell()
            return
        own = {"host": socket.gethostname(), "pid": os.getpid(), "started_at": self.app.now()}
        caps = {queue: found._asdict() for queue, found in self.caps.items()}
        self._heartbeat.profile = own | {"caps": caps, "local_caps": self.local_caps} | profile
        self._heartbeat.beat()

    @property
    def held(self) -> int:
        """How many claims it has made and not settled."""
        return len(self._held.by_key)

    @property
    def held_bytes(self) -> int:
        """About how large those claims' payloads are."""
        return self._held.bytes

    @property
    def is_settled(self) -> bool:
        """Whether it holds no claim, but for those whose outcomes fail again and again."""
        return self.held <= self._settler.unwritable

    @property
    def is_full(self) -> bool:
        """Whether so many results wait to be written that no more jobs should start."""
        return self._settler.is_full

    @property
    def may_claim(self) -> bool:
        """False while it cannot renew leases or store outcomes, and should leave jobs to others."""
        return self._heartbeat.is_renewing and not self._settler.is_behind

    @property
    def safe_until(self) -> float:
        """Until when the leases of all the claims that it holds last, on the monotonic clock."""
        return self._heartbeat.safe_until

    def claim(self, queue: str, limit: int) -> list[Claim]:
        """Claim up to `limit` ready jobs. Each is held until it is settled or handed back."""
        token, caps = secrets.randbits(62), self.caps.get(queue, NO_CAPS)
        try:
            claims = self.app.driver.claim(queue, limit, token, self.id, self._lease, caps)
        except DatabaseError:
            self._unanswered[token] = time.monotonic() + self._lease
            raise
        self._held.add(claims)
        return claims

    def settle(self, runs: Runs, *, more_soon: bool = False) -> None:
        """Have outcomes committed. With `more_soon`, they wait a moment for others."""
        self._settler.add_runs(runs, more_soon=more_soon)

    def hand_back(self, claims: Sequence[Claim]) -> None:
        """Let any worker have these jobs, which have not started."""
        self.settle([(claim, _RETURNED) for claim in claims])

    def mark_started(self, claim: Claim, then: Callable[[float], None]) -> None:
        """Store the outcomes so far, then a job's start. Tell `then` how long its claim is safe."""
        self.ask(
            [Message(STARTS, claim[:2], None, linger=0)],
            lambda answers: then(answers[0] or -math.inf),
        )

    def send(self, message: Message) -> None:
        """Do as `Host.send` asks."""
        claim = message.claim and self._held.by_key.get(message.claim)
        if claim or not message.claim:
            self._settler.inbox.add_post(Post([message], [claim]))

    def ask(self, messages: Sequence[Message], reply: Reply) -> None:
        """Have questions committed, and their answers given to `reply`."""
        self._ask(messages, reply, self._settler.inbox.add_post)

    def ask_now(self, messages: Sequence[Message]) -> Sequence[Any]:
        """Do as `Host.ask` asks, on this thread. Raises if the questions cannot be committed."""
        if self.app.driver.single_writer:
            # Or this thread would wait for the settler's, while that waits for this one's lock.
            self.app.driver.check_own_lock(0)
        answers: list[Any] = []
        self._ask(messages, answers.extend, self._settler.ask_now)
        return answers

    def unsent(self, claim: Claim) -> list[Message]:
        """Do as `Host.unsent` asks."""
        return self._settler.unsent(claim)

    def set_progress(self, claim: Claim, fraction: float, message: str) -> None:
        """Do as `Host.set_progress` asks."""
        self._settler.inbox.add_progress(ClaimKey.of(claim), fraction, message)

    def flush(self, runs: Runs = ()) -> None:
        """Write all that waits and these outcomes, on this thread. Raises if any of it fails."""
        self._settler.flush(runs)

    def rescue(self) -> None:
        """Take back lost workers' jobs now. A listed engine does so by itself, in time."""
        self._heartbeat.rescue(self.app.now())

    def poll(self, known: Collection[str]) -> None:
        """Make ready the jobs that wait for a worker that knows these names, and those of a claim
        that raised: it may have been stored, and its jobs would then count as lost."""
        if self._unanswered:
            began, ours = time.monotonic(), Query(statuses=["processing"], worker=self.id)
            rows = [row for row in self.app.select(ours) if row.token in self._unanswered]
            runs = [(Claim._make(getattr(r, n) for n in Claim._fields), _RETURNED) for r in rows]
            if runs:
                self.app.transact(lambda tx: tx.settle(runs), detached=True)
            self._unanswered = {token: at for token, at in self._unanswered.items() if at > began}
        maintenance.wake_known(self.app, known)

    def expire(self) -> Callable[[], None] | None:
        """Make due jobs ready, and remove expired cells. `driver.next_due` says when to call it.

        If plugins' timers are due, it returns a function that runs them, which may be slow.
        """
        due: Mapping[str, Any] = maintenance.expire(self.app, self._timers.is_timer)
        return functools.partial(self._timers.fire, due) if due else None

    def prune(self, most: int, *, look_first: bool = True) -> bool:
        """Delete a batch of jobs that are past their retention, and return whether more may be."""
        retention, sweeps = self.app.settings.retention, self._sweeps
        return maintenance.prune(self.app, retention, most, look_first=look_first, sweeps=sweeps)

    def _ask(self, messages: Sequence[Message], reply: Reply, put: Callable[[Post], None]) -> None:
        claims = [each.claim and self._held.by_key.get(each.claim) for each in messages]
        live = [n for n, each in enumerate(messages) if claims[n] or not each.claim]

        def answer(answers: Sequence[Any]) -> None:
            reply([*map(dict(zip(live, answers, strict=True)).get, range(len(messages)))])

        if live:
            put(Post([messages[n] for n in live], [claims[n] for n in live], answer))
        else:
            answer([])

    def _on_commit(self, runs: Runs, states: dict[int, State]) -> None:
        self._on_settled(runs, states)
        self._held.remove([claim for claim, _ in runs])
        self.on_released()
