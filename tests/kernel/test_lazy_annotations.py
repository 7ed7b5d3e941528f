"""From Python 3.14, an annotation may name a later class without quotes."""

import importlib
import sys
from pathlib import Path

import pytest

MODULE = """
import dataclasses, functools, typing
import pydantic
from queuety_core import Dispatchable, job

if typing.TYPE_CHECKING:
    from sqlalchemy.orm import Session

class Derived(Dispatchable):
    sizes: list[Size]
    def handle(self): return self.sizes[0].cm

@job
def function(sizes: list[Size] | None) -> Session: return sizes[0].cm

def wrapped(sizes: list[Size], db: Session): return sizes[0].cm
wrapped = job(functools.wraps(wrapped)(lambda sizes, f=wrapped: f(sizes, None)))

@job
@dataclasses.dataclass
class Data:
    sizes: list[Size]
    def handle(self): return self.sizes[0].cm

@job
class Model(pydantic.BaseModel):
    sizes: list[Size]
    def handle(self): return self.sizes[0].cm

def local():
    class Derived(Dispatchable):
        sizes: list[Later]
        def handle(self): return self.sizes[0].cm
    @job
    def function(sizes: list[Later]): return sizes[0].cm
    Later = Size
    return Derived, function

@dataclasses.dataclass
class Size:
    cm: int

JOBS = [Derived, function, wrapped, Data, Model, *local()]
"""


@pytest.mark.skipif(sys.version_info < (3, 14), reason="Annotations are lazy from Python 3.14.")
def test_each_kind_of_job_may_name_a_later_class(memory, tmp_path, monkeypatch):
    Path("lazy_jobs.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    for definition in importlib.import_module("lazy_jobs").JOBS:
        memory.push(definition, {"sizes": [{"cm": 3}]})
        assert memory.process_next().result == 3, definition
