"""Samples as Markdown tables and as JSON."""

import json
import os
import platform
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict

from harness.samples import Sample, Series, collect, pick
from harness.targets import TARGETS, Target

Row = Sequence[str]

YARDSTICK = "pgqueuer"


def progress(sample: Sample) -> str:
    figures = "; ".join(f"{name} = {_number(value)}" for name, value in sample.figures.items())
    outcome = f"FAILED, {sample.error}" if sample.error else figures
    return f"{sample.workload}, round {sample.round}, {_label(sample)}: {outcome}"


def as_json(samples: Sequence[Sample], scale: float) -> str:
    run = {"setting": _setting(scale), "samples": [asdict(sample) for sample in samples]}
    return json.dumps(run, indent=2) + "\n"


def markdown(samples: Sequence[Sample], scale: float) -> str:
    sections = [_setting(scale)]
    verdicts: list[Row] = []
    for workload in dict.fromkeys(sample.workload for sample in samples):
        series = collect(sample for sample in samples if sample.workload == workload)
        if series:
            sections.append(_figures(workload, series))
        targets = [target for target in TARGETS if target.workload == workload]
        verdicts += filter(None, (_verdict(target, series) for target in targets))
    if verdicts:
        header = ("Figure", "Side", "Measured", "Range", "Target", "Met")
        sections.append(_table("Targets", header, verdicts))
    if failed := [[progress(sample)] for sample in samples if sample.error]:
        sections.append(_table("Failed trials", ["Trial"], failed))
    return "\n\n".join(sections)


def _figures(workload: str, series: Sequence[Series]) -> str:
    header = ["Figure", "Side", "Median", "Range", "Rounds"]
    if not any(each.side == YARDSTICK for each in series):
        return _table(workload, header, map(_summary, series))
    rows = ([*_summary(each), _ratio_to_yardstick(each, series)] for each in series)
    return _table(workload, [*header, f"Ratio to {YARDSTICK}"], rows)


def _ratio_to_yardstick(ours: Series, series: Sequence[Series]) -> str:
    theirs = pick(series, ours.figure, YARDSTICK, ours.case)
    return f"{_number(ours.median / theirs.median)}x" if theirs and theirs.median else ""


def _summary(series: Series) -> Row:
    values = series.values.values()
    return series.figure, _label(series), _number(series.median), _range(values), str(len(values))


def _verdict(target: Target, series: Sequence[Series]) -> Row | None:
    """A target's row, or None if this run did not measure what it needs."""
    ours = pick(series, target.figure, target.side, target.case)
    if ours is None:
        return None
    label, value, values, unit = _label(ours), ours.median, list(ours.values.values()), ""
    if target.versus_side or target.versus_case:
        theirs = pick(series, target.figure, target.versus_side or target.side, target.versus_case)
        if theirs is None:
            return None
        label += f" / {_label(theirs)}"
        value, values, unit = value / theirs.median, ours.ratios_to(theirs), "x"
    return (
        f"{target.workload}: {target.figure}",
        label,
        _number(value) + unit,
        _range(values),
        f"{target.relation} {target.bound:,g}{unit}",
        "yes" if target.is_met_by(value) else "**no**",
    )


def _setting(scale: float) -> str:
    return (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} CPUs, "
        f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, scale {scale:g}"
    )


def _table(title: str, header: Row, rows: Iterable[Row]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join([f"## {title}", "", *lines])


def _label(of: Sample | Series) -> str:
    return f"{of.side} ({of.case})" if of.case else of.side


def _range(values: Collection[float]) -> str:
    return f"{_number(min(values))} to {_number(max(values))}" if len(values) > 1 else ""


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
