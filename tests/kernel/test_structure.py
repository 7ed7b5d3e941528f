"""The kernel's modules form no circle, and it loads no plugin before one is needed."""

import graphlib
import subprocess
import sys

import grimp


def test_no_circle_of_imports_is_in_the_kernel_even_through_annotations():
    graph = grimp.build_graph("queuety_core", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "queuety_core.app.queuety" in imports["queuety_core.hookspecs"]  # An annotation's.
    graphlib.TopologicalSorter(imports).prepare()  # Its error lists the modules of a circle.


def test_defining_a_job_with_a_plugins_option_loads_no_plugin():
    program = """
import sys
from queuety_core import Dispatchable, job

@job(unique=True, debounce=5)
def index(page: int): ...

class Mail(Dispatchable, expires=60):
    def handle(self): ...

index.job(1), Mail()
print(*{name.partition(".")[0] for name in sys.modules if name.startswith("queuety")})
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["queuety_core"], done.stderr
