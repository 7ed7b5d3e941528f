"""What the settler writes in one transaction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from queuety_core import Claim, ClaimKey, Failure, Message, Outcome, Request
from queuety_engine.held_claims import text_size

Runs: TypeAlias = Sequence[tuple[Claim, Outcome]]
Reply: TypeAlias = Callable[[Sequence[Any]], object]


class Post(NamedTuple):
    """One channel's messages that stay together, each with its claim, and where answers go."""

    messages: Sequence[Message]
    claims: Sequence[Claim | None]
    reply: Reply | None = None

    @property
    def channel(self) -> str:
        return self.messages[0].channel


@dataclass
class Batch:
    """Outcomes and the messages that came before them, or else questions that jobs wait on."""

    runs: list[tuple[Claim, Outcome]] = field(default_factory=list)
    posts: list[Post] = field(default_factory=list)
    progress: dict[ClaimKey, tuple[float, str]] = field(default_factory=dict)
    is_repeat: bool = False
    failures: int = 0
    """How often writing it has failed, other than in an outage."""
    retry_at: float = 0.0
    was_refused: bool = False
    """Whether the database has refused it, and then taken another write."""

    def __len__(self) -> int:
        return len(self.posts) + len(self.runs) + bool(self.progress)

    @property
    def has_a_job_twice(self) -> bool:
        """A worker can claim a job again after losing it, while the old run still reports."""
        return len({claim.id for claim, _ in self.runs}) < len(self.runs)

    @property
    def questions(self) -> list[Post]:
        return [post for post in self.posts if post.reply]

    def requests(self) -> dict[str, list[Request]]:
        """Return what each channel's handler is given."""
        by_channel: dict[str, list[Request]] = {}
        for post in self.posts:
            by_channel.setdefault(post.channel, []).extend(
                Request(claim, message.body, self.is_repeat)
                for message, claim in zip(post.messages, post.claims, strict=True)
            )
        return by_channel

    def halves(self) -> list["Batch"]:
        """Split the batch, keeping the order. Progress is left out, since it only informs."""
        posts = (len(self) + 1) // 2
        runs = max(0, posts - len(self.posts))
        first = Batch(self.runs[:runs], self.posts[:posts], is_repeat=self.is_repeat)
        second = Batch(self.runs[runs:], self.posts[posts:], is_repeat=self.is_repeat)
        return [half for half in (first, second) if half]


def size_of(runs: Runs) -> int:
    """Return about how much memory the outcomes' results and errors take."""
    results = [outcome.result for _, outcome in runs if outcome.result]
    errors = [text for _, outcome in runs if outcome.failure for text in outcome.failure]
    return text_size(results + errors)


def without_details(outcome: Outcome) -> Outcome:
    """Return the outcome without the text that a database may have refused."""
    note = "The details of this run could not be stored."
    if outcome.result:
        return outcome.without_result(note)
    return outcome._replace(note=note, failure=outcome.failure and Failure("Error", note))
