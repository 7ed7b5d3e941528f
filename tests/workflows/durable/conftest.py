import pytest

from support.clocked import ClockedDatabase


@pytest.fixture
def database():
    return ClockedDatabase()


@pytest.fixture
def clocked(database):
    with database.open() as app:
        yield app
