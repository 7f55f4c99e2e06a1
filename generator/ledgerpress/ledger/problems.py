"""What went wrong in a pass over a ledger, in words that name the place and the remedy."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from ledgerpress.errors import EvidenceError, InputError
from ledgerpress.ledger.observations import Observations, opening_of
from ledgerpress.ledger.usual_names import may_name_verdict
from ledgerpress.model.display import one_line
from ledgerpress.model.rules import FieldMapping


class Problems:
    def __init__(self, segments: Sequence[Path], mapping: FieldMapping) -> None:
        self._ledger = str(segments[0]) + (" and the segments after it" if len(segments) > 1 else "")
        self._mapping = mapping
        self.seen = Observations(mapping)
        self._unfinished: str | None = None
        self._unfinished_opening = b""

    @property
    def has_unfinished_line(self) -> bool:
        return self._unfinished is not None

    def see_unfinished(self, place: str, raw: bytes) -> None:
        self._unfinished, self._unfinished_opening = place, opening_of(raw)

    def warnings(self) -> list[str]:
        found = []
        if self.seen.unreadable:
            found.append("\n".join([f"{self._unreadable_count()}, and in no rate:", *self._details()]))
        if self._unfinished:
            found.append(
                f"{self._unfinished}: the last line is unfinished, so it is left out as a write in progress."
            )
        if self.seen.unusable_times:
            found.append(
                f"{self.seen.first_unusable_time}: 'ts' is not an ISO 8601 or epoch time from 1990 "
                "through 2099 "
                f"(rows like this: {self.seen.unusable_times:,}). Such rows count, but are in no trend. "
                "For dates such as 01/02/2026, 'ledgerpress import' can settle the order of day and month."
            )
        if self.seen.unread_output and "why" not in self._mapping.fields:
            found.append(
                f"A failure has no 'why' but has '{self.seen.unread_output}'. To read its output from there, "
                f"give --field 'why=why|{self.seen.unread_output}'."
            )
        if self.seen.readable:
            found += [
                f"No row has '{one_line(self._mapping.fields[name])}', so '{name}' is empty throughout. "
                f"Check the path in --field {name}=..."
                for name in sorted(self.seen.unmatched_fields)
            ]
        return found

    def refuse_if_any_unreadable(self) -> None:
        if self.seen.unreadable:
            heading = f"{self._unreadable_count()}, and strict reading allows none:"
            remedy = "Without it, such lines are counted and listed, and left out of the rates."
            raise EvidenceError("\n".join([heading, *self._details(), remedy]))

    def refuse_if_mostly_unreadable(self) -> None:
        opening = self.seen.opening or self._unfinished_opening or b"{"
        if not self.seen.readable and not self.seen.unreadable and not opening.startswith(b"{"):
            # Not even the start of an object, so no write in progress.
            self.seen.see_unreadable("not a JSON object", None, self._unfinished or self._ledger)
        if self.seen.unreadable <= self.seen.readable:
            return
        lines = [
            f"{self._ledger} cannot be read as a ledger "
            f"(unreadable lines: {self.seen.unreadable:,}; readable: {self.seen.readable:,}).",
            *self._details(),
        ]
        if self.seen.keys:
            lines.append(f"Keys seen: {', '.join(self.seen.keys)}.")
            lines.append("Each row needs a verdict. Name the key that holds it with --field passed=KEY.")
        elif not self.seen.unknown_words:
            lines.append('A ledger has one JSON object a line, such as {"goal": "login", "passed": true}.')
        raise InputError("\n".join(lines))

    def _unreadable_count(self) -> str:
        return (
            "1 line is unreadable"
            if self.seen.unreadable == 1
            else f"{self.seen.unreadable:,} lines are unreadable"
        )

    def _details(self) -> list[str]:
        details = [f"  {place}" for place in self.seen.places]
        if self.seen.unreadable > len(self.seen.places):
            details.append(f"  and {self.seen.unreadable - len(self.seen.places):,} more")
        if self.seen.unknown_words:
            words = ", ".join(f"{word} ({rows:,})" for word, rows in self.seen.unknown_words.most_common())
            details.append(f"Unknown verdicts: {words}. Map each with --verdict WORD=pass|fail|untested.")
        if renamed := next(filter(may_name_verdict, self.seen.keys), None) if self.seen.readable else None:
            both = shlex.quote(f"passed={self._mapping.fields.get('passed', 'passed')}|{renamed}")
            details.append(f"Some have '{renamed}'. If that is their verdict, give --field {both}.")
        return details
