"""Holds the amendments' counts of removed lines to the auditor's own copy of the earlier raw file."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ledgerpress.history.rewrites import counted_lines, counts_of_kinds, described
from ledgerpress.model.published.history import Amendment, Counts, Record
from ledgerpress.model.rules import Rules
from ledgerpress.model.snapshot import amendment_file
from ledgerpress.model.verdicts import BUILT_IN_WORDS
from ledgerpress.scan.scanning import Scan
from ledgerpress.verify.raw_file import RawFile
from ledgerpress.verify.report import Part
from ledgerpress.verify.snapshots import hashes_of

SAVED_LEDGER = "ledger.jsonl"


def check_removals(
    saved: Record, copy: Path | None, since: Sequence[Amendment], raw: RawFile, today: Scan, part: Part
) -> None:
    """`since` are the amendments made after the saved snapshot, and `copy` may hold its lines.

    They may have removed later lines too, so the copy shows only the least that they must declare.
    """
    if not since:
        return
    old = RawFile(copy, saved.lines) if copy and copy.is_file() else None
    scan = old and old.scan(Rules(saved.mapping), BUILT_IN_WORDS)
    if not old or not scan or scan.checkpoint != hashes_of(saved):
        part.notes.append(
            "The amendments' counts of removed lines are the publisher's own statement. To check them, keep "
            f"the raw file of that time beside your snapshot, as {SAVED_LEDGER}."
        )
        return
    lost = Counter(counted_lines(old.lines(), scan)) - Counter(counted_lines(raw.lines(), today))
    gone = counts_of_kinds([kind for _, kind in lost.elements()])
    part.notes.append(f"Lines of your copy that are gone or changed: {described(gone)}.")
    if all(amendment.removed for amendment in since):
        declared = sum((amendment.removed or Counts() for amendment in since), Counts())
        if min((declared - gone).to_json().values()) < 0:
            part.differs(
                amendment_file(since[-1].number),
                f"understates what was removed. Declared since your snapshot: {described(declared)}. "
                f"Gone from your copy: {described(gone)}",
            )
