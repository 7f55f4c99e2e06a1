"""Writing an amount of a measure, such as `$0.14`, `23 ms` or `1.2M tokens`."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal

from ledgerpress.model.units import Quantity

CURRENCY_SIGNS = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
CURRENCY_CODE = re.compile("[A-Z]{3}")

EXACT = Context(prec=400)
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


def _significant(value: Decimal, digits: int) -> Decimal:
    """Rounds to so many significant digits, but never past the units, and drops trailing zeros."""
    step = Decimal(1).scaleb(min(0, value.adjusted() - digits + 1))
    return value.quantize(step, ROUND_HALF_UP, EXACT).normalize(EXACT)


def _duration(seconds: Decimal) -> str:
    for name, below in (("ms", 1000), ("s", 600), ("min", 120)):
        if (number := _significant(seconds / SECONDS_IN[name], 3)) < below:
            return f"{number:f} {name if number else 's'}"
    return f"{_significant(seconds / 3600, 3):,f} h"


def _money(amount: Decimal, currency: str) -> str:
    """Gives two decimals, or two significant digits for a small amount."""
    step = Decimal(1).scaleb(min(-2, _significant(amount, 2).adjusted() - 1) if amount else -2)
    return f"{CURRENCY_SIGNS.get(currency, currency + ' ')}{amount.quantize(step, ROUND_HALF_UP, EXACT):,f}"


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
