"""The queue's connections are made by the project's own backend."""

import importlib.util
import textwrap

import pytest

from queuety_core import Queuety
from support.databases import sql

pytestmark = pytest.mark.slow

BACKEND = """
    import pathlib
    from django.db.backends.postgresql import base

    class DatabaseWrapper(base.DatabaseWrapper):
        def get_connection_params(self):
            return super().get_connection_params() | {"dbname": pathlib.Path("name").read_text()}
"""
ON_PSYCOPG2 = """
    import sys
    sys.modules["psycopg"] = None
    import django.db.backends.postgresql.base
    del sys.modules["psycopg"]
"""


@pytest.mark.parametrize("library", ["psycopg", "psycopg2"])
def test_the_backend_and_its_receivers_decide_each_connection(site_on, postgres_url, library):
    if not importlib.util.find_spec(library):
        pytest.skip(f"{library} is not installed.")
    sql(postgres_url, "CREATE SCHEMA shop")
    site = site_on(postgres_url)
    (site.folder / "own").mkdir()
    (site.folder / "own" / "base.py").write_text(textwrap.dedent(BACKEND))
    (site.folder / "name").write_text(postgres_url.rpartition("/")[2])
    site.configure(ON_PSYCOPG2 if library == "psycopg2" else "")
    site.configure("""
        from django.db.backends.signals import connection_created
        def choose_schema(connection, **_):
            connection.cursor().execute("SET search_path = shop")
        connection_created.connect(choose_schema)
        DATABASES["default"] |= {"ENGINE": "own", "NAME": "unused"}
        QUEUETY["migrate"] = True
    """)
    output = site.shell("""
        import asyncio, os
        from queuety_core import DatabaseUnavailable, Queuety
        async def view():
            with Queuety() as app:
                print(app.get(app.push("mail", {"to": ["é"]})).payload)
        asyncio.run(view())
        os.remove("name")
        try:
            Queuety().stats()
        except DatabaseUnavailable as error:
            print(error)
    """)
    assert "{'to': ['é']}" in output and "No such file" in output
    assert sql(postgres_url, "SELECT count(*) FROM shop.queuety_jobs")[0][0] == 1


def test_another_url_is_not_reached_through_django(site_on, postgres_url):
    site = site_on(postgres_url)
    site.configure("DATABASES['default']['NAME'] = 'missing'")
    site.shell(f"""
        from queuety_core import Queuety
        Queuety(settings={{"url": {postgres_url!r}, "migrate": True}}).push("elsewhere")
    """)
    with Queuety(postgres_url) as app:
        assert [job.name for job in app.jobs()] == ["elsewhere"]


def test_the_queue_takes_nothing_from_djangos_pool(site_on, postgres_url):
    pytest.importorskip("psycopg_pool")
    site = site_on(postgres_url)
    site.configure("""
        import psycopg
        class Counted(psycopg.Connection):
            made = []
            @classmethod
            def connect(cls, *arguments, **options):
                cls.made.append(1)
                return super().connect(*arguments, **options)
        pool = {"min_size": 1, "max_size": 1, "timeout": 5, "connection_class": Counted}
        DATABASES["default"]["OPTIONS"] = {"pool": pool}
        QUEUETY["migrate"] = True
    """)
    site.shell("""
        from config.settings import Counted
        from django.db import transaction
        from queuety_core import ambient_app
        ambient_app().push("alone")
        assert Counted.made
        with transaction.atomic():
            ambient_app().push("joined")
            assert [job.name for job in ambient_app().jobs()] == ["alone"]
    """)
