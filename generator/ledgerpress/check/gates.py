"""The gates: results that make `check` fail, where the settings ask for that."""

from typing import NamedTuple

from ledgerpress.errors import EvidenceError
from ledgerpress.model.display import one_line, part_of, percent, points, shortened
from ledgerpress.model.published.diff import LikeForLike, NewRows
from ledgerpress.model.published.figures import FiguresDocument
from ledgerpress.settings.values import Gates

_SUBJECTS_NAMED = 5


class Verdict(NamedTuple):
    has_failed: bool
    text: str


class GateError(EvidenceError):
    def __init__(self, reasons: list[str]) -> None:
        super().__init__("\n".join([*reasons, "The settings ask for this under [gates]."]))


def _finding(code: str, gates: Gates, figures: FiguresDocument) -> Verdict:
    found = figures["findings"].get(code, {})
    noted = figures["about"]["finding_notes"].get(code, {}) if gates.except_noted else {}
    subjects = [subject for subject in found if subject not in noted]
    # A finding past the limit is on no page, so it has no public note.
    unlisted = figures["finding_kinds"][code]["findings"] - len(found) if found else 0
    if not subjects and unlisted:
        return Verdict(
            True, f"Gate failed: {code}, for {unlisted:,} past the {len(found):,} that are listed."
        )
    if not subjects:
        return Verdict(False, f"Gate passed: no {code} finding{' without a note' if found else ''}.")
    named = ", ".join(f"'{one_line(shortened(subject, 60))}'" for subject in subjects[:_SUBJECTS_NAMED])
    unnamed = len(subjects[_SUBJECTS_NAMED:]) + unlisted
    more = f" and {unnamed:,} more" if unnamed else ""
    return Verdict(True, f"Gate failed: {code}, for {named}{more}.")


def _compared(one: LikeForLike) -> str:
    earlier = percent(one["earlier_rate"])
    # The earlier counts give the earlier rate only where the cells keep their weights.
    if one["earlier_passed"] / one["earlier_rows"] == one["earlier_rate"]:
        earlier = part_of(one["earlier_passed"], one["earlier_rows"], one["earlier_rate"])
    new = part_of(one["passed"], one["rows"], one["rate"])
    return f"{new} of the new rows passed, against {earlier} before, for the same agents on the same tasks"


def _fall(allowed: float, least_rows: int, new: NewRows) -> Verdict:
    views = new["like_for_like"]
    labelled = {
        "": views["tested"],
        "counting the untested, ": views["all"],
        "without the suspects, ": views["tested_without_suspects"],
        "without the suspects and counting the untested, ": views["all_without_suspects"],
    }
    judged = [
        (label + _compared(one), one) for label, one in labelled.items() if one and one["rows"] >= least_rows
    ]
    for text, one in judged:
        if -one["points"] > allowed:
            fall = f"That is {points(one['points'])} points lower, and max_fall_points is {allowed}"
            return Verdict(True, f"Gate failed: {text}. {fall}.")
    if judged:
        return Verdict(False, f"Gate passed: {judged[0][0]}.")
    if not new["added"]["rows"]:
        reason = "no row is new"
    elif not new["from"]["rows"]:
        reason = "there are no earlier rows to compare with. Name an earlier commit with --base"
    elif views["all"] is None:
        reason = "no new row is a later result for a task and agent that the earlier rows have"
    else:
        comparable = views["all"]["rows"]
        reason = (
            f"min_new_rows is {least_rows:,}, and the new rows that can be compared number {comparable:,}"
        )
    return Verdict(False, f"Gate not applied to the pass rate: {reason}.")


def judge_gates(gates: Gates, figures: FiguresDocument, diff: NewRows | None) -> tuple[list[str], list[str]]:
    """Returns a sentence for each gate that passed, and one for each that failed.

    `diff` is needed only for the gate on the pass rate.
    """
    verdicts = [_finding(code, gates, figures) for code in gates.findings]
    if gates.max_fall_points is not None:
        assert diff is not None
        verdicts.append(_fall(gates.max_fall_points, gates.min_new_rows, diff))
    passed = [verdict.text for verdict in verdicts if not verdict.has_failed]
    return passed, [verdict.text for verdict in verdicts if verdict.has_failed]
