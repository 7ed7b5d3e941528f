"""Gathers outcomes and messages, and says when each batch of them is due."""

import math
import threading
import time
from collections.abc import Callable

from queuety_core import ClaimKey
from queuety_engine.batch import Batch, Post, Runs

STARTS = "queuety:starts"
"""The channel on which a suspect's start is stored. It goes after the outcomes, or those would be
lost with a worker that the suspect kills, and their jobs would share the blame."""

# How long each may wait for others to share its commit.
_OUTCOME_LINGER = 0.015
_PROGRESS_LINGER = 0.1


class Inbox:
    """Questions go first and by themselves, since jobs stand still for their answers."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self.lock = threading.RLock()
        self.waiting = Batch()
        self._wake = wake
        self._questions: list[Post] = []
        self._waiting_due = self._questions_due = math.inf
        self._recent_askers = 0
        """How many jobs lately asked at once. Their successors will soon ask too."""

    @property
    def due(self) -> float:
        return min(self._waiting_due, self._questions_due)

    def add_runs(self, runs: Runs, *, more_soon: bool) -> None:
        with self.lock:
            self.waiting.runs += runs
            self._waiting_due = self._sooner(self._waiting_due, _OUTCOME_LINGER * more_soon)

    def add_progress(self, claim: ClaimKey, fraction: float, message: str) -> None:
        with self.lock:
            self.waiting.progress[claim] = (fraction, message)
            self._waiting_due = self._sooner(self._waiting_due, _PROGRESS_LINGER)

    def add_post(self, post: Post) -> None:
        linger = post.messages[0].linger
        with self.lock:
            if post.reply:
                self._questions.append(post)
                more_soon = len(self._questions) < self._recent_askers
                self._questions_due = self._sooner(self._questions_due, linger * more_soon)
            else:
                self.waiting.posts.append(post)
                self._waiting_due = self._sooner(self._waiting_due, linger)

    def on_answered(self, answered: list[Post]) -> None:
        """Two jobs that ask in turn would never share a commit. So let those who have asked
        meanwhile linger, until the ones answered now can ask again."""
        with self.lock:
            linger = min(post.messages[0].linger for post in (*answered, *self._questions))
            self._recent_askers = len(answered) + len(self._questions) if linger else 0
            if self._questions and linger:
                self._questions_due = time.monotonic() + linger

    def take(self, now: float) -> list[Batch]:
        """Return the batches that are due by then, in the order in which to write them."""
        with self.lock:
            if self.due > now:
                return []
            channels = dict.fromkeys(post.channel for post in self._questions)
            asked = {
                it: [post for post in self._questions if post.channel == it] for it in channels
            }
            starts = Batch(posts=asked.pop(STARTS, []))
            batches = [*map(self.with_earlier, asked.values())]
            self._questions, self._questions_due = [], math.inf
            if starts or self._waiting_due <= now:
                batches.append(self.waiting)
                self.waiting, self._waiting_due = Batch(), math.inf
            return [batch for batch in (*batches, starts) if batch]

    def with_earlier(self, questions: list[Post]) -> Batch:
        """Put before one channel's questions the messages that bear on them. Hold `lock`."""
        channel = questions[0].channel
        subjects = {it for post in questions for each in post.messages for it in each.subjects}
        earlier: list[Post] = []
        others: list[Post] = []
        for post in self.waiting.posts:
            bears = post.channel == channel and not subjects.isdisjoint(post.messages[0].subjects)
            (earlier if bears else others).append(post)
        self.waiting.posts = others
        return Batch(posts=earlier + questions)

    def _sooner(self, due: float, linger: float) -> float:
        if (wanted := time.monotonic() + linger) < due:
            self._wake()
        return min(due, wanted)
