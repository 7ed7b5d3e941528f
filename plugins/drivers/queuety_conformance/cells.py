"""`read_cells`, `scan_cells` and `write_cells`."""

from collections.abc import Iterable

from queuety_conformance.tools import AWKWARD, MOMENT, Checks
from queuety_core import Cell, Driver


def _keys(cells: Iterable[Cell]) -> list[str]:
    return [cell.key for cell in cells]


class CellChecks(Checks):
    def test_cells_come_back_exactly_as_written(self, driver: Driver) -> None:
        cells = [
            Cell(AWKWARD, '{"b":  1.10, "a": "\\u0000é"}', MOMENT),
            Cell("1", "null"),
            Cell("01", "0"),
            Cell("a", '"text"'),
            Cell("A", "[]"),
        ]
        driver.write_cells(cells)
        assert set(driver.read_cells([*_keys(cells), "absent"])) == set(cells)
        assert driver.read_cells(["a", "a"]) == [Cell("a", '"text"')]

    def test_one_write_creates_replaces_and_removes_cells(self, driver: Driver) -> None:
        driver.write_cells([Cell(key, "1", MOMENT) for key in "abc"])
        driver.write_cells([Cell("a", "2"), Cell("b", None), Cell("d", "3"), Cell("e", None)])
        expected = [Cell("a", "2"), Cell("c", "1", MOMENT), Cell("d", "3")]
        assert sorted(driver.read_cells(list("abcde"))) == expected
        assert driver.scan_cells("", limit=10) == expected

    def test_an_expired_cell_stays_until_it_is_removed(self, driver: Driver) -> None:
        driver.write_cells([old := Cell("old", "1", 5.0)])
        assert driver.read_cells(["old"]) == driver.scan_cells("", limit=10) == [old]

    def test_locking_a_key_neither_makes_nor_changes_a_cell(self, driver: Driver) -> None:
        driver.write_cells([present := Cell("present", "1", MOMENT)])
        with driver.transaction() as store:
            assert store.read_cells(["present", "absent"], lock=True) == [present]
            assert store.read_cells(["absent"]) == []
            assert store.scan_cells("", limit=10) == [present]
            store.write_cells([Cell("absent", None)])
        assert driver.scan_cells("", limit=10) == [present]

    def test_a_scan_pages_in_code_point_order(self, driver: Driver) -> None:
        keys = sorted(f"k:{end}" for end in ["", *"aBbZ_-é\uffee😀 ", "a a", "aa", "10", "9"])
        driver.write_cells([Cell(key, "1") for key in ["k", "k;", "K:a", *reversed(keys)]])
        assert _keys(driver.scan_cells("k:", limit=100)) == keys
        for index, key in enumerate(keys, start=1):
            assert _keys(driver.scan_cells("k:", after=key, limit=2)) == keys[index : index + 2]

    def test_a_prefix_is_not_a_pattern(self, driver: Driver) -> None:
        prefixes = ["a%", "a_", "a*", "a\\", "a[", "a."]
        driver.write_cells([Cell(f"{prefix}x", "1") for prefix in ["ab", *prefixes]])
        for prefix in prefixes:
            assert _keys(driver.scan_cells(prefix, limit=10)) == [f"{prefix}x"]

    def test_a_scan_for_expired_cells_gives_the_earliest_first(self, driver: Driver) -> None:
        expiries = {"k:a": 30.0, "k:b": 10.0, "k:c": None, "k:d": 31.0, "k:e": 20.0, "other": 5.0}
        driver.write_cells([Cell(key, "1", expiry) for key, expiry in expiries.items()])
        assert _keys(driver.scan_cells("k:", limit=10, expired_by=30.0)) == ["k:b", "k:e", "k:a"]
        assert _keys(driver.scan_cells("", limit=2, expired_by=30.0)) == ["other", "k:b"]
