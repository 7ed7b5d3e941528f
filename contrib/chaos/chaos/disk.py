"""The database's disk: a tmpfs that only this run can see, and can fill."""

import contextlib
import errno
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from chaos import namespaces

_USUAL_SIZE = "50%"
_SPARE_BYTES = 32 * 2**20


class Disk:
    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="queuety-disk-"))
        namespaces.run("mount", "-t", "tmpfs", "-o", f"size={_USUAL_SIZE}", "chaos", self.folder)

    @contextlib.contextmanager
    def full(self) -> Iterator[None]:
        """Shrink it to a little more than it holds, and fill the rest."""
        while not self._resize(shutil.disk_usage(self.folder).used + _SPARE_BYTES):
            pass  # The database outgrew that size meanwhile.
        filler = self.folder / "filler"
        try:
            with filler.open("wb", buffering=0) as file:
                while True:
                    file.write(bytes(2**20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
        yield
        namespaces.run("mount", "-o", f"remount,size={_USUAL_SIZE}", self.folder)
        filler.unlink()

    def close(self) -> None:
        namespaces.run("umount", "--lazy", self.folder)
        self.folder.rmdir()

    def _resize(self, size: int) -> bool:
        try:
            namespaces.run("mount", "-o", f"remount,size={size}", self.folder)
        except subprocess.CalledProcessError:
            if shutil.disk_usage(self.folder).used < size:
                raise
            return False
        return True
