import contextlib

import pytest

from support.django_project import DjangoProject

collect_ignore = ["project"]


@pytest.fixture
def site_on(tmp_path):
    """Return a function that makes a Django project on a database."""
    with contextlib.ExitStack() as stack:
        yield lambda url: stack.enter_context(
            contextlib.closing(DjangoProject.copy(tmp_path / "site", url))
        )


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def site(site_on, url):
    return site_on(url)


@pytest.fixture
def sqlite_site(site_on, sqlite_url):
    return site_on(sqlite_url)
