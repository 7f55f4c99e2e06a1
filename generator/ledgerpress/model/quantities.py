"""Writing and reading an amount of a measure, such as `$0.14`, `23 ms` or `1.2M tokens`."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import NamedTuple

from ledgerpress.model.units import Quantity

CURRENCY_SIGNS = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
CURRENCY_CODE = re.compile("[A-Z]{3}")

_EXACT = Context(prec=400)
SECONDS_IN = {
    spelling: Decimal(seconds)
    for seconds, spellings in (
        ("0.000001", "µs μs us microsecond microseconds"),
        ("0.001", "ms millisecond milliseconds"),
        ("1", "s sec secs second seconds"),
        ("60", "min mins minute minutes"),
        ("3600", "h hr hrs hour hours"),
        ("86400", "day days"),
    )
    for spelling in spellings.split()
}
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


def _significant(value: Decimal, digits: int) -> Decimal:
    """Rounds to so many significant digits, but never past the units, and drops trailing zeros."""
    step = Decimal(1).scaleb(min(0, value.adjusted() - digits + 1))
    return value.quantize(step, ROUND_HALF_UP, _EXACT).normalize(_EXACT)


def _duration(seconds: Decimal) -> str:
    for name, below in (("ms", 1000), ("s", 600), ("min", 120)):
        if (number := _significant(seconds / SECONDS_IN[name], 3)) < below:
            return f"{number:f} {name if number else 's'}"
    return f"{_significant(seconds / 3600, 3):,f} h"


def _money(amount: Decimal, currency: str) -> str:
    """Gives two decimals, or two significant digits for a small amount."""
    step = Decimal(1).scaleb(min(-2, _significant(amount, 2).adjusted() - 1) if amount else -2)
    return f"{CURRENCY_SIGNS.get(currency, currency + ' ')}{amount.quantize(step, ROUND_HALF_UP, _EXACT):,f}"


def _plain(number: Decimal) -> str:
    if number < 10**6:
        return f"{_significant(number, 3):,f}"
    is_billions = _significant(number / 10**6, 3) >= 1000
    return f"{_significant(number / (10**9 if is_billions else 10**6), 3):,f}{'B' if is_billions else 'M'}"


def written_amount(unit: Quantity, value: float) -> str:
    """An amount as pages show it. Only zero is shown as zero."""
    size, minus = abs(Decimal(repr(value))), "\N{MINUS SIGN}" if value < 0 else ""
    if unit.name == "seconds":
        return minus + _duration(size)
    return minus + (_money(size, unit.name) if CURRENCY_CODE.fullmatch(unit.name) else _plain(size))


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
    while not (number := exact.quantize(step, ROUND_HALF_UP, _EXACT)) and exact:
        step /= 10
    minus = "\N{MINUS SIGN}" if value < 0 else ""
    return f"{minus}{stated.match['before'] or ''}{number:,f}{stated.match['after']}"
