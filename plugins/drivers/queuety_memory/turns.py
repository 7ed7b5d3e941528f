"""The order in which a queue's jobs are claimed, for rows in a list."""

import itertools
import operator
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence

from queuety_core import JobRow


def in_turns(
    ready: Sequence[JobRow],
    last_served: dict[int, str],
    running: Counter[str | None],
    group_cap: int | None,
) -> Iterator[JobRow]:
    """Yield jobs, given in priority order, so that the groups of each priority take turns.

    Each job that is yielded is noted in `last_served` and `running`.
    """
    for priority, rows in itertools.groupby(ready, operator.attrgetter("priority")):
        jobs: dict[str, deque[JobRow]] = defaultdict(deque)
        for row in rows:
            jobs[row.group or ""].append(row)
        last = last_served.get(priority, "")
        turns = deque(sorted(jobs, key=lambda name: (name <= last, name)))
        while turns:
            group = turns.popleft()
            if jobs[group] and not (group and group_cap and running[group] >= group_cap):
                last_served[priority] = group
                running[group or None] += 1
                turns.append(group)
                yield jobs[group].popleft()
