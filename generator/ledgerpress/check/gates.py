"""The gates: results that make `check` fail, where the settings ask for that."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Literal, NamedTuple

from ledgerpress.errors import EvidenceError
from ledgerpress.model.display import one_line, percent, points, shortened
from ledgerpress.model.published.diff import Diff
from ledgerpress.model.published.figures import FiguresDocument
from ledgerpress.model.published.tallies import TallyFigures
from ledgerpress.settings.values import Gates

_SUBJECTS_NAMED = 5
_Whole = Literal["tested", "rows"]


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


def _views(diff: Diff) -> Iterator[tuple[str, TallyFigures, TallyFigures, _Whole]]:
    """Yields four ways to count a fall, so that neither suspect nor untested rows can hide one."""
    before, added = diff["from"], diff["added"]
    yield "", before, added, "tested"
    yield "counting the untested, ", before, added, "rows"
    sound = before["without_suspects"], added["without_suspects"]
    yield "without the suspects, ", *sound, "tested"
    yield "without the suspects and counting the untested, ", *sound, "rows"


def _rate(tally: TallyFigures, whole: _Whole) -> str:
    return f"{tally['passed']:,} of {tally[whole]:,} ({percent(tally['passed'] / tally[whole])})"


def _fall(allowed: float, least_rows: int, diff: Diff) -> Verdict:
    comparisons = []
    for label, before, added, whole in _views(diff):
        if before[whole] and added[whole] >= least_rows:
            # In fractions, so that a fall of exactly the allowance passes.
            fall = 100 * (Fraction(before["passed"], before[whole]) - Fraction(added["passed"], added[whole]))
            text = (
                f"{label}{_rate(added, whole)} of the new rows passed, against {_rate(before, whole)} before"
            )
            if fall > Fraction(str(allowed)):
                limit = f"and max_fall_points is {allowed}"
                return Verdict(
                    True, f"Gate failed: {text}. That is {points(float(fall))} points lower, {limit}."
                )
            comparisons.append(text)
    if comparisons:
        return Verdict(False, f"Gate passed: {comparisons[0]}.")
    if (rows := diff["added"]["rows"]) < least_rows:
        reason = (
            f"min_new_rows is {least_rows:,}, and the new rows number {rows:,}" if rows else "no row is new"
        )
    else:
        reason = "there are no earlier rows to compare with. Name an earlier commit with --base"
    return Verdict(False, f"Gate not applied to the pass rate: {reason}.")


def gate_verdicts(gates: Gates, figures: FiguresDocument, diff: Diff | None) -> list[Verdict]:
    """Judges each gate in the settings. `diff` is needed only for the gate on the pass rate."""
    verdicts = [_finding(code, gates, figures) for code in gates.findings]
    if gates.max_fall_points is not None:
        assert diff is not None
        verdicts.append(_fall(gates.max_fall_points, gates.min_new_rows, diff))
    return verdicts
