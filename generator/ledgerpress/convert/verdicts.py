"""Reads verdicts in more spellings than a ledger allows, and refuses words of unknown meaning."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ledgerpress.convert.reading import Reading
from ledgerpress.errors import InputError
from ledgerpress.ledger.exit_codes import exit_code_doubt, is_read_as_exit_codes
from ledgerpress.model.display import one_line, shortened
from ledgerpress.model.field_paths import as_name, is_empty
from ledgerpress.model.rules import VerdictWord
from ledgerpress.model.verdicts import verdict_table, verdict_word

_WORDS_NAMED = 20
_NAMES_A_FAILURE = re.compile(r"(?=.*(?:fail|error|wrong|timeout|crash|incorrect))\w[\w-]*")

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
        self._highest = -math.inf
        self.seen: dict[str, bool | None] = {}

    def of(self, place: str, value: Any) -> bool | None:
        if value is None:
            return None
        word = verdict_word(value if isinstance(value, str | int | float) else as_name(value) or "")
        pass_at, own_words = self._reading.pass_at, self._reading.mapping.verdicts
        if pass_at is not None and word not in own_words and (score := score_in(word)) is not None:
            self.seen[f"{pass_at:g} or more" if score >= pass_at else f"below {pass_at:g}"] = score >= pass_at
            return score >= pass_at
        if word not in self._table:
            score = score_in(word)
            word = str(int(score)) if score is not None and score in (0, 1) else word
            self._highest = self._highest if score is None else max(self._highest, score)
        if word in self._table:
            return self.seen.setdefault(word, self._table[word])
        shown = one_line(shortened(word, 40))
        if shown in self._unknown or len(self._unknown) < _WORDS_NAMED:
            self._unknown[shown] += 1
        self._first_unknown = self._first_unknown or place
        return None

    def refuse_unknown(self, path: str) -> None:
        """Raises InputError if a verdict was unknown, or if a 1 was wrongly taken for a pass."""
        where = f"{self._reading.path}{self._first_unknown}"
        words = ", ".join(f"'{word}' ({rows:,})" for word, rows in self._unknown.most_common())
        own_words = self._reading.mapping.verdicts
        if self._reading.pass_at is None and (
            doubt := exit_code_doubt(path, [*self.seen, *self._unknown], own_words)
        ):
            raise InputError(f"{where}: {doubt}")
        if (
            self._unknown
            and not is_read_as_exit_codes(path, own_words)
            and all(score_in(word) is not None for word in (*self._unknown, *self.seen))
            and self._highest > 0
        ):
            raise InputError(
                f"{where}: unknown verdicts in '{one_line(path)}': {words}. They look like scores. Give the "
                f"least score that passes, as in --pass-at {max(self._highest, 1):g}, or name another field "
                "with --field passed=KEY."
            )
        if self._unknown:
            failures = [word for word in self._unknown if _NAMES_A_FAILURE.fullmatch(word)]
            options = " ".join(f"--verdict {word}=fail" for word in failures)
            offer = f" If all are failures, give {options}." if len(failures) == len(self._unknown) else ""
            raise InputError(
                f"{where}: unknown verdicts in '{one_line(path)}': {words}. Map each with "
                f"--verdict WORD=pass|fail|untested, or name another field with --field passed=KEY.{offer}"
            )
        if "1" in self.seen and misreads_scale(own_words, self.seen):
            highest = max(score_in(word) or 0 for word in self.seen)
            raise InputError(
                f"{where}: '{one_line(path)}' holds scores up to {highest:g}, so its 1 cannot be taken for a "
                "pass. Add --verdict 1=fail, or in place of these words give a pass mark with --pass-at."
            )


def score_in(word: str) -> float | None:
    """Returns the number that a verdict word spells, such as `7`, `1,00` or `1.0e+00`."""
    with suppress(ValueError):
        if math.isfinite(score := float(word.replace(",", "."))):
            return score
    return None


def misreads_scale(own_words: Mapping[str, VerdictWord], seen: Iterable[str]) -> bool:
    """Whether the user has mapped the higher scores of a scale, and left its 1 to mean a pass."""
    higher = [word for word in {*own_words, *seen} if (score_in(word) or 0) > 1]
    return "1" not in own_words and (len(higher) > 1 or any(own_words.get(word) == "pass" for word in higher))


def holds_scores(values: Sequence[Any], own_words: Mapping[str, VerdictWord]) -> bool:
    """Whether these verdicts are numbers, and some of them would be lost or misread in a ledger."""
    words = {verdict_word(value) for value in values if not is_empty(value)}
    if not all(score_in(word) is not None for word in words):
        return False
    return bool(words - {"0", "1", *own_words}) or ("1" in words and misreads_scale(own_words, words))
