"""Passes what one run says through the plugins' text filters."""

from collections.abc import Callable, Sequence

from queuety_core.model.rows import Claim

TextFilter = Callable[[str], str]


class RunTexts:
    """Each filter is made for the run's own job."""

    def __init__(self, claim: Claim, makers: Sequence[Callable[[Claim], TextFilter]]) -> None:
        self._claim = claim
        self._makers = makers
        self._filters: list[TextFilter] | None = None

    def filtered(self, text: str) -> str:
        if not text:
            return text
        try:
            if self._filters is None:
                self._filters = [make(self._claim) for make in self._makers]
            for rewrite in self._filters:
                text = rewrite(text)
        except Exception as error:
            return f"(withheld, since a plugin's text filter raised {type(error).__name__})"
        return text
