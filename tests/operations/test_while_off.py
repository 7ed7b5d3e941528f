import subprocess
import sys

PROGRAM = """
import sys
from queuety_core import Queuety, job

@job
def broken():
    raise ValueError

app = Queuety("memory://")
hook = app.plugins.hook
app.push(broken.job())
assert app.process_next().attempts == 1
hook.queuety_check(app=app)

loaded = {plugin.name for plugin in app.plugins.installed() if plugin.status == "loaded"}
assert {"otel", "prometheus"} <= loaded
assert hook.queuety_push_meta(app=app) == hook.queuety_run_observer(app=app) == []
assert not any(hook.queuety_global_middleware(app=app))
assert not {"opentelemetry", "prometheus_client"} & sys.modules.keys()
"""


def test_metrics_and_tracing_import_nothing_and_wrap_nothing_while_off(tmp_path):
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True)

    assert done.returncode == 0, done.stderr.decode()
