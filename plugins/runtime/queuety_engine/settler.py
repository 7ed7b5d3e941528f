"""Writes outcomes and messages, many to a transaction."""

import contextlib
import itertools
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from queuety_core import (
    Channel,
    Claim,
    ClaimKey,
    CommitUnknown,
    DatabaseError,
    DatabaseTimeout,
    DatabaseUnavailable,
    Failure,
    Message,
    Opening,
    Queuety,
    Request,
    SchemaError,
    State,
    Transaction,
    one_line,
)
from queuety_engine.batch import Batch, Post, Runs, size_of, without_details
from queuety_engine.inbox import STARTS, Inbox
from queuety_engine.loop import Loop, Outage

log = logging.getLogger("queuety")

_BATCH_BYTES = 8 * 2**20
_MOST_UNWRITTEN_BYTES = 32 * 2**20
_FIRST_RETRY_SECONDS = 0.1
_MOST_RETRY_SECONDS = 30.0
_TRACEBACK_SECONDS = 15.0
_TRIES_BEFORE_EXIT = 5
_TIMEOUTS_BEFORE_DROPPING = 10

_Kinds: TypeAlias = tuple[type[BaseException], ...]
_EXITS: _Kinds = (KeyboardInterrupt, SystemExit)
"""On a caller's thread these may come from a signal, and say nothing about the batch."""


class _Rehearsed(Exception):
    """Rolls back a write that was made only to see whether it can be."""


class Settler(Loop):
    """Commits the inbox's batches. What cannot be written is split, until one report is left."""

    writes_jobs = True

    def __init__(
        self, app: Queuety, outage: Outage, on_commit: Callable[[Runs, dict[int, State]], None]
    ) -> None:
        super().__init__(outage)
        self.inbox = Inbox(self.wake)
        self._app = app
        self._lease = app.settings.worker.lease
        self._on_commit = on_commit
        self._channels = app.channels | {STARTS: Channel(self._store_starts)}
        self._writing = threading.RLock()
        self._failure: BaseException | None = None
        self._unwritten: list[Batch] = []
        self._postponed: list[Batch] = []
        """Single outcomes that could not be written. Their claims are kept, and renewed."""
        self._bytes_received = self._bytes_written = 0
        self._writing_since = math.inf
        self._traceback_at = -math.inf

    @property
    def is_full(self) -> bool:
        return self._bytes_received - self._bytes_written > _MOST_UNWRITTEN_BYTES

    @property
    def is_behind(self) -> bool:
        """Whether more jobs would only add to outcomes that are not getting written."""
        return self.is_full or time.monotonic() - self._writing_since > self._lease / 2

    @property
    def unwritable(self) -> int:
        """How many outcomes have failed so often that a worker's exit need not wait for them."""
        return sum(batch.failures >= _TRIES_BEFORE_EXIT for batch in self._postponed)

    def add_runs(self, runs: Runs, *, more_soon: bool) -> None:
        if runs:
            with self.inbox.lock:
                self._bytes_received += size_of(runs)
                self.inbox.add_runs(runs, more_soon=more_soon)

    def unsent(self, claim: Claim) -> list[Message]:
        with self.inbox.lock:
            posts = [
                post for batch in (*self._unwritten, self.inbox.waiting) for post in batch.posts
            ]
        return [post.messages[0] for post in posts if post.claims[0] == claim and not post.reply]

    def step(self) -> float:
        with self._writing:
            if not self._unwritten:
                self._take(time.monotonic())
            self._write_all()
            retries = [batch.retry_at for batch in self._postponed]
        return min([self.inbox.due, *retries]) - time.monotonic()

    def flush(self, runs: Runs) -> None:
        with self._writing:
            self.add_runs(runs, more_soon=False)
            self._take(math.inf)
            self._write_or_raise(_EXITS)

    def ask_now(self, question: Post) -> None:
        with self._writing:
            try:
                with self.inbox.lock:
                    self._unwritten.append(self.inbox.with_earlier([question]))
                # The asker may itself hold the lock that timed out, so trying again is no use.
                self._write_or_raise((*_EXITS, DatabaseTimeout))
            finally:
                # Written after it raised, a question would take a slot that nobody uses.
                for batch in self._unwritten:
                    batch.posts = [post for post in batch.posts if post is not question]
                self._unwritten = [batch for batch in self._unwritten if batch]

    def _write_or_raise(self, passes: _Kinds) -> None:
        self._failure = None
        self._write_all(passes)
        if self._failure:
            raise self._failure

    def _take(self, now: float) -> None:
        with self.inbox.lock:
            self._unwritten += self.inbox.take(now)
        self._unwritten += [batch for batch in self._postponed if batch.retry_at <= now]
        self._postponed = [batch for batch in self._postponed if batch.retry_at > now]

    def _write_all(self, passes: _Kinds = ()) -> None:
        # Through an outage a batch stays here, and is written when the database is back.
        while self._unwritten:
            self.busy_since = time.monotonic()
            self._writing_since = min(self._writing_since, self.busy_since)
            self._unwritten[:1] = self._try_to_write(self._unwritten[0], passes)
            self._writing_since = math.inf

    def _try_to_write(self, batch: Batch, passes: _Kinds) -> list[Batch]:
        """Return what to write in the batch's place, if anything. Raises in an outage."""
        size = size_of(batch.runs)
        # The database answers by job id, which cannot tell a lost claim from the current one.
        if batch.has_a_job_twice or (size > _BATCH_BYTES and len(batch) > 1):
            return batch.halves()
        try:
            self._write(batch, size)
        except passes:
            raise
        except BaseException as error:
            batch.is_repeat |= isinstance(error, CommitUnknown)
            # A single question is small, so it timed out on a lock, and is worth asking again.
            if isinstance(error, DatabaseTimeout) and (len(batch) > 1 or not batch.questions):
                self.outage.failed(error)
            elif isinstance(error, DatabaseUnavailable | SchemaError):
                raise
            # Either it was too much at once, or one report is bad and must cost no other.
            return batch.halves() if len(batch) > 1 else self._on_failure(batch, error, passes)
        return []

    def _write(self, batch: Batch, size: int) -> None:
        asked = [(self._channels[name], name, it) for name, it in batch.requests().items()]
        openings = [channel.opening(it) for channel, _, it in asked if channel.opening]
        answers: dict[str, Iterator[Any]] = {}

        def work(tx: Transaction) -> dict[int, State]:
            if batch.progress:
                rows = [(*claim, *progress) for claim, progress in batch.progress.items()]
                tx.store.amend(["progress", "progress_message"], rows, {}, skip_locked=True)
            for channel, name, requests in asked:
                given = channel.handle(tx, requests)
                answers[name] = itertools.chain(given or (), itertools.repeat(None))
            return tx.settle(batch.runs) if batch.runs else {}

        holds = [row for opening in openings for row in opening.holds]
        cells = [key for opening in openings for key in opening.cells]
        states = self._app.transact_with(Opening(holds, cells), work)
        self._bytes_written += size
        if questions := batch.questions:
            self.inbox.on_answered(questions)
            for post in batch.posts:
                theirs = [next(answers[post.channel]) for _ in post.messages]
                if post.reply:
                    post.reply(theirs)
        if batch.runs:
            self._on_commit(batch.runs, states)

    def _store_starts(self, tx: Transaction, requests: Sequence[Request]) -> list[float | None]:
        """Answer until when each claim is safe, on the monotonic clock."""
        safe_until, now = time.monotonic() + self._lease, tx.now
        claims = [each.claim[:2] for each in requests if each.claim]
        stand = tx.claimed(claims)
        tx.store.amend([], [*stand], {"started_at": now, "lease_until": now + self._lease})
        return [safe_until if claim in stand else None for claim in claims]

    def _on_failure(self, batch: Batch, error: BaseException, passes: _Kinds) -> list[Batch]:
        """Deal with a single report that could not be written."""
        batch.failures += 1
        # It may be waiting for a lock, and not too large.
        may_be_waiting = (
            isinstance(error, DatabaseTimeout) and batch.failures < _TIMEOUTS_BEFORE_DROPPING
        )
        if batch.posts and may_be_waiting:
            return [batch]  # In place, since later messages must not pass it.
        if batch.posts and type(error) is DatabaseError:
            # A database that refuses every write says nothing about this message.
            self._write_a_trifle(batch.posts[0].claims[0])
            if not batch.was_refused:
                batch.was_refused = True
                return [batch]
        if not batch.runs:
            log.error("A runner's report could not be stored.", exc_info=error)
            for post in batch.posts:
                if post.reply:
                    self._failure = error
                    post.reply([None] * len(post.messages))
            return []
        ((claim, outcome),) = batch.runs
        self._log_failure(claim, error, batch.failures)
        if isinstance(error, DatabaseTimeout):
            may_be_details = not may_be_waiting
        else:
            may_be_details = not _hook_notes(error)
        if may_be_details and (outcome.result or outcome.failure or outcome.note):
            try:
                self._write_whole_or_bare(batch)
            except passes:
                raise
            except BaseException:
                log.debug("Nor can job %d be stored without its details.", claim.id, exc_info=True)
            else:
                return []
        # The job has run. If its claim were let go, it would count as lost and run again.
        pause = _FIRST_RETRY_SECONDS * 2 ** min(batch.failures - 1, 20)
        batch.retry_at = time.monotonic() + min(pause, _MOST_RETRY_SECONDS)
        self._postponed.append(batch)
        self._failure = error
        return []

    def _write_whole_or_bare(self, batch: Batch) -> None:
        """Drop an outcome's details only if it can be written without them, and still not whole.

        The bare write is rehearsed first. Made for real, it would cost the details whenever a
        refusal of all writes had just ended.
        """
        ((claim, outcome),) = batch.runs
        bare, size = [(claim, without_details(outcome))], size_of(batch.runs)

        def rehearse(tx: Transaction) -> None:
            tx.settle(bare)
            raise _Rehearsed

        with contextlib.suppress(_Rehearsed):
            self._app.transact(rehearse, detached=True)
        self._write_a_trifle(claim)  # Some databases refuse nothing before the commit.
        try:
            self._write(batch, size)
        except Exception as error:
            is_outage = isinstance(error, DatabaseUnavailable | SchemaError)
            if not isinstance(error, DatabaseTimeout) and (is_outage or _hook_notes(error)):
                raise
            self._write(Batch(bare), size)
            log.error("The outcome of job %d was stored without its details.", claim.id)

    def _write_a_trifle(self, claim: Claim | None) -> None:
        """Renew one lease, and so raise if the database takes no write at all."""
        key = ClaimKey.of(claim) if claim else ClaimKey(0, 0)
        lease = {"lease_until": self._app.now() + self._lease}
        self._app.driver.amend([], [key], lease, skip_locked=True)

    def _log_failure(self, claim: Claim, error: BaseException, failures: int) -> None:
        """A broken hook fails for every job, so after each job's first line, few are logged."""
        now = time.monotonic()
        in_full = now - self._traceback_at > _TRACEBACK_SECONDS
        if in_full:
            self._traceback_at = now
        if in_full or failures == 1:
            cause = " ".join([*_hook_notes(error), one_line(str(Failure.of(error))[:500])])
            text = "The outcome of job %d could not be stored, and will be tried again. %s"
            log.error(text, claim.id, cause, exc_info=error if in_full else None)


def _hook_notes(error: BaseException) -> list[str]:
    """Return the notes that say which plugin's hook raised the error."""
    return [
        note for note in getattr(error, "__notes__", ()) if str(note).startswith('The plugin "')
    ]
