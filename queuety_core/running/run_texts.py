"""Passes what one run says through the plugins' text filters."""

from collections.abc import Callable, Sequence

from queuety_core.model.rows import Claim

TextFilter = Callable[[str], str]
_Maker = Callable[[Claim], TextFilter]


class RunTexts:
    """Each filter is made for the run's own jobs."""

    def __init__(self, jobs: Sequence[Claim], makers: Sequence[_Maker]) -> None:
        self._jobs = jobs
        self._makers = makers
        self._filters: list[TextFilter] | None = None

    def filtered(self, text: str) -> str:
        if not text:
            return text
        try:
            if self._filters is None:
                self._filters = [make(job) for job in self._jobs for make in self._makers]
            for rewrite in self._filters:
                text = rewrite(text)
        except Exception as error:
            return f"(withheld, since a plugin's text filter raised {type(error).__name__})"
        return text
