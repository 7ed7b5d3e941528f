"""`listen`. A listener may wake for nothing, but must not sleep through news."""

import contextlib
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from queuety_conformance.tools import Checks, add, change, claim, matching, new
from queuety_core import PARKED, PAUSED, Cell, Driver, Listener, Query


class WakeChecks(Checks):
    @contextlib.contextmanager
    def listening(self, driver: Driver) -> Iterator[Listener]:
        driver.migrate()
        with contextlib.closing(driver.listen()) as listener:
            self.quieten(listener)
            yield listener

    def quieten(self, listener: Listener) -> None:
        """Use up earlier news. The wait outlasts any sensible interval of polling."""
        self.eventually(lambda: not listener.wait(0.06))

    def test_a_listener_waits_out_its_time_when_nothing_happens(self, driver: Driver) -> None:
        with self.listening(driver) as listener:
            began = time.monotonic()
            assert not listener.wait(0.1)
            assert time.monotonic() - began >= 0.09

    def test_a_push_wakes_every_listener(self, driver: Driver) -> None:
        with self.listening(driver) as first, self.listening(driver) as second:
            with ThreadPoolExecutor(1) as pool:
                blocked = pool.submit(first.wait, self.patience)
                add(driver)
            assert blocked.result()
            assert second.wait(self.patience), "News from before the call to wait was lost."

    def test_all_that_makes_a_job_pending_wakes_a_listener(self, driver: Driver) -> None:
        running, retried = driver.insert([new(), new()])
        claim(driver, 2)
        add(driver, status="waiting", wait_key="key")
        driver.write_cells([Cell(PAUSED + "default", "true")])
        news: dict[str, Callable[[], object]] = {
            "a batch": lambda: driver.insert([new(), new(priority=1)]),
            "a delayed job": lambda: add(driver, status="delayed", delay=1),
            "a unique job": lambda: add(driver, unique_key="key"),
            "a job handed back": lambda: change(driver, running, status="ready"),
            "a job to retry later": lambda: change(driver, retried, status="delayed"),
            "a woken job": lambda: driver.wake(Query(statuses=PARKED, wait_keys=["key"])),
            "a resumed queue": lambda: driver.write_cells([Cell(PAUSED + "default", None)]),
        }
        with self.listening(driver) as listener:
            for what, act in news.items():
                act()
                assert listener.wait(self.patience), f"The listener did not hear of {what}."
                self.quieten(listener)

    def test_a_listener_that_watches_a_queue_hears_all_its_news(self, driver: Driver) -> None:
        add(driver, queue="mail", status="waiting", wait_key="key")
        retried = add(driver, queue="mail")
        claim(driver, queue="mail")
        driver.write_cells([Cell(PAUSED + "mail", "true")])
        news: dict[str, Callable[[], object]] = {
            "a push": lambda: add(driver, queue="mail"),
            "a mixed batch": lambda: driver.insert([new(), new(queue="mail")]),
            "a push after others": lambda: [add(driver, queue=q) for q in (*"aab", "mail")],
            "a job to retry": lambda: change(driver, retried, status="delayed"),
            "a woken job": lambda: driver.wake(Query(statuses=PARKED, wait_keys=["key"])),
            "a resumed queue": lambda: driver.write_cells([Cell(PAUSED + "mail", None)]),
            "room in the queue": lambda: driver.announce(["mail"]),
            "room in any queue": driver.announce,
        }
        with self.listening(driver) as listener:
            listener.watch({"mail", "other"}, "kind")
            for what, act in news.items():
                self.quieten(listener)
                act()
                assert listener.wait(self.patience), f"The listener did not hear of {what}."

    def test_a_listener_that_stands_by_takes_over_from_one_that_leaves(
        self, driver: Driver
    ) -> None:
        with self.listening(driver) as first, self.listening(driver) as second:
            for listener in (first, second):
                listener.watch({"default"}, "kind")
                self.quieten(listener)
            add(driver)
            assert first.wait(self.patience)
            first.watch((), "kind")
            first.wait(0)
            assert second.wait(self.patience), "Nobody was left to claim the job."
            self.quieten(second)
            assert second.watch({"default"}, "kind") is not False
            add(driver)
            assert second.wait(self.patience)

    def test_a_push_in_a_transaction_is_heard_after_the_commit(self, driver: Driver) -> None:
        with self.listening(driver) as listener:
            with driver.transaction() as store:
                add(store)
                self.quieten(listener)
            assert listener.wait(self.patience)

    def test_the_last_push_of_a_burst_is_heard(self, driver: Driver) -> None:
        with self.listening(driver) as listener, ThreadPoolExecutor(1) as pool:
            pushing = pool.submit(lambda: [add(driver) for _ in range(30)])
            seen: list[int] = []
            while len(seen) < 30 and listener.wait(self.patience):
                seen = matching(driver)
            assert seen == pushing.result()
