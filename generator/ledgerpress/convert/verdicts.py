"""Reads verdicts in more spellings than a ledger allows, and refuses words of unknown meaning."""

from collections import Counter
from contextlib import suppress
from typing import Any

from ledgerpress.convert.reading import Reading
from ledgerpress.errors import InputError
from ledgerpress.model.display import one_line, shortened
from ledgerpress.model.field_paths import as_name
from ledgerpress.model.rules import VerdictWord
from ledgerpress.model.verdicts import verdict_table, verdict_word

_WORDS_NAMED = 20

# What spreadsheets turn true, false, 1 and 0 into, and how tables spell an empty cell.
_SPELLINGS: dict[VerdictWord, list[str]] = {
    "pass": ["wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "100%", "✓", "✔", "✅"],
    "fail": ["falsch", "faux", "falso", "onwaar", "0%", "✗", "✘", "❌"],
    "untested": ["na", "#n/a", "nan", "none", "-", "\\n"],
}
CELL_WORDS: dict[str, VerdictWord] = {
    word: meaning for meaning, words in _SPELLINGS.items() for word in words
}
for _fraction in (mark + "0" * zeros for mark in ".," for zeros in range(1, 7)):
    CELL_WORDS |= {f"1{_fraction}": "pass", f"0{_fraction}": "fail"}


class Verdicts:
    """Reads one file's verdicts, and collects the unknown words so that one error can name them all."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._table = verdict_table({**CELL_WORDS, **reading.mapping.verdicts})
        self._unknown: Counter[str] = Counter()
        self._first_unknown = ""
        self.seen: dict[str, bool | None] = {}

    def of(self, place: str, value: Any) -> bool | None:
        if value is None:
            return None
        word = verdict_word(value if isinstance(value, str | int | float) else as_name(value) or "")
        if word not in self._table:
            word = _as_number(word)
        if word in self._table:
            return self.seen.setdefault(word, self._table[word])
        shown = one_line(shortened(word, 40))
        if shown in self._unknown or len(self._unknown) < _WORDS_NAMED:
            self._unknown[shown] += 1
        self._first_unknown = self._first_unknown or place
        return None

    def refuse_unknown(self, path: str) -> None:
        if self._unknown:
            words = ", ".join(f"'{word}' ({rows:,})" for word, rows in self._unknown.most_common())
            raise InputError(
                f"{self._reading.path}{self._first_unknown}: unknown verdicts in '{one_line(path)}': "
                f"{words}. Map each with --verdict WORD=pass|fail|untested, or name another field with "
                "--field passed=KEY."
            )


def _as_number(word: str) -> str:
    """Turns `1,00` and `1.0e+00` into `1`, and likewise for zero."""
    with suppress(ValueError):
        if (number := float(word.replace(",", "."))) in (0, 1):
            return str(int(number))
    return word
