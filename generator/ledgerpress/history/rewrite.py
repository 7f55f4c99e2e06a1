"""Refusing a rewrite of history, and saying where it starts."""

from itertools import islice, zip_longest

from ledgerpress.errors import EvidenceError
from ledgerpress.history.losses import described, losses
from ledgerpress.history.raw_ledger import RawLedger
from ledgerpress.history.timeline import Broken, Timeline
from ledgerpress.model.snapshot import Counts, Record


def _first_change(old: RawLedger, lines: int, today: RawLedger) -> str:
    pairs = enumerate(zip_longest(islice(old.lines(), lines), today.lines()), 1)
    number, (was, now) = next((n, pair) for n, pair in pairs if pair[0] != pair[1])
    if now is None:
        return f"The lines from line {number} on were removed."
    if was in islice(today.lines(), number, None):
        return (
            f"The first change is at line {number}: that line has moved down, or another was put before it."
        )
    if now in islice(old.lines(), number, lines):
        return f"The first change is at line {number}: that line was removed."
    return f"The first change is at line {number}: that line was edited or replaced."


def _where(timeline: Timeline, record: Record) -> str:
    if old := timeline.ledger_holding(record):
        return _first_change(old, record.lines, timeline.today)
    lines = timeline.today.scan.checkpoint.lines
    start = max(
        (n for (n, _), s in timeline.live.items() if n < record.lines and s.origin != "current"), default=0
    )
    shorter = f" The ledger now has only {lines:,} lines." if lines < record.lines else ""
    return f"The first change is between line {start + 1} and line {record.lines}.{shorter}"


def _named(record: Record) -> str:
    return f"snapshot {record.id}" + (f" (commit {record.commit[:12]})" if record.commit else "")


def _explanation(timeline: Timeline, fault: Broken) -> list[str]:
    record = fault.record
    if fault.recounted is None:
        return [
            f"History was rewritten: {_named(record)} is no longer the start of the ledger.",
            _where(timeline, record),
        ]
    return [
        f"The field or verdict mapping changes the counts of {_named(record)}.",
        f"It recorded {described(record.counts)}. The same lines now count as {described(fault.recounted)}.",
        "The mapping is [fields] and [verdicts] in the settings, with any --field or --verdict on top.",
    ]


def refuse_if_rewritten(timeline: Timeline) -> None:
    if not timeline.broken:
        return
    lines = _explanation(timeline, timeline.broken[0])
    if others := timeline.broken[1:]:
        lines.append(f"Later snapshots that disagree too: {len(others):,}, up to {others[-1].record.id}.")
    if (lost := losses(timeline)) and lost.removed != Counts():
        lines.append(lost.sentence())
    lines += [
        "If that was a mistake and is not committed, undo it. Otherwise declare it, which the site shows "
        "for good:",
        '  ledgerpress snapshot --amend "what changed, and why"',
    ]
    raise EvidenceError("\n".join(lines))
