"""Whether the text of a claim states a figure, to the precision at which it is written."""

import re
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from ledgerpress.model.display import count, day, is_rate, points, shown

_NUMBER = r"(?:[0-9]{1,3}(?:,[0-9]{3}){1,5}|[0-9]{1,18})"
# Words may follow the number, and none may lead it: "under 31%" says something else than "31%".
_WORDS = r"(?P<words>(?:\s+[^\W\d_][^\W\d]*(?:['-][^\W\d]+)*)*)"
_SINGLE = re.compile(
    rf"(?P<lead>p\s*=\s*)?(?P<sign>[-+\N{{MINUS SIGN}}]?)(?P<number>{_NUMBER}(?:\.[0-9]{{1,18}})?)"
    rf"(?P<unit>\s*%|\s+per\s?cent\b|\s*(?:percentage\s+)?(?:points?|pts?|pp)\b)?{_WORDS}"
)
_RATIO = re.compile(rf"(?P<part>{_NUMBER})(?P<of>\s+(?:out\s+)?of\s+|\s*/\s*)(?P<whole>{_NUMBER}){_WORDS}")
_CHANGES_THE_NUMBER = re.compile(
    r"\b(hundred|thousand|[mb]illion|dozen|half|quarter|pct|pc|[kmb]n?)s?\b", re.IGNORECASE
)


def plain_text(text: str) -> str:
    """A link's text without emphasis around it."""
    return " ".join(text.split()).strip("*_` ")


def _decimal(number: str) -> Decimal:
    return Decimal(number.replace(",", ""))


def _is_tally(value: Any) -> bool:
    return isinstance(value, dict) and all(
        type(value.get(key)) is int for key in ("passed", "failed", "rows")
    )


def _is_share(value: Any) -> bool:
    return (
        isinstance(value, dict) and type(value.get("rows")) is int and isinstance(value.get("share"), float)
    )


def _as_one_number(key: str, value: Any) -> tuple[str, Any]:
    """A percentage said of a group of figures is said of its rate."""
    if _is_tally(value):
        return "pass_rate", value.get("pass_rate")
    return ("share", value["share"]) if _is_share(value) else (key, value)


def _ratios(value: Any, words: str = "") -> list[tuple[int, int]]:
    """A tally has two, unless the claim's words say that it is of the tested rows."""
    if _is_tally(value):
        tested = value["passed"] + value["failed"]
        wholes = [tested] if "tested" in words.lower().split() else dict.fromkeys([tested, value["rows"]])
        return [(value["passed"], whole) for whole in wholes]
    if _is_share(value) and value["share"]:
        return [(value["rows"], round(value["rows"] / value["share"]))]
    return []


def _in_written_unit(written: re.Match[str], key: str, value: Any) -> tuple[Decimal, tuple[int, ...]] | None:
    """The figure in the claim's unit, with the bounds that it may not round to; None if the unit is wrong."""
    unit = (written["unit"] or "").strip()
    is_percent = unit == "%" or unit.endswith("cent")
    if is_percent:
        key, value = _as_one_number(key, value)
    if type(value) not in (int, float) or _CHANGES_THE_NUMBER.search(written["words"]):
        return None
    exact = Decimal(repr(value))
    if is_percent:
        return (exact * 100, (0, 100)) if is_rate(key) else None
    if key.endswith("points"):
        return exact, (0,)
    return None if unit else (exact, (0, 1))


def claim_holds(text: str, key: str, value: Any) -> bool:
    """`key` is the last token of the figure's address, which says what kind of figure it is."""
    text = plain_text(text)
    if text == stated(key, value):
        return True
    if isinstance(value, str):
        return text == value or (key in ("first", "last") and text == day(value))
    if ratio := _RATIO.fullmatch(text):
        pair = (int(_decimal(ratio["part"])), int(_decimal(ratio["whole"])))
        return pair in _ratios(value, ratio["words"]) and not _CHANGES_THE_NUMBER.search(ratio["words"])
    written = _SINGLE.fullmatch(text)
    found = written and _in_written_unit(written, key, value)
    if not (written and found):
        return False
    exact, bounds = found
    number = _decimal(written["number"])
    if written["sign"] and number and (written["sign"] == "+") != (exact > 0):
        return False
    if number in bounds and number != abs(exact):
        return False
    return abs(number - abs(exact)) * 2 <= Decimal(1).scaleb(-len(written["number"].partition(".")[2]))


def stated(key: str, value: Any) -> str | None:
    """The figure as a claim would state it, or None for a group that is not one figure."""
    if ratios := _ratios(value):
        return f"{count(ratios[0][0])} of {count(ratios[0][1])}"
    if isinstance(value, dict | list):
        return None
    if isinstance(value, bool):
        return str(value).lower()
    return f"{points(value)} points" if key.endswith("points") and value is not None else shown(key, value)


def restated(text: str, key: str, value: Any) -> str | None:
    """The claim with today's figure, in the form that it was written in; None if that form cannot fit."""
    plain = plain_text(text)
    new = stated(key, value) if not plain or isinstance(value, str) or value is None else None
    if (ratio := _RATIO.fullmatch(plain)) and len(ratios := _ratios(value, ratio["words"])) == 1:
        # With two denominators to choose from, only the author knows which the sentence is about.
        [(part, whole)] = ratios
        new = f"{count(part)}{ratio['of']}{count(whole)}{ratio['words']}"
    elif (written := _SINGLE.fullmatch(plain)) and (found := _in_written_unit(written, key, value)):
        exact, bounds = found
        step = Decimal(1).scaleb(-len(written["number"].partition(".")[2]))
        while (number := abs(exact).quantize(step, ROUND_HALF_UP)) in bounds and number != abs(exact):
            step /= 10
        sign = written["sign"] and ("\N{MINUS SIGN}" if exact < 0 else "+")
        new = f"{written['lead'] or ''}{sign}{number:,f}{written['unit'] or ''}{written['words']}"
    if new is None or not claim_holds(new, key, value):
        return None
    return text.replace(plain, new) if plain and plain in text else new
