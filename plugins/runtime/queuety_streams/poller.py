"""One thread that reads for all the followers of a stream, so that they share one connection."""

import contextlib
import functools
import itertools
import math
import operator
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import InvalidStateError
from typing import NamedTuple, Protocol

from queuety_core import DatabaseUnavailable, Query, Queuety, State, StreamEntry
from queuety_rounds import Rounds

_POLL_SECONDS = 0.025
_IDLE_SECONDS = 1.0
"""The thread ends when nobody has waited for this long."""
_OUTAGE_SECONDS = 30.0
_OUTAGE_POLL_SECONDS = 0.5
_BATCH = 1000
"""The most entries that a follower is given at once."""
_MOST_READ = 5 * _BATCH


class Position(NamedTuple):
    """How far a follower has read."""

    job_id: int
    after: int


class Ending(NamedTuple):
    """How a job's stream came to an end."""

    state: State | None
    """None if the job does not exist."""
    is_full: bool


class News(NamedTuple):
    """What follows a position. It has an `ending` if no entry will come after these."""

    entries: Sequence[StreamEntry] = ()
    ending: Ending | None = None


class Answer(Protocol):
    """The future that a follower waits on, from `concurrent.futures` or from `asyncio`."""

    def done(self) -> bool: ...
    def set_result(self, result: News, /) -> None: ...
    def set_exception(self, exception: BaseException, /) -> None: ...


_Replies = list[tuple[Answer, News | Exception]]

Schedule = Callable[[Callable[[], None]], object]
"""Has a function called where the answer may be set, which for asyncio is on its loop."""


class _Request(NamedTuple):
    position: Position
    answer_by: float
    answer: Answer
    schedule: Schedule


def ask(
    app: Queuety,
    stream: str,
    position: Position,
    patience: float,
    answer: Answer,
    schedule: Schedule = operator.call,
) -> None:
    """Ask for news. The answer is set when there is some, or empty after `patience` seconds."""
    request = _Request(position, time.monotonic() + patience, answer, schedule)
    pollers = app.part(_pollers)
    (pollers.get(stream) or pollers.setdefault(stream, _Poller(app, stream))).add(request)


def _pollers(app: Queuety) -> dict[str, "_Poller"]:
    return {}


class _Poller(Rounds[_Request]):
    """Answers one stream's requests. However many there are, a round makes about three reads."""

    def __init__(self, app: Queuety, stream: str) -> None:
        super().__init__(f"queuety-{stream}", idle_rounds=round(_IDLE_SECONDS / _POLL_SECONDS))
        self._app = app
        self._stream = stream
        self._due_at = -math.inf
        self._down_since = math.inf

    def pause(self) -> None:
        time.sleep(max(self._due_at - time.monotonic(), 0))

    def serve(self, items: list[_Request]) -> None:
        began = time.monotonic()
        news = self._news({request.position for request in items if not request.answer.done()})
        now = time.monotonic()
        due = [it for it in items if it.position in news or it.answer_by <= now or it.answer.done()]
        for request in due:
            self.discard(request)
        _answer(due, news)
        rest = _OUTAGE_POLL_SECONDS if self._down_since <= now else _POLL_SECONDS / 5
        self._due_at = max(began + _POLL_SECONDS, time.monotonic() + rest)

    def _news(self, positions: set[Position]) -> Mapping[Position, News | Exception]:
        began, down_since, self._down_since = time.monotonic(), self._down_since, math.inf
        try:
            return _news_at(self._app, self._stream, positions)
        except DatabaseUnavailable as error:
            self._down_since = min(down_since, began)
            is_long = began - self._down_since >= _OUTAGE_SECONDS
            return dict.fromkeys(positions, error) if is_long else {}
        except Exception as error:
            return dict.fromkeys(positions, error)


def _news_at(app: Queuety, stream: str, positions: set[Position]) -> dict[Position, News]:
    """Return the news for those positions that have any."""
    if not (ids := list({position.job_id for position in positions})):
        return {}
    # States first: a job's entries are stored before its ending, so the lengths are then final.
    rows = app.select(Query(ids=ids))
    states = {row.id: State(row.status) if row.finished_at else State.PENDING for row in rows}
    infos = {info.job_id: info for info in app.streams.named(stream, ids)}
    lengths = defaultdict(int, {job_id: info.length for job_id, info in infos.items()})
    unread = {
        place: range(place.after + 1, min(lengths[place.job_id], place.after + _BATCH) + 1)
        for place in positions
    }
    found = _read(app, stream, {place: numbers for place, numbers in unread.items() if numbers})
    news = {}
    for place in positions:
        entries, state = found.get(place, []), states.get(place.job_id)
        if state is not State.PENDING and place.after + len(entries) >= lengths[place.job_id]:
            is_full = place.job_id in infos and infos[place.job_id].is_full
            news[place] = News(entries, Ending(state, is_full))
        elif entries:
            news[place] = News(entries)
    return news


def _read(
    app: Queuety, stream: str, wanted: dict[Position, range]
) -> dict[Position, list[StreamEntry]]:
    """Read the entries, in several goes if many followers are far behind."""
    places = sorted(wanted)
    totals = itertools.accumulate(len(wanted[place]) for place in places)
    goes: dict[int, list[Position]] = defaultdict(list)
    for place, total in zip(places, totals, strict=True):
        goes[total // _MOST_READ].append(place)
    found: dict[Position, list[StreamEntry]] = {}
    for some in goes.values():
        read = app.streams.read_many(stream, [(place.job_id, wanted[place]) for place in some])
        found |= zip(some, read, strict=True)
    return found


def _answer(requests: Sequence[_Request], news: Mapping[Position, News | Exception]) -> None:
    """Waking an event loop from another thread is slow, so each is woken once for all of them."""
    replies: dict[Schedule, _Replies] = defaultdict(list)
    for request in requests:
        replies[request.schedule].append((request.answer, news.get(request.position, News())))
    for schedule, its_replies in replies.items():
        with contextlib.suppress(RuntimeError):  # Its loop has been closed.
            schedule(functools.partial(_set_answers, its_replies))


def _set_answers(replies: _Replies) -> None:
    for answer, reply in replies:
        # A follower in another thread may give up at any moment, even after the check.
        with contextlib.suppress(InvalidStateError):
            if answer.done():
                continue
            if isinstance(reply, News):
                answer.set_result(reply)
            else:
                answer.set_exception(reply)
