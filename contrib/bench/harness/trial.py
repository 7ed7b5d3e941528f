"""One trial's settings, which reach its producer and its workers through the environment."""

import json
import os
from dataclasses import asdict, dataclass

VARIABLE = "BENCH_TRIAL"

Figures = dict[str, float]


@dataclass(frozen=True)
class Trial:
    workload: str
    side: str
    case: str
    url: str
    stopwatch: str
    scale: float
    minutes: float
    window: float
    hold: float

    @classmethod
    def current(cls) -> "Trial":
        return cls(**json.loads(os.environ[VARIABLE]))

    def as_environment(self) -> dict[str, str]:
        return {VARIABLE: json.dumps(asdict(self))}

    @property
    def on_postgres(self) -> bool:
        return self.url.startswith("postgresql:")

    @property
    def sqlite_path(self) -> str:
        return self.url.removeprefix("sqlite:///")

    def scaled(self, count: int) -> int:
        """`count` at this run's scale, but enough to have a median and a duration."""
        return max(10, round(count * self.scale))
