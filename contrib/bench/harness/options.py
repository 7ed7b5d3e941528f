"""The command line. It is read before anything is installed, so it uses the standard library."""

import argparse
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from harness.catalog import GROUPS, SIDES, WORKLOADS, Workload, names_of
from harness.environment import DEFAULT_VENV


@dataclass(frozen=True)
class Options:
    workloads: list[Workload]
    sides: list[str]
    cases: list[str] | None
    rounds: int | None
    scale: float
    minutes: float
    window: float
    hold: float
    venv: Path
    json: Path | None

    def lineup(self, workload: Workload) -> list[tuple[str, str]]:
        """The side and case of each trial in one round of `workload`."""
        return [
            (side, case)
            for side in workload.sides
            if side in self.sides
            for case in workload.peer_cases.get(side, workload.cases)
            if not case or self.cases is None or {*names_of(case)} & {*self.cases}
        ]

    @property
    def sides_in_use(self) -> set[str]:
        return {side for workload in self.workloads for side, _ in self.lineup(workload)}


def parse() -> Options:
    parser = _parser()
    values = vars(parser.parse_args())
    groups = values.pop("workloads") or [["peers"]]
    names = [name for group in groups for word in group for name in GROUPS.get(word, [word])]
    options = Options(workloads=[WORKLOADS[name] for name in dict.fromkeys(names)], **values)
    if not options.sides_in_use:
        parser.error("the chosen workloads have none of the chosen sides and cases")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json: there is no folder {options.json.parent}")
    return options


def _parser() -> argparse.ArgumentParser:
    workloads = [*GROUPS, *WORKLOADS]
    every_case = [case for each in WORKLOADS.values() for case in each.cases if case]
    cases = dict.fromkeys(name for case in every_case for name in names_of(case))
    parser = argparse.ArgumentParser(prog="run.py", description="Measure Queuety and its peers.")
    add = parser.add_argument
    add(
        "workloads",
        nargs="*",
        type=_names(workloads),
        help=f"any of {', '.join(workloads)} (default: peers)",
    )
    add("--sides", type=_names(SIDES), default=list(SIDES), help=f"of {', '.join(SIDES)}")
    add("--cases", type=_names(cases), help=f"of {', '.join(cases)}")
    add("--rounds", type=_positive(int), help="trials of each side (default: from 1 to 5)")
    add("--scale", type=_positive(float), default=1.0, help="multiplies job and row counts")
    add("--minutes", type=_positive(float), default=10.0, help="length of the soak (default: 10)")
    seconds = _positive(float)
    add("--window", type=seconds, default=3.0, help="seconds of the costs API's limit (default: 3)")
    add("--hold", type=seconds, default=10.0, help="seconds that vacuum is blocked (default: 10)")
    add("--venv", type=_path, default=DEFAULT_VENV, metavar="DIR", help="default: .bench/")
    add("--json", type=_path, metavar="FILE", help="also write every sample here")
    return parser


def _names(known: Collection[str]) -> Callable[[str], list[str]]:
    def names(text: str) -> list[str]:
        for name in text.split(","):
            if name not in known:
                raise argparse.ArgumentTypeError(f'"{name}" is not one of {", ".join(known)}')
        return text.split(",")

    return names


def _positive(convert: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < convert(text) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not a finite number above zero")
        return convert(text)

    return number


def _path(text: str) -> Path:
    return Path(text).absolute()
