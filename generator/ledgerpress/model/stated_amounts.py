"""Reading the amount of a measure that a claim states, and correcting it."""

import re
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

from ledgerpress.model.quantities import CURRENCY_CODE, CURRENCY_SIGNS, EXACT, SECONDS_IN
from ledgerpress.model.units import Quantity

_MULTIPLES = {"k": 3, "K": 3, "thousand": 3, "M": 6, "million": 6, "B": 9, "bn": 9, "billion": 9}
_MONEY_WORDS = {"USD": "dollars?", "EUR": "euros?", "GBP": "pounds?", "JPY": "yen", "INR": "rupees?"}
_AMOUNT = re.compile(
    r"(?P<minus>[-\N{MINUS SIGN}]?)(?P<before>[$€£¥₹]|US\$|[A-Z]{3} ?)?"
    r"(?P<number>(?:[0-9]{1,3}(?:,[0-9]{3}){1,6}|[0-9]{1,24})(?:\.[0-9]{1,24})?)"
    rf"(?P<after>(?: ?(?P<multiple>{'|'.join(_MULTIPLES)})\b)?(?P<words>(?: ?[^\W\d_][^\d%]*| ?[$€£¥₹])?))"
)
# Among the words that follow a unit, these would make the text state another amount.
_ANOTHER_AMOUNT = re.compile(
    r"\b(hundred|thousand|[mb]illion|[kmb]n?|dozen|half|quarter|percent|cent)s?\b", re.I
)


class _Stated(NamedTuple):
    match: re.Match[str]
    scale: Decimal
    """What 1, as the text writes it, comes to in the measure's own unit."""

    @property
    def step(self) -> Decimal:
        return Decimal(1).scaleb(-len(self.match["number"].partition(".")[2]))


def _stated(text: str, unit: Quantity) -> _Stated | None:
    """Reads a claim's text, or returns None if it is no amount in a unit that fits."""
    if not (match := _AMOUNT.fullmatch(text)):
        return None
    before, scale = (match["before"] or "").strip(), Decimal(10) ** _MULTIPLES.get(match["multiple"], 0)
    word, _, rest = match["words"].strip().partition(" ")
    if unit.name == "seconds":
        fits, scale = not before and word in SECONDS_IN, scale * SECONDS_IN.get(word, 1)
    elif CURRENCY_CODE.fullmatch(unit.name):
        own = (unit.name, CURRENCY_SIGNS.get(unit.name), "US$" if unit.name == "USD" else None)
        is_cents = not before and word in ("cent", "cents") and unit.name in ("USD", "EUR")
        in_words = word in own or re.fullmatch(_MONEY_WORDS.get(unit.name, unit.name), word)
        fits = before in own if before else bool(is_cents or in_words)
        scale /= 100 if is_cents else 1
        rest = match["words"] if before else rest
    else:
        rest = match["words"]
        fits = not before and word not in (*SECONDS_IN, *CURRENCY_SIGNS, *CURRENCY_SIGNS.values())
    # A letter against the number, as in "$5m", may be a multiple that is not known here.
    is_glued = rest[:1].isalpha() and rest == match["words"]
    return _Stated(match, scale) if fits and not is_glued and not _ANOTHER_AMOUNT.search(rest) else None


def amount_holds(text: str, unit: Quantity, value: float) -> bool:
    """Whether the text states the amount, to the precision at which it is written."""
    if not (stated := _stated(text, unit)):
        return False
    number = Decimal(stated.match["number"].replace(",", "")) * (-1 if stated.match["minus"] else 1)
    exact = Decimal(repr(value)) / stated.scale
    return abs(number - exact) * 2 <= stated.step and bool(number) == bool(exact)


def restated_amount(text: str, unit: Quantity, value: float) -> str | None:
    """The text with this amount in place of its own, in the same unit, or None if its unit does not fit."""
    if not (stated := _stated(text, unit)):
        return None
    exact, step = abs(Decimal(repr(value))) / stated.scale, stated.step
    while not (number := exact.quantize(step, ROUND_HALF_UP, EXACT)) and exact:
        step /= 10
    minus = "\N{MINUS SIGN}" if value < 0 else ""
    return f"{minus}{stated.match['before'] or ''}{number:,f}{stated.match['after']}"
