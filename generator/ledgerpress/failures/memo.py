"""Diagnose each shape of text once. A shape is the text with every digit made 0.

Until the causes are matched, no pattern tells one digit from another, but for the one that `counts_errors`
stands for. Causes are matched on masked text. So texts of one shape have one diagnosis, provided that
they agree in the digits that masking keeps.
"""

import re
from collections.abc import Callable, Hashable
from operator import itemgetter

from ledgerpress.failures.diagnosis import Diagnosis, diagnose_excerpt
from ledgerpress.failures.masking import DIGITS_TO_ZERO
from ledgerpress.failures.signatures import counts_errors
from ledgerpress.failures.traces import Origin

# An entry is charged its text's length, plus a sum for its diagnosis that also caps the number of entries.
_BUDGET = 4 << 20
_ENTRY_COST = 400

_NUMBER = re.compile(rb"[0-9]+")
_DIGIT = re.compile(r"[0-9]")

_Picker = Callable[[bytes], Hashable]
_Shape = tuple[bytes, str, Origin | None]


class ShapeMemo:
    """`diagnose_excerpt`, remembered in bounded memory."""

    def __init__(self) -> None:
        self._by_shape: dict[_Shape, Diagnosis] = {}
        # For the shapes in which some digits matter. Finding which ones waits until the shape recurs.
        self._pickers: dict[_Shape, _Picker | None] = {}
        self._by_digits: dict[tuple[_Shape, Hashable], Diagnosis] = {}
        self._spent = 0

    def diagnose(self, excerpt: str, code: str, origin: Origin | None) -> Diagnosis:
        raw = excerpt.encode("utf-8", "surrogatepass")
        shape = raw.translate(DIGITS_TO_ZERO), code, origin
        if found := self._by_shape.get(shape):
            return found
        pick = self._pickers.get(shape)
        if pick and (found := self._by_digits.get((shape, pick(raw)))):
            return found

        found = diagnose_excerpt(excerpt, code, origin)
        self._make_room(2 * len(raw) if pick else len(raw))
        every_digit_matters = origin is None and counts_errors(excerpt)
        if not every_digit_matters and not _digits_shown(found, code):
            self._by_shape[shape] = found
        elif shape not in self._pickers:
            self._pickers[shape] = None
        else:
            pick = pick or (bytes if every_digit_matters else _picker_of_kept_digits(raw, code, origin))
            self._pickers[shape] = pick
            self._by_digits[shape, pick(raw)] = found
        return found

    def _make_room(self, size: int) -> None:
        self._spent += size + _ENTRY_COST
        if self._spent > _BUDGET:
            self._spent = size + _ENTRY_COST
            self._by_shape.clear()
            self._pickers.clear()
            self._by_digits.clear()


def _digits_shown(found: Diagnosis, code: str) -> list[str]:
    return _DIGIT.findall(found.first_line.removeprefix(f"exit={code} ") + found.signature)


def _picker_of_kept_digits(raw: bytes, code: str, origin: Origin | None) -> _Picker:
    """Write each number in a digit of its own, and see which come through. Past ten, numbers share digits."""
    spans = [slice(*number.span()) for number in _NUMBER.finditer(raw)]
    labels = [str(index % 10) for index in range(len(spans))]
    labelled = bytearray(raw)
    for span, label in zip(spans, labels, strict=True):
        labelled[span] = label.encode() * (span.stop - span.start)
    shown = _digits_shown(diagnose_excerpt(labelled.decode("utf-8", "surrogatepass"), code, origin), code)
    kept = [span for span, label in zip(spans, labels, strict=True) if label in shown]
    # A picker is stored too, so it must be small.
    return itemgetter(*kept) if 0 < len(kept) <= 4 else bytes
