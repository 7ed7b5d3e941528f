"""Stand-ins for exceptions, for code that takes the exception itself and not its text."""

import traceback
from typing import Any

from queuety_masking.masker import Cleaner

_LONGEST_CHAIN = 50


def masked_exception(error: BaseException, clean: Cleaner) -> BaseException:
    """Return the exception if it has no secret, or else one with its name, frames and causes."""
    text = "".join(traceback.format_exception(error, limit=0))
    return error if clean(text) == text else _stand_in(error, clean, set())


def _stand_in(error: BaseException, clean: Cleaner, seen: set[int]) -> BaseException:
    seen.add(id(error))
    real = type(error)
    names = {"__module__": real.__module__, "__qualname__": real.__qualname__}
    copy: Any
    if isinstance(error, BaseExceptionGroup):
        members = [_stand_in(member, clean, seen) for member in error.exceptions]
        copy = type(real.__name__, (ExceptionGroup,), names)(clean(error.message), members)
    else:
        copy = type(real.__name__, (Exception,), names)(clean(str(error)))
    for link in ("__cause__", "__context__"):
        if (other := getattr(error, link)) and id(other) not in seen and len(seen) < _LONGEST_CHAIN:
            setattr(copy, link, _stand_in(other, clean, seen))
    copy.__suppress_context__, copy.__traceback__ = error.__suppress_context__, error.__traceback__
    for note in getattr(error, "__notes__", ()):
        copy.add_note(clean(str(note)))
    return copy  # type: ignore[no-any-return]
