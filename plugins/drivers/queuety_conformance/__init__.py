"""The checks that every driver must pass. This package needs pytest."""

import pkgutil

import pytest

# Before the checks are imported, so that a failing one shows the values that it compared.
pytest.register_assert_rewrite(*(m.name for m in pkgutil.iter_modules(__path__, f"{__name__}.")))

from queuety_conformance.suite import DriverSuite  # noqa: E402

__all__ = ["DriverSuite"]
