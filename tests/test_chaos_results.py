"""The chaos run keeps one row of results for each kind of run."""

import runpy
from pathlib import Path
from types import SimpleNamespace

results = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[1] / "contrib/chaos/chaos/results.py"))
)


def test_a_run_replaces_the_row_of_its_kind_and_no_other(tmp_path):
    file = tmp_path / "results.md"
    for kind, text in [
        ("redis", "a"),
        ("postgres on hosts", "b"),
        ("postgres", "c"),
        ("redis", "d"),
    ]:
        results.record(results.Row(kind, *text * 8), file)

    head, _, *rows = (line for line in file.read_text().splitlines() if line.startswith("|"))
    assert head.count("|") == len(results.Row._fields) + 1
    assert rows == [
        "| postgres |" + " c |" * 8,
        "| postgres on hosts |" + " b |" * 8,
        "| redis |" + " d |" * 8,
    ]
