import os
import threading

import pytest

from queuety_rounds import Rounds
from support.waiting import until


class Noting(Rounds):
    def __init__(self):
        super().__init__("noting")
        self.seen = set()

    def pause(self):
        threading.Event().wait(0.001)

    def serve(self, items):
        self.seen.update(items)


def test_the_thread_ends_with_the_last_item_and_the_next_brings_it_back():
    rounds = Noting()
    for item in "ab":
        rounds.add(item)
        until(lambda: item in rounds.seen)  # noqa: B023
        assert [rounds.discard(item), rounds.discard(item)] == [True, False]
        until(lambda: "noting" not in [thread.name for thread in threading.enumerate()])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_serves_its_own_items_and_none_of_its_parents():
    rounds = Noting()
    rounds.add("parent")
    if not (child := os.fork()):
        try:
            rounds.seen.clear()
            rounds.add("child")
            until(lambda: rounds.seen)
        finally:
            os._exit(rounds.seen != {"child"})
    rounds.discard("parent")
    assert os.waitpid(child, 0)[1] == 0
