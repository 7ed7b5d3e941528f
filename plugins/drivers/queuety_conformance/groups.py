"""Turns and caps in a claim, `announce` and `ready_queues`."""

import contextlib
from collections import Counter
from collections.abc import Iterable

import pytest

from queuety_conformance.tools import TOKEN, Checks, add, change, claim, ids, new, together
from queuety_core import CLAIM_BYTES, PAUSED, Caps, Cell, Claim, Driver, Query

_AWKWARD_NAME = "'\"\\ %s %_ :x ? $1 {} --; é€😀"


def _push(driver: Driver, groups: Iterable[str], priority: int = 0) -> list[int]:
    """Store a job for each name. "-" stands for no group."""
    job = new(priority=priority)
    return driver.insert([job.in_group(None if name == "-" else name) for name in groups])


def _groups(claims: Iterable[Claim]) -> str:
    return "".join(each.group or "-" for each in claims)


def _capped(driver: Driver, limit: int, caps: Caps, queue: str = "default") -> list[Claim]:
    return driver.claim(queue, limit, TOKEN, "worker", 600, caps)


class GroupChecks(Checks):
    @pytest.mark.parametrize("limit", [1, 2, 3, 7, 50])
    def test_groups_take_equal_turns_oldest_first(self, driver: Driver, limit: int) -> None:
        pushed = _push(driver, "a" * 12 + "-" * 6 + "b" * 6 + "c" * 2)
        claims: list[Claim] = []
        while more := claim(driver, limit):
            assert len(more) == min(limit, len(pushed) - len(claims))
            claims += more
        order = _groups(claims)
        assert [set(order[start : start + 4]) for start in (0, 4)] == [set("abc-")] * 2
        assert Counter(order[8:20]) == dict.fromkeys("ab-", 4)
        by_group = sorted(claims, key=lambda each: "a-bc".index(_groups([each])))
        assert ids(by_group) == pushed

    @pytest.mark.parametrize(("backlog", "newcomer"), ["ab", "ba", "a-", "-a"])
    def test_a_newcomer_does_not_wait_for_a_backlog(
        self, driver: Driver, backlog: str, newcomer: str
    ) -> None:
        _push(driver, backlog * 20)
        claim(driver, 2)
        _push(driver, newcomer)
        assert newcomer in _groups(claim(driver, 3))

    def test_priority_comes_first_and_disturbs_no_turns(self, driver: Driver) -> None:
        _push(driver, "aabbcc")
        _push(driver, "z-", priority=-1)
        order = ""
        for _ in range(3):
            _push(driver, "a", priority=1)
            order += _groups(claim(driver, 2))
        assert (order[::2], sorted(order[1::2])) == ("aaa", ["a", "b", "c"])
        assert [each.priority for each in claim(driver, 9)] == [0, 0, 0, -1, -1]

    def test_turns_stop_at_a_pause_and_at_the_bytes_of_a_claim(self, driver: Driver) -> None:
        large = new(f'"{"x" * (CLAIM_BYTES // 2)}"')
        driver.insert([large.in_group(name) for name in "aab"])
        driver.write_cells([Cell(PAUSED + "default", "true")])
        assert claim(driver, 9) == _capped(driver, 9, Caps(9)) == []
        driver.write_cells([Cell(PAUSED + "default", None)])
        assert sorted(_groups(claim(driver, 9))) == ["a", "b"]

    @pytest.mark.parametrize("groups", ["-----", "aab-c"])
    def test_a_queue_cap_counts_its_running_jobs(self, driver: Driver, groups: str) -> None:
        add(driver, queue="other")
        claim(driver, queue="other")
        _push(driver, groups)
        (first,) = claim(driver)
        assert [len(_capped(driver, 9, Caps(3))) for _ in range(2)] == [2, 0]
        assert _capped(driver, 9, Caps(2)) == []
        change(driver, first.id, status="done")
        assert len(_capped(driver, 9, Caps(3))) == 1

    def test_a_full_group_holds_up_no_other(self, driver: Driver) -> None:
        caps = Caps(group_concurrency=2)
        first, *_ = _push(driver, "aaa", priority=2)
        _push(driver, "aabbb", priority=1)
        _push(driver, "ab---c")
        order = _groups(_capped(driver, 99, caps))
        assert (order[:4], sorted(order[4:])) == ("aabb", sorted("---c"))
        assert _capped(driver, 99, caps) == []
        _push(driver, "d", priority=-5)
        change(driver, first, status="done")
        assert [each.priority for each in _capped(driver, 99, caps)] == [2, -5]

    @pytest.mark.parametrize(("caps", "most"), [(Caps(5), 5), (Caps(None, 2), 6), (Caps(4, 2), 4)])
    def test_concurrent_claims_keep_within_caps(
        self, driver: Driver, caps: Caps, most: int
    ) -> None:
        _push(driver, "abc" * 30)
        for _ in range(3):
            claims = [
                each for part in together(lambda _: _capped(driver, 3, caps)) for each in part
            ]
            assert len(claims) == len(set(ids(claims))) == most
            assert max(Counter(_groups(claims)).values()) <= (caps.group_concurrency or most)
            driver.amend([], [(each.id, each.token) for each in claims], {"status": "done"})

    def test_concurrent_turns_claim_each_job_once(self, driver: Driver) -> None:
        pushed = _push(driver, "a" * 40 + "bcdefgh-" * 10)

        def drain(_: int) -> list[int]:
            return [job for claims in iter(lambda: claim(driver, 5), []) for job in ids(claims)]

        assert sorted(job for part in together(drain) for job in part) == pushed

    def test_jobs_are_found_and_counted_by_group(self, driver: Driver) -> None:
        (running,) = _push(driver, ["A"])
        claim(driver)
        found = _push(driver, [_AWKWARD_NAME] * 2) + _push(driver, [_AWKWARD_NAME, "a", "-"])[:1]
        assert ids(driver.select(Query(group=_AWKWARD_NAME, order="id"))) == found
        assert driver.count(Query(group="A"), ["status"]) == {("processing",): 1}
        live = Query(statuses=["ready", "processing"], queue="default")
        assert driver.count(live, ["group", "status"]) == {
            ("A", "processing"): 1,
            (_AWKWARD_NAME, "ready"): 3,
            ("a", "ready"): 1,
            (None, "ready"): 1,
        }
        assert driver.count(Query(statuses=live.statuses, queue="other"), ["group"]) == {}
        driver.amend(["group"], [(running, TOKEN, "moved")], {})
        assert ids(driver.select(Query(group="moved"))) == [running]
        assert len(_capped(driver, 9, Caps(None, 1))) == 3

    def test_a_ready_job_takes_its_turn_in_the_group_it_was_moved_to(self, driver: Driver) -> None:
        first, _, moved, freed = _push(driver, "aaaa")
        change(driver, moved, group="b")
        change(driver, freed, group=None)
        counts = driver.count(
            Query(statuses=["ready", "processing"], queue="default"), ["group", "status"]
        )
        assert counts == {("a", "ready"): 2, ("b", "ready"): 1, (None, "ready"): 1}
        assert sorted(ids(_capped(driver, 9, Caps(None, 1)))) == [first, moved, freed]

    def test_a_running_job_counts_against_the_group_it_was_moved_to(self, driver: Driver) -> None:
        running, freed, _ = _push(driver, "aab")
        change(driver, running, status="processing", token=TOKEN, lease_until=driver.now() + 600)
        change(driver, running, group="b")
        assert ids(_capped(driver, 9, Caps(None, 1))) == [freed]
        driver.amend([], [(running, TOKEN)], {"group": None})
        assert _groups(_capped(driver, 9, Caps(None, 1))) == "b"

    def test_an_announcement_wakes_listeners(self, driver: Driver) -> None:
        driver.migrate()
        with contextlib.closing(driver.listen()) as listener:
            self.eventually(lambda: not listener.wait(0.06))
            driver.announce()
            assert listener.wait(self.patience)

    def test_the_queues_with_ready_jobs_are_found(self, driver: Driver) -> None:
        assert driver.ready_queues() == []
        driver.insert([new(queue=name) for name in ("a", "a", _AWKWARD_NAME, "paused", "busy")])
        add(driver, queue="later", status="delayed", delay=600)
        claim(driver, queue="busy")
        driver.write_cells([Cell(PAUSED + "paused", "true")])
        assert sorted(driver.ready_queues()) == [_AWKWARD_NAME, "a"]
