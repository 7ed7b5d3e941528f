"""The `queuety` fixture, for Django's test cases."""

import unittest
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from queuety_pytest import QueuetyFixture


class QueuetyMixin(unittest.TestCase if TYPE_CHECKING else object):  # type: ignore[misc]
    """Gives each test `self.queuety`, an empty queue in memory. List it before the `TestCase`."""

    queuety: "QueuetyFixture"

    def run(self, result: Any = None) -> Any:
        # Not in `setUp`, which a subclass may override without calling ours.
        from queuety_pytest import QueuetyFixture

        self.queuety = QueuetyFixture(Path.cwd())
        restore_default = self.queuety.app.set_default()
        try:
            with self.queuety.app:
                return super().run(result)
        finally:
            restore_default()
            del self.queuety  # With --parallel, a failed test is pickled.

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if unittest.TestCase in cls.__mro__[: cls.__mro__.index(QueuetyMixin)]:
            raise TypeError(f"{cls.__name__} must list QueuetyMixin before its TestCase base.")
