"""What each route of the JSON API takes."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    PositiveFloat,
    model_validator,
)

from queuety_core import InvalidArgument, as_name, parse_moment, parse_seconds
from queuety_dashboard.inputs import FILTERS

_MOST_LISTED = 1000
_MOST_PUSHED = 10_000
_EMPTY: tuple[object, ...] = (None, "", {})
# Python would take these for the parameters of `push` itself, not for options.
_PARAMETERS = ("self", "job", "connection")

_Switch = Annotated[bool, Field(description="true or false")]
_Text = Annotated[str, Field(description="text")]
_Values = Annotated[dict[str, Any], Field(description="a JSON object")]


class Nothing(BaseModel):
    """For a route that takes no keys."""


class OfQueue(BaseModel):
    queue: Annotated[str, AfterValidator(lambda name: as_name(name, "queue"))] | None = None


class Reset(BaseModel):
    confirm: str = Field(description="the name of the queue whose jobs are to be deleted")


class _Filters(BaseModel):
    state: _Text = ""
    queue: _Text = ""
    name: _Text = ""
    error: _Text = ""
    error_class: _Text = ""
    text: _Text = ""
    group: _Text = ""
    pending: _Text = ""


class Listing(_Filters):
    since: str = ""
    payload: str = ""
    meta: str = ""
    limit: int = Field(100, ge=1, le=_MOST_LISTED, description=f"from 1 to {_MOST_LISTED}")
    before: int | None = Field(None, ge=0, description="a job's id")


def _not_a_date(since: Any) -> Any:
    return parse_seconds(str(since), "since") if type(since) is int and since > 0 else since


class Change(_Filters):
    """Says which jobs to change. Only the keys that were given count."""

    since: Annotated[str | PositiveFloat, BeforeValidator(_not_a_date)] = Field(
        "", description="a duration or a time"
    )
    payload: _Values = {}
    meta: _Values = {}
    ids: list[int] = Field([], description="a list of whole numbers")
    all: _Switch = False
    dry_run: _Switch = False

    @model_validator(mode="before")
    @classmethod
    def _without_empty_filters(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A filter that is dropped for being empty widens the change, which only `all` allows."""
        empty = [name for name in FILTERS if name in given and given[name] in _EMPTY]
        if empty and given.get("all") is not True:
            raise InvalidArgument(f"{empty[0]} is empty. Give it a value, or leave it out.")
        return {name: value for name, value in given.items() if name not in empty}


class Retry(Change):
    spread: float = Field(0, description="a number of seconds")


def _at(text: Any) -> Any:
    return parse_moment(text, "at", needs_zone=True) if isinstance(text, str) else text


class Push(BaseModel, extra="allow"):
    """Any other key is an option. Which ones exist is for the app and its plugins to say."""

    name: str = Field(description="a job's name")
    payload: Any = None
    at: Annotated[datetime | None, BeforeValidator(_at)] = Field(
        None, description="a time such as 2030-01-31T09:00:00Z"
    )

    def options(self) -> dict[str, Any]:
        others = self.model_extra or {}
        for key in others:
            if key in _PARAMETERS or not key.isidentifier() or len(key) > 60:
                raise InvalidArgument(f'There is no key "{key:.60}".')
        return {"at": self.at, **others}


class Pushes(BaseModel, extra="allow"):
    """Any other key is a default for each job."""

    jobs: list[Any] = Field(
        max_length=_MOST_PUSHED,
        description=f'a list of at most {_MOST_PUSHED:,} objects such as {{"name": "jobs.Greet"}}',
    )
