"""Times that a ledger's own grammar leaves unusable, and that a whole file can settle."""

import re
from collections.abc import Iterable
from time import gmtime, strftime
from typing import Any, Literal

from ledgerpress.ledger.times import epoch_seconds, epoch_seconds_on

DateOrder = Literal["dmy", "mdy"]

_NUMERIC = re.compile(r"([0-9]{1,2})([/.-])([0-9]{1,2})\2([0-9]{4}|[0-9]{2})(?![0-9])(.*)")
_SHORT_YEAR = re.compile(r"([0-9]{1,2}[ -][A-Za-z]{3,9}[ -])([0-9]{2})(?![0-9:])(.*)")
_NUMBER = re.compile(r"[0-9]{1,19}([.,][0-9]+)?")
_SPREADSHEET_DAY_OF_1970 = 25_569


def needs_order(value: Any) -> bool:
    """Whether this is a date such as 01/02/2026, which names two different days."""
    match = _numeric(value)
    return bool(match and int(match[1]) != int(match[3]) and len(_orders(match)) == 2)


def order_of(values: Iterable[Any]) -> DateOrder | None:
    """The one order in which every such date exists, if there is just one."""
    possible: set[DateOrder] = {"dmy", "mdy"}
    for match in filter(None, map(_numeric, values)):
        possible &= _orders(match) or possible
    return possible.pop() if len(possible) == 1 else None


def _numeric(value: Any) -> re.Match[str] | None:
    return _NUMERIC.fullmatch(value.strip()) if isinstance(value, str) else None


def _orders(match: re.Match[str]) -> set[DateOrder]:
    first, second = int(match[1]), int(match[3])
    orders: set[DateOrder] = {"dmy"} if second <= 12 else set()
    # Nobody who writes the month first writes dots.
    return orders | {"mdy"} if first <= 12 and match[2] != "." else orders


def _year(digits: str) -> int:
    return int(digits) + (0 if len(digits) == 4 else 1900 if digits >= "90" else 2000)


def usable_time(value: Any, order: DateOrder | None) -> str | None:
    """The time in ISO 8601 and UTC, or None."""
    seconds = epoch_seconds(value)
    if seconds is None and isinstance(value, str | int | float):
        seconds = _respelled(" ".join(str(value).split()), order)
    return None if seconds is None else strftime("%Y-%m-%dT%H:%M:%SZ", gmtime(seconds))


def _respelled(text: str, order: DateOrder | None) -> int | None:
    if match := _numeric(text):
        orders = _orders(match)
        if needs_order(text) and not order:
            return None
        is_day_first = order == "dmy" if len(orders) == 2 else "dmy" in orders
        day, month = (match[1], match[3]) if is_day_first else (match[3], match[1])
        return epoch_seconds_on(_year(match[4]), int(month), int(day), match[5])
    if match := _SHORT_YEAR.fullmatch(text):
        return epoch_seconds(f"{match[1]}{_year(match[2])}{match[3]}")
    if _NUMBER.fullmatch(text):
        number = float(text.replace(",", "."))
        if number < 1e5:
            return epoch_seconds(round((number - _SPREADSHEET_DAY_OF_1970) * 86_400))
        # Microseconds and nanoseconds, as databases and Go write them.
        return epoch_seconds(number / (1e9 if number >= 1e17 else 1e6 if number >= 1e14 else 1))
    return None
