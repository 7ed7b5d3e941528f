"""Keeps this machine's name and folders out of what a release stores."""

import re
import socket
import traceback

_format_exception = traceback.format_exception


def _without_folders(*arguments, **options):
    lines = _format_exception(*arguments, **options)
    return [re.sub(r'File "[^"]*/', 'File "', line) for line in lines]


socket.gethostname = lambda: "old-host"
traceback.format_exception = _without_folders
