"""What changed between two prefixes of one scan, so both sides are under the same rules."""

import math
from collections.abc import Collection, Iterator, Mapping
from itertools import islice

import numpy as np

from ledgerpress.figures.findings import findings_of
from ledgerpress.figures.rates import progress_figures
from ledgerpress.figures.taxonomy import classification_of
from ledgerpress.model.figures import FORMAT, tally_figures
from ledgerpress.model.published.diff import (
    ChangedFinding,
    ChangedFindings,
    ChangedGroup,
    ChangedGroups,
    ChangedSignatures,
    Diff,
    GroupChanges,
    Move,
    SignatureChanges,
)
from ledgerpress.model.published.tallies import TallyBesideSuspects
from ledgerpress.model.tally import Tally, points_between
from ledgerpress.scan.columns import FAILED, PASSED, UNTESTED, Column
from ledgerpress.scan.rows import Rows, greatest_first, sizes_of
from ledgerpress.scan.scanning import Scan

_LISTED = 100


def _largest(rows: Rows, column: str, is_chosen: Column) -> tuple[int, list[tuple[int, Tally]]]:
    """Returns how many of the chosen codes the rows have, and the tallies of those with the most rows."""
    codes, counts = rows.verdict_counts(rows[column])
    codes, counts = codes[is_chosen[codes]], counts[is_chosen[codes]]
    places = greatest_first(sizes_of(counts), codes, rows.names.namer(column), _LISTED)
    return len(codes), [(int(codes[place]), Tally(*counts[place].tolist())) for place in places]


def _is_present(rows: Rows, column: str) -> Column:
    """Says for each code of the column whether any of the rows has it."""
    is_present = np.zeros(rows.names.size(column), bool)
    is_present[rows[column]] = True
    return is_present


def _rates(rows: Rows, suspects: list[int]) -> TallyBesideSuspects:
    remaining = rows.where(~rows.among("goal", suspects))
    return {**tally_figures(rows.tally()), "without_suspects": tally_figures(remaining.tally())}


def _move(before: Rows, after: Rows) -> Move:
    """Splits the change in the pass rate between the goals' own rates and the mix of goals.

    This is Kitagawa's method: each goal's change of rate counts at its mean weight, and the rest is the mix.
    A goal with no earlier tested row has no rate to change, so all of its effect is mix.
    """
    earlier, later = before.tally(), after.tally()
    points = points_between(later, earlier)
    if points is None:
        return {"points": None, "mix_points": None, "rate_points": None}
    then, now = before.counts_by_code("goal"), after.counts_by_code("goal")
    moved = (then[:, PASSED] + then[:, FAILED] > 0) & (then[:, :UNTESTED] != now[:, :UNTESTED]).any(axis=1)
    tallies = (
        (Tally(*old), Tally(*new)) for old, new in zip(then[moved].tolist(), now[moved].tolist(), strict=True)
    )
    rates = math.fsum(
        (old.tested / earlier.tested + new.tested / later.tested) / 2 * (points_between(new, old) or 0)
        for old, new in tallies
    )
    # Rounded, so that a part that is exactly nothing is not left as floating-point dust.
    return {
        "points": points,
        "mix_points": round(points - rates, 12) + 0.0,
        "rate_points": round(rates, 12) + 0.0,
    }


def _standing(rows: Rows) -> dict[str, Column]:
    """Returns each task's latest verdict by code, and each goal's, which fails if one of its tasks does."""
    latest, standing = rows.tested().latest_by("task"), {}
    for column in ("goal", "task"):
        verdicts = standing[column] = np.full(rows.names.size(column), UNTESTED, np.uint8)
        verdicts[latest[column]] = PASSED
        verdicts[latest.failed()[column]] = FAILED
    return standing


def _changes(column: str, before: Rows, added: Rows, then: Column, now: Column) -> GroupChanges:
    def described(code: int, tally: Tally) -> ChangedGroup:
        if column == "goal":
            return {"goal": added.names.goal.key(code), **tally_figures(tally)}
        goal, task = added.names.task.key(code)
        return {"goal": goal, "task": task, **tally_figures(tally)}

    def listing(is_chosen: Column) -> ChangedGroups:
        count, largest = _largest(added, column, is_chosen)
        return {"count": count, "listed": [described(code, tally) for code, tally in largest]}

    return {
        "new": listing(~_is_present(before, column)),
        "fixed": listing((then == FAILED) & (now == PASSED)),
        "broken": listing((then == PASSED) & (now == FAILED)),
    }


def _signature_listing(rows: Rows, is_chosen: Column) -> ChangedSignatures:
    count, largest = _largest(rows.failed(), "signature", is_chosen)
    found = [(rows.names.signature.key(code), tally.rows) for code, tally in largest]
    return {"count": count, "listed": [{"id": s.id, **classification_of(s), "rows": n} for s, n in found]}


def _signatures(before: Rows, added: Rows) -> SignatureChanges:
    was_seen, recurs = _is_present(before, "signature"), _is_present(added, "signature")
    # With nothing newly tested, no signature had the chance to recur.
    is_gone = ~recurs & bool(added.tally().tested)
    return {"new": _signature_listing(added, ~was_seen), "gone": _signature_listing(before, is_gone)}


def _findings_only_in(
    these: Mapping[str, Collection[str]], those: Mapping[str, Collection[str]]
) -> ChangedFindings:
    only: Iterator[ChangedFinding] = (
        {"code": code, "subject": subject}
        for code, subjects in these.items()
        for subject in subjects
        if subject not in those.get(code, ())
    )
    listed = list(islice(only, _LISTED))
    return {"count": len(listed) + sum(1 for _ in only), "listed": listed}


def diff_figures(earlier: Scan, later: Scan, *, from_id: str, to_id: str) -> Diff:
    """Compares two snapshots. The suspects that are left out on both sides are those of the later one."""
    before, after = earlier.rows, later.rows
    added = after.where(slice(len(before), None))
    old_findings, new_findings = findings_of(earlier).subjects(), findings_of(later).subjects()
    suspects = [after.names.goal[name] for name in new_findings.get("never-fails", ())]
    then, now = _standing(before), _standing(after)
    return {
        "format": FORMAT,
        "from": {"id": from_id, "lines": earlier.checkpoint.lines, **_rates(before, suspects)},
        "to": {"id": to_id, "lines": later.checkpoint.lines, **_rates(after, suspects)},
        "suspects": len(suspects),
        "added": {"lines": later.checkpoint.lines - earlier.checkpoint.lines, **_rates(added, suspects)},
        "move": _move(before, after),
        "goals": _changes("goal", before, added, then["goal"], now["goal"]),
        "tasks": _changes("task", before, added, then["task"], now["task"]),
        "signatures": _signatures(before, added),
        "findings": {
            "opened": _findings_only_in(new_findings, old_findings),
            "closed": _findings_only_in(old_findings, new_findings),
        },
        "progress": progress_figures(after, after.where(~after.among("goal", suspects))),
    }
