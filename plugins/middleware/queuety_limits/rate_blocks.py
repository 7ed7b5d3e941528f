"""Rate limits' slots that a runner has taken in advance."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from queuety_limits.slots import BLOCK_SECONDS, Refund, Slot

_MOST_SLOTS = 1000
_MEMORY_SECONDS = 1.0


@dataclass
class _Block:
    """The last grant for one set of limits."""

    extras: Sequence[Refund]
    granted_at: float
    was_refused: bool
    """Whether extra slots were asked for in vain, as they are when a limit is small or busy."""
    used: int = 0

    @property
    def left(self) -> int:
        return self.extras[0].slots - self.used if self.extras else 0


class RateBlocks:
    """Lets jobs start without a commit each. A block is good for a moment, and then goes back."""

    def __init__(self, refund: Callable[[list[Refund]], None]) -> None:
        self._refund = refund
        self._blocks: dict[tuple[Slot, ...], _Block] = {}
        self._lock = threading.Lock()

    def use(self, slots: tuple[Slot, ...]) -> bool:
        with self._lock:
            block = self._blocks.get(slots)
            if not (block and block.left and time.monotonic() - block.granted_at < BLOCK_SECONDS):
                return False
            block.used += 1
            return True

    def is_worth_asking(self, slots: tuple[Slot, ...]) -> bool:
        """Whether these limits were wanted a moment ago too, and may have slots to spare."""
        block = self._blocks.get(slots)
        return block is not None and not block.was_refused

    def next_size(self, slots: tuple[Slot, ...]) -> int:
        """Ask for a little less than the last block's pace would use, since refunds cost more."""
        if (block := self._blocks.get(slots)) is None:
            return 1
        seconds = max(time.monotonic() - block.granted_at, BLOCK_SECONDS / 5)
        return min(math.ceil(0.8 * (block.used + 1) * BLOCK_SECONDS / seconds), _MOST_SLOTS)

    def add(self, slots: tuple[Slot, ...], asked: int, extras: Sequence[Refund]) -> None:
        with self._lock:
            old = self._blocks.get(slots)
            # Another thread's block stays in use. A refusal keeps its age, and is soon forgotten.
            if old and not extras and (old.was_refused or not asked):
                return
            self._blocks[slots] = _Block(extras, time.monotonic(), bool(asked and not extras))
            if old:
                self._give_back(old)

    def expire(self, now: float = math.inf) -> None:
        with self._lock:
            for slots, block in list(self._blocks.items()):
                if now - block.granted_at > 2 * BLOCK_SECONDS:
                    self._give_back(block)
                if now - block.granted_at > _MEMORY_SECONDS:
                    del self._blocks[slots]

    def _give_back(self, block: _Block) -> None:
        if block.left:
            self._refund([extra._replace(slots=block.left) for extra in block.extras])
        block.extras = ()
