"""Settings, migrations and commands. Each case starts Django anew, which is slow."""

import json
from pathlib import Path

import pytest

from queuety_core import Queuety
from support.databases import layout, run_script, sql

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[2] / "drivers" / "upgrade" / "dumps"
MISTAKES = {
    "QUEUETY = {'worker': {'thread': 4}}": 'has no setting "thread". Did you mean "threads"?',
    "QUEUETY = {'WORKER': {}}": 'keys are in lower case. Write "worker".',
    "QUEUETY = {'databse': 'default'}": 'Did you mean "database"?',
    "QUEUETY = {'database': 'postgresql://u:secret@h/d'}": "key of DATABASES: default. For a URL",
    "QUEUETY = {'middleware': [{'use': 'timeot'}]}": 'Did you mean "timeout"?',
    "QUEUETY = {'middleware': [{'use': 'timeout', 'secnds': 3}]}": "argument 'secnds'",
    "QUEUETY = {'middleware': [{'use': 'timeout', 'seconds': -3}]}": 'middleware "timeout": ',
    "QUEUETY = {'imports': ['shop.emails', 'shp.jobs']}": '"shp.jobs", which is no module',
    "TASKS['default']['OPTIONS'] = {'bakoff': 3}; del ROOT_URLCONF": 'Did you mean "backoff"?',
    "QUEUETY = {'url': 'postgresql://u:secret@h/d'}; import sys; sys.modules['psycopg'] = None": (
        'pip install "queuety[postgres]"'
    ),
    "QUEUETY = {'password_provider': 'shop.keys:token'}": "Have its backend supply the password",
    "QUEUETY = 'threads=4'": "settings.QUEUETY must be a dict",
    "DATABASES = {}": "only a PostgreSQL, MySQL or SQLite database with Django. Set QUEUETY",
    "DATABASES['default']['NAME'] = ':memory:'": "has no file for a worker to open",
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_check_names_a_mistake_and_its_fix(sqlite_site, mistake):
    sqlite_site.configure(mistake)
    output = sqlite_site.manage("check", status=1)
    assert "(queuety_django.E001)" in output and MISTAKES[mistake] in output
    assert "secret" not in output


def test_check_runs_no_module_of_jobs(sqlite_site):
    (sqlite_site.folder / "training").mkdir()
    for file in ("training/__init__.py", "shop/heavy.py"):
        (sqlite_site.folder / file).write_text("import a_library_that_only_workers_have")
    sqlite_site.configure("""
        QUEUETY["imports"] = ["shop.heavy", "training.jobs"]
        QUEUETY["middleware"] = [{"use": "timeout", "seconds": 3, "jobs": ["training.*"]}]
        TASKS["default"]["OPTIONS"] = {"max_attempts": 3, "expires": 60}
    """)
    assert "no issues" in sqlite_site.manage("check")


def test_the_backend_asks_for_the_app(sqlite_site):
    sqlite_site.configure("INSTALLED_APPS.remove('queuety_django')")
    output = sqlite_site.shell("from shop.tasks import echo; echo.enqueue()", status=1)
    assert 'Add "queuety_django" to INSTALLED_APPS' in output


def test_migrate_makes_the_tables_that_queuety_would(site, url):
    assert 'Run "python manage.py migrate".' in site.manage("queuety", "stats", status=1)
    site.migrate()
    assert "No changes" in site.manage("makemigrations", "--check")
    json.loads(site.manage("dumpdata", "queuety_django"))
    made = layout(url)
    assert "queuety_jobs" in made
    with Queuety(url) as app:
        app.driver.migrate()
    assert layout(url) == made


def test_migrate_upgrades_the_queues_schema(site, url):
    site.migrate()
    newest = sql(url, "SELECT * FROM queuety_schema")
    for table in ("jobs", "attempts", "cells", "counts", "schema"):
        sql(url, f"DROP TABLE queuety_{table}")
    run_script(url, (STORED / f"0.1.0-{url.partition(':')[0]}.sql").read_text())
    assert sql(url, "SELECT * FROM queuety_schema") != newest
    site.migrate()
    assert sql(url, "SELECT * FROM queuety_schema") == newest


def test_the_queue_can_live_in_another_alias(sqlite_site, sqlite_url, tmp_path):
    sqlite_site.configure(f"""
        DATABASES["queue"] = DATABASES["default"] | {{"NAME": "{tmp_path}/other.db"}}
        QUEUETY["database"] = "queue"
    """)
    sqlite_site.migrate()
    assert "migrate --database queue" in sqlite_site.manage("queuety", "stats", status=1)
    sqlite_site.manage("migrate", "--database", "queue")
    output = sqlite_site.shell("""
        from django.core.management import call_command
        from django.db import transaction
        from queuety_core import ambient_app
        with transaction.atomic():
            print(ambient_app().push("deferred"))
        with transaction.atomic("queue"):
            ambient_app().push("undone")
            transaction.set_rollback(True, "queue")
        call_command("queuety", "jobs", "--json")
    """)
    first, _, listing = output.partition("\n")
    assert (first, [job["name"] for job in json.loads(listing)]) == ("0", ["deferred"])
    assert "queuety_jobs" not in layout(sqlite_url)


def test_a_router_is_obeyed_and_its_effect_is_explained(sqlite_site, sqlite_url):
    sqlite_site.configure("""
        class Router:
            def allow_migrate(self, db, app_label, **hints):
                return app_label != "queuety_django"
        DATABASE_ROUTERS = [Router()]
    """)
    assert "queuety_django.W003" in sqlite_site.migrate()
    assert "queuety_jobs" not in layout(sqlite_url)


def test_postgres_options_reach_the_queue(site_on, postgres_url):
    sql(postgres_url, "CREATE SCHEMA shop")
    site = site_on(postgres_url)
    site.configure("""
        DATABASES["default"]["PASSWORD"] = DATABASES["default"]["PASSWORD"] or "p@ss/w?rd#%41"
        DATABASES["default"]["OPTIONS"] = {
            "options": "-c search_path=shop",
            "assume_role": DATABASES["default"]["USER"],
            "server_side_binding": True,
        }
    """)
    assert "p@ss" not in site.migrate()
    assert "queuety_jobs" in layout(postgres_url, "shop")


@pytest.mark.parametrize(
    "middleware", [[], ["django.contrib.auth.middleware.LoginRequiredMiddleware"]]
)
def test_the_dashboard_uses_the_admins_login_if_there_is_no_other(sqlite_site, middleware):
    sqlite_site.configure(f"INSTALLED_APPS += ['django.contrib.admin']; MIDDLEWARE += {middleware}")
    with (sqlite_site.folder / "config" / "urls.py").open("a") as file:
        file.write("from django.contrib import admin\n")
        file.write("urlpatterns += [path('admin/', admin.site.urls)]\n")
    output = sqlite_site.shell("""
        from django.test import Client, override_settings
        print(Client().get("/queue/").url)
        with override_settings(LOGIN_URL="/enter/"):
            print(Client().get("/queue/").url)
    """)
    assert output.split() == ["/admin/login/?next=/queue/", "/enter/?next=/queue/"]


def test_the_plain_command_finds_the_project_through_its_variable(sqlite_site):
    sqlite_site.migrate()
    output = sqlite_site.python(
        "-I", "-m", "queuety_core", "check", DJANGO_SETTINGS_MODULE="config.settings"
    )
    assert "settings.QUEUETY" in output and "shop.tasks.echo" in output
    assert "Warning" not in output


@pytest.mark.parametrize("command", [["check"], ["work", "--burst"]])
@pytest.mark.parametrize("has_file", [False, True])
def test_the_plain_command_refuses_another_queue_than_the_projects(sqlite_site, command, has_file):
    if has_file:
        (sqlite_site.folder / "queuety.toml").write_text('imports = ["boot"]')
        (sqlite_site.folder / "boot.py").write_text(
            "import django, os\n"
            "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'config.settings')\n"
            "django.setup()"
        )
    plain = ("-I", "-m", "queuety_core", *command)
    assert '"python manage.py queuety"' in sqlite_site.python(*plain, status=2)
    if has_file:
        sqlite_site.python(*plain, QUEUETY_CONFIG="queuety.toml")


def test_a_schedule_without_a_zone_ticks_in_the_projects(sqlite_site):
    sqlite_site.configure("""
        TIME_ZONE = "America/Chicago"
        entry = {"job": "elsewhere.Job", "cron": "0 7 * * *"}
        QUEUETY = {"schedule": [entry | {"name": "a"}, entry | {"name": "b", "timezone": "UTC"}]}
    """)
    sqlite_site.migrate()
    hours = sqlite_site.shell("""
        from zoneinfo import ZoneInfo
        from queuety_core import ambient_app
        from queuety_schedule import schedules, set_schedule
        set_schedule(ambient_app(), "c", "elsewhere.Job", cron="0 7 * * *")
        for it in sorted(schedules(ambient_app()), key=lambda it: it.name):
            print(it.timezone, it.next_run.astimezone(ZoneInfo(it.timezone)).hour)
    """)
    assert hours.splitlines() == ["America/Chicago 7", "UTC 7", "America/Chicago 7"]
