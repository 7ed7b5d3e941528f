"""Matches each reply that comes through a pipe to the thread that asked for it."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

_CHECK_SECONDS = 1.0


class Expected(NamedTuple, Generic[T]):
    """The number to send with a request, and where its reply will appear."""

    number: int
    future: Future[T]


class Replies(Generic[T]):
    """The requests that wait for a reply. Any thread may ask, and one thread delivers."""

    def __init__(self) -> None:
        self._numbers = itertools.count(1)
        self._waiting: dict[int, Future[T]] = {}
        self.check: Callable[[float], None] | None = None
        """Told how long a thread has waited, and raises if its reply can never come."""

    def expect(self) -> Expected[T]:
        expected = Expected(next(self._numbers), Future[T]())
        self._waiting[expected.number] = expected.future
        return expected

    @contextlib.contextmanager
    def expecting(self) -> Iterator[Expected[T]]:
        expected = self.expect()
        try:
            yield expected
        finally:
            self._waiting.pop(expected.number, None)

    def wait(self, expected: Expected[T]) -> T:
        checks = 0
        while self.check:
            try:
                return expected.future.result(_CHECK_SECONDS)
            except TimeoutError:
                self.check((checks := checks + 1) * _CHECK_SECONDS)
        return expected.future.result()

    def deliver(self, number: int, reply: T) -> None:
        """Pass a reply on, unless its thread has stopped waiting."""
        if future := self._waiting.pop(number, None):
            future.set_result(reply)
