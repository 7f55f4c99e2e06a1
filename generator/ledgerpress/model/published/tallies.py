"""The groups of figures that recur throughout the documents."""

from typing import Annotated, Literal, TypedDict

from ledgerpress.model.units import Count, Rate, Time, Unit

Format = Annotated[Literal[1], Unit.COUNT]


class VerdictCounts(TypedDict):
    rows: Annotated[Count, "passed + failed + untested"]
    passed: Count
    failed: Count
    untested: Count
    tested: Annotated[Count, "passed + failed"]


class TallyFigures(VerdictCounts):
    """Rows by verdict. A rate is an unrounded fraction, or null with no data."""

    pass_rate: Annotated[Rate | None, "passed / tested"]
    pass_rate_all: Annotated[Rate | None, "passed / rows"]


class OtherGroups(TallyFigures):
    """All the groups that are too many to list by name, as one."""

    count: Count


class TallyBesideSuspects(TallyFigures):
    without_suspects: TallyFigures


class Share(TypedDict):
    """Some failures, and their share of all the failures."""

    rows: Count
    share: Rate | None


class OtherShares(Share):
    count: Count


class Span(TypedDict):
    """The earliest and latest times in UTC, or null with no usable time."""

    first: Time | None
    last: Time | None


class RateByTask(TypedDict, total=False):
    tested_tasks: Count
    pass_rate_by_task: Annotated[Rate | None, "The mean over tasks with a tested row."]
    pass_rate_by_task_low: Annotated[Rate | None, "The lower end of its 95% interval."]
    pass_rate_by_task_high: Rate | None
