import pytest

from support import flow_jobs


@pytest.fixture(autouse=True)
def _fresh_jobs():
    flow_jobs.ran.clear()
    flow_jobs.failing.clear()
