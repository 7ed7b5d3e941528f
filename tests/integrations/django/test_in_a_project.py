"""Django can be set up only once in a process, so the cases are in `project/`, and run there."""

import pytest

from queuety_core import Queuety


@pytest.mark.slow
def test_transactions_tasks_and_the_dashboard_work_beside_a_real_worker(site):
    site.configure("DATABASES['default']['ATOMIC_REQUESTS'] = True")
    site.migrate()
    site.work()
    options = ["-q", "-o", "python_files=check_*.py"]
    site.python(
        *["-m", "pytest", "live", *options],
        DJANGO_SETTINGS_MODULE="config.settings",
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
    )


def test_djangos_test_cases_need_no_pytest_and_never_reach_the_real_queue(site, url):
    site.configure("import sys; sys.modules['pytest'] = None")
    assert "Ran 11 tests" in site.manage("test", "shop", "--noinput", QUEUETY_URL=url)
    with Queuety(url) as app:
        assert app.jobs() == []


@pytest.mark.slow
def test_a_queue_that_was_opened_before_the_tests_is_refused(sqlite_site):
    sqlite_site.migrate()
    output = sqlite_site.shell(
        """
        from django.test.utils import setup_test_environment
        from queuety_core import ambient_app
        ambient_app().stats()
        setup_test_environment()
        ambient_app().push("mail")
        """,
        status=1,
    )
    assert "The real queue was opened before the tests" in output


def test_django_is_not_imported_unless_the_project_does(sqlite_site):
    code = """if True:
        import sys, queuety_core
        app = queuety_core.Queuety(settings={"url": "memory://"})
        app.push("mail"), app.process_next()
        print(sorted({"django", "asgiref", "sentry_sdk"} & sys.modules.keys()))
    """
    assert sqlite_site.python("-c", code).strip() == "[]"
