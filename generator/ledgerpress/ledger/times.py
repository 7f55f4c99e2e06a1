"""A row's `ts` as whole seconds since 1970, in UTC."""

import math
import re
from datetime import UTC, datetime

_EARLIEST = int(datetime(1990, 1, 1, tzinfo=UTC).timestamp())
_END = int(datetime(2100, 1, 1, tzinfo=UTC).timestamp())
_MILLISECONDS_FROM = 1e11

_EPOCH_TEXT = re.compile(r"[0-9]{9,13}(\.[0-9]+)?")
# Narrower than fromisoformat, whose grammar grows with each Python version.
_ISO = re.compile(
    r"[0-9]{4}-?[0-9]{2}-?[0-9]{2}"
    r"([T ]([01][0-9]|2[0-3])(:?[0-9]{2}(:?[0-9]{2}([.,][0-9]+)?)?)?"
    r"(?P<gap> ?)(Z|(?P<utc>UTC|GMT)|[+-][0-9]{2}(:?[0-5][0-9])?)?)?"
)


def epoch_seconds(value: object) -> int | None:
    """None when the value is no usable time."""
    if isinstance(value, str):
        text = value.strip().upper()
        seconds = _from_number(float(text)) if _EPOCH_TEXT.fullmatch(text) else _from_iso(text)
    elif isinstance(value, int | float):
        seconds = _from_number(value)
    else:
        return None
    return math.floor(seconds) if seconds is not None and _EARLIEST <= seconds < _END else None


def _from_number(number: float) -> float:
    return number // 1000 if number >= _MILLISECONDS_FROM else number


def _from_iso(text: str) -> float | None:
    match = _ISO.fullmatch(text)
    if not match:
        return None
    if match["gap"] or match["utc"]:
        text = text[: match.start("gap")] + ("" if match["utc"] else text[match.end("gap") :])
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
