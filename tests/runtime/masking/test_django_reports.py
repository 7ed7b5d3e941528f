import subprocess
import sys

PROGRAM = """if True:
    import os, pickle, django
    from django.conf import settings
    from django.views.debug import ExceptionReporter
    from queuety_core import Queuety

    url = f"postgresql://me:{os.environ['WORD']}@127.0.0.1:9/shop"
    given = {"url": url, "rabbitmq": [{"url": url.replace("postgresql", "amqp")}]}
    settings.configure(SECRET_KEY="x", INSTALLED_APPS=["queuety_django"], QUEUETY=given)
    django.setup()
    report = ExceptionReporter(None, ValueError, ValueError(), None, is_email=True)
    print(report.get_traceback_text(), report.get_traceback_html())

    del settings.QUEUETY["rabbitmq"]
    assert pickle.loads(pickle.dumps(Queuety().settings.url)) == url
"""


def test_djangos_error_reports_show_no_password_and_the_app_still_has_it(tmp_path, monkeypatch):
    monkeypatch.setenv("WORD", "made-up-word")
    shown = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=tmp_path, text=True)
    assert "made-up-word" not in shown
    assert shown.count("://me:••••••@127.0.0.1") == 4
