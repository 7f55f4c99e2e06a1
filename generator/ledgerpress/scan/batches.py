"""A block of lines as a list for each field, so that the work on them runs in C."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ledgerpress.ledger.decode import MAX_DEPTH, MAX_LINE_BYTES, decode_line, exceeds_limits
from ledgerpress.ledger.times import EARLIEST, END, epoch_seconds
from ledgerpress.model.entries import Row
from ledgerpress.model.rules import FIELD_NAMES, FieldMapping
from ledgerpress.model.verdicts import verdict_table
from ledgerpress.scan.columns import Column

_RFC_3339 = r"[0-9]{4}-[0-9]{2}-[0-9]{2}T(?:[01][0-9]|2[0-3]):[0-9]{2}:[0-9]{2}(?:\.[0-9]{1,9})?"
_ZONED_TIMES = re.compile(rf"(?:{_RFC_3339}(?:Z|[+-][0-9]{{2}}:[0-5][0-9])\n)*+")
_UTC_TIME = re.compile(rf"{_RFC_3339}((?:Z|\+00:00)\n)".encode())
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")
# The grammar reads these as infinite, and msgspec exactly.
_LONG_INTEGER = re.compile(rb"(?<![0-9])[0-9]{601}")
_FAULTS = (msgspec.MsgspecError, ValueError, RecursionError)
_decode_object = msgspec.json.Decoder(dict[str, Any]).decode

# A line whose fields have just these types needs no interpreting. Any other is read in full.
_PLAIN_TYPES: dict[str, Any] = {
    "passed": bool | None,
    "ts": str | int | float | None,
    **dict.fromkeys(("goal", "task", "agent", "run", "stage"), str | None),
    "why": str,
    "claimed": bool | None,
    **dict.fromkeys(("control", "intent", "receipt"), None),
}


class Batch(NamedTuple):
    """Names may be None or blank, and `why` blank, as they were written."""

    line: Sequence[int]
    passed: Sequence[bool | None]
    time: Column
    goal: Sequence[str | None]
    task: Sequence[str | None]
    agent: Sequence[str | None]
    run: Sequence[str | None]
    stage: Sequence[str | None]
    why: Sequence[str]
    claimed: Sequence[bool | None]


def batch_of(rows: Sequence[Row]) -> Batch:
    columns: dict[str, Any] = {n: list(map(attrgetter(n), rows)) for n in Batch._fields if n != "time"}
    return Batch(time=np.array([row.epoch_seconds or 0 for row in rows]), **columns)


def decoded(line: bytes) -> Any:
    """As `decode_line`, which has the last word on whatever msgspec refuses."""
    try:
        is_unusual = len(line) > MAX_DEPTH and (exceeds_limits(line) or _LONG_INTEGER.search(line))
        return decode_line(line) if is_unusual else _decode_object(line)
    except _FAULTS:
        return decode_line(line)


def _utc_seconds(text: bytes, count: int) -> Column | None:
    """Of lines that are all times in UTC, written alike."""
    width = text.index(b"\n") + 1
    if not (first := _UTC_TIME.match(text)) or text.count(first[1]) != count:
        return None
    if text.translate(_DIGITS_TO_ZERO) != text[:width].translate(_DIGITS_TO_ZERO) * count:
        return None
    return np.ndarray(count, "S19", text, strides=width).astype("datetime64[s]").astype(np.int64)


def _times(values: Sequence[Any]) -> Column | None:
    """None if one is unusable, which calls for a warning."""
    try:
        text = "\n".join([*values, ""])
        if text.count("\n") == len(values):
            seconds = _utc_seconds(text.encode(), len(values))
            if seconds is None and _ZONED_TIMES.fullmatch(text):
                seconds = np.floor(list(map(datetime.timestamp, map(datetime.fromisoformat, values))))
            if seconds is not None:
                return seconds if seconds.min() >= EARLIEST and seconds.max() < END else None
    except (TypeError, ValueError):
        pass
    times = list(map(epoch_seconds, values))
    return np.array([time or 0 for time in times]) if times.count(None) == values.count(None) else None


class PlainDecoder:
    """For blocks in which every line is a row with plain fields under top-level keys."""

    def __init__(self, mapping: FieldMapping) -> None:
        keys = {name: mapping.fields.get(name, name) for name in FIELD_NAMES}
        verdicts = verdict_table(mapping.verdicts)
        self.applies = (
            all(re.fullmatch("[A-Za-z0-9_-]+", key) for key in keys.values())
            and len(set(keys.values())) == len(keys)
            and (verdicts["true"], verdicts["false"]) == (True, False)
        )
        fields: list[Any] = [("passed", _PLAIN_TYPES["passed"])]
        fields += [(n, kind, "" if n == "why" else None) for n, kind in _PLAIN_TYPES.items() if n != "passed"]
        rename = keys if self.applies else None
        self._decode_exact, self._decode_any = (
            msgspec.json.Decoder(
                msgspec.defstruct("PlainRow", fields, rename=rename, gc=False, forbid_unknown_fields=is_exact)
            ).decode
            for is_exact in (True, False)
        )

    def _rows(self, lines: list[bytes]) -> list[Any]:
        """Raises one of `_FAULTS` unless every line is plain."""
        # Plain fields do not nest, so without other fields there is no depth to measure.
        with suppress(msgspec.ValidationError):
            if max(map(len, lines)) <= MAX_LINE_BYTES:
                return list(map(self._decode_exact, lines))
        # Nesting past the limit takes at least this many bytes.
        if any(map(exceeds_limits, [line for line in lines if len(line) > 2 * MAX_DEPTH])):
            raise ValueError
        return list(map(self._decode_any, lines))

    def batch(self, lines: list[bytes], first_line: int) -> Batch | None:
        try:
            passed, ts, *others = zip(*map(msgspec.structs.astuple, self._rows(lines)), strict=True)
        except _FAULTS:
            return None
        goal, task, agent, run, stage, why, claimed, *_ = others
        if (times := _times(ts)) is None:
            return None
        numbers = range(first_line, first_line + len(lines))
        return Batch(numbers, passed, times, goal, task, agent, run, stage, why, claimed)
