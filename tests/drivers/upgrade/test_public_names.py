"""A program that follows the released docs can still import what they show."""

import importlib
from pathlib import Path


def test_the_names_that_the_released_docs_show_are_where_they_show_them():
    lines = Path(__file__).with_name("public_names.txt").read_text().splitlines()
    shown = [line.split(": ") for line in lines if not line.startswith("#")]
    lost = [
        f"{package}.{name}"
        for package, names in shown
        for name in names.split()
        if not hasattr(importlib.import_module(package), name)
    ]
    assert shown and lost == []
