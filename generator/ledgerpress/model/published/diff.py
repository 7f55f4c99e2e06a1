"""What changed between two snapshots, as published in snapshots/LATER/since/EARLIER.json."""

from typing import Annotated, NotRequired, TypedDict

from ledgerpress.model.published.failures import Classification
from ledgerpress.model.published.figures import Progress
from ledgerpress.model.published.tallies import Format, TallyBesideSuspects, TallyFigures
from ledgerpress.model.units import Count, Points


class AddedLines(TallyBesideSuspects):
    lines: Count


class DiffEnd(AddedLines):
    id: str


class Move(TypedDict):
    """The change in the pass rate, and how much of it is due to the mix of goals and to their own rates."""

    points: Points | None
    mix_points: Points | None
    rate_points: Points | None


class ChangedGroup(TallyFigures):
    goal: str
    task: NotRequired[str]


class ChangedGroups(TypedDict):
    count: Count
    listed: list[ChangedGroup]


class GroupChanges(TypedDict):
    new: ChangedGroups
    fixed: ChangedGroups
    broken: ChangedGroups


class ChangedSignature(Classification):
    id: str
    rows: Count


class ChangedSignatures(TypedDict):
    count: Count
    listed: list[ChangedSignature]


class SignatureChanges(TypedDict):
    new: ChangedSignatures
    gone: ChangedSignatures


class ChangedFinding(TypedDict):
    code: str
    subject: str


class ChangedFindings(TypedDict):
    count: Count
    listed: list[ChangedFinding]


class FindingChanges(TypedDict):
    opened: ChangedFindings
    closed: ChangedFindings


# Declared in this form because "from" is a keyword.
_Ends = TypedDict("_Ends", {"from": DiffEnd, "to": DiffEnd})


class Diff(_Ends):
    format: Format
    suspects: Annotated[Count, "Those of the later snapshot, which are left out on both sides."]
    added: AddedLines
    move: Move
    goals: GroupChanges
    tasks: GroupChanges
    signatures: SignatureChanges
    findings: FindingChanges
    progress: Progress


class GoalOfNewRows(TypedDict):
    goal: str
    is_suspect: bool
    added: TallyFigures
    before: TallyFigures | None


class NewRows(Diff):
    """What `check` knows of the rows that a change adds. It is not published."""

    by_goal: list[GoalOfNewRows]
