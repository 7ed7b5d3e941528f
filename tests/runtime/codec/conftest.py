import pytest


@pytest.fixture(autouse=True)
def _isolated(in_an_empty_folder):
    pass
