"""Tells the kernel's stack frames from a job's, so that tracebacks can show only the job's."""

import os
import sys

_KERNEL_FOLDER = sys.modules["queuety_core"].__path__[0] + os.sep


def is_kernel_file(filename: str) -> bool:
    return filename.startswith(_KERNEL_FOLDER)
