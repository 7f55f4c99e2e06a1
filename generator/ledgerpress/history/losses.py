"""Which rows a rewrite of history removed, and which took their place."""

from collections import Counter
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from ledgerpress.history.raw_ledger import RawLedger
from ledgerpress.history.timeline import Timeline
from ledgerpress.model.snapshot import Counts, Record
from ledgerpress.scan.scanning import Scan

# In the order of the fields of Counts, which starts with the verdict codes.
_BLANK, _UNREADABLE, _OTHER = 3, 4, 5


class Losses(NamedTuple):
    removed: Counts
    replaced_by: Counts

    def sentence(self) -> str:
        removed, replaced_by = described(self.removed), described(self.replaced_by)
        return f"Lines gone or changed: {removed}. In their place: {replaced_by}."


def described(counts: Counts) -> str:
    parts = [f"{number:,} {kind}" for kind, number in counts.to_json().items() if number and kind != "rows"]
    return ", ".join(parts) or "none"


def _digest(line: bytes) -> bytes:
    return blake2b(line, digest_size=16).digest()


def _counted_lines(ledger: RawLedger, scan: Scan) -> list[tuple[bytes, int]]:
    """Each line's digest with what it counts as, so that a line counted anew is a changed line."""
    kinds = np.full(scan.checkpoint.lines + 1, _BLANK)
    kinds[scan.rows["line"]] = scan.rows["verdict"]
    kinds[[entry.line for entry in scan.others.unreadable]] = _UNREADABLE
    kinds[[control.line for control in scan.others.controls]] = _OTHER
    kinds[[intent.line for intent in scan.others.intents]] = _OTHER
    return list(zip(map(_digest, ledger.lines()), kinds[1:].tolist(), strict=False))


def _unmatched(these: list[tuple[bytes, int]], those: list[tuple[bytes, int]]) -> list[int]:
    """The indexes in `these` of lines that `those` lack. Identical lines are matched one for one."""
    available, unmatched = Counter(those), []
    for index, line in enumerate(these):
        if available[line]:
            available[line] -= 1
        else:
            unmatched.append(index)
    return unmatched


def _matched_length(length: int, unmatched: list[int]) -> int:
    """The length without the unmatched lines at the end."""
    for index in reversed(unmatched):
        if index != length - 1:
            break
        length -= 1
    return length


def _counts(kinds: list[int]) -> Counts:
    return Counts(*(kinds.count(kind) for kind in range(_OTHER + 1)))


def losses(timeline: Timeline) -> Losses | None:
    """Over every version that is broken, since one rewrite can hide behind a later one.

    None when the lines as they were can no longer be had.
    """
    longest: dict[tuple[RawLedger, str], Record] = {}
    for fault in timeline.broken:
        if (holder := timeline.ledger_holding(fault.record)) is None:
            return None
        longest[holder, repr(fault.record.mapping)] = fault.record
    new = _counted_lines(timeline.today, timeline.today.scan)
    ever, reach = Counter[tuple[bytes, int]](), 0
    for (holder, _), record in longest.items():
        old = _counted_lines(holder, holder.prefix(record.lines, record.mapping))
        ever |= Counter(old)
        # Past the last surviving line, as many new lines as went are replacements; the rest were appended.
        went_last = len(old) - _matched_length(len(old), _unmatched(old, new))
        reach = max(reach, _matched_length(len(new), _unmatched(new, old)) + went_last)
    gone, come = ever - Counter(new), _unmatched(new, list(ever.elements()))
    return Losses(
        _counts([kind for _, kind in gone.elements()]), _counts([new[i][1] for i in come if i < reach])
    )
