"""Gives the run mounts and a network of its own, which vanish when it ends."""

import os
import shutil
import subprocess
import sys

_MARK = "CHAOS_NAMESPACES"


def enter(*, with_network: bool) -> bool:
    """Start this program again in new namespaces. Return whether it is now inside them."""
    unshare = ["unshare", "--mount", "--propagation=private", *["--net"] * with_network]
    if not _is_inside() and shutil.which("unshare"):
        is_allowed = subprocess.run([*unshare, "true"], capture_output=True).returncode == 0
        if is_allowed:
            command = [*unshare, sys.executable, *sys.argv]
            os.execvpe("unshare", command, os.environ | {_MARK: str(os.getpid())})
    return _is_inside()


def run(*command: object) -> None:
    """Change a mount or the network, which is safe only in the run's own namespaces."""
    assert _is_inside(), "The run has no namespaces of its own."
    subprocess.run([str(word) for word in command], check=True, capture_output=True)


def _is_inside() -> bool:
    return os.environ.get(_MARK) == str(os.getpid())
