"""One streaming pass over a ledger's segments."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ledgerpress.errors import InputError
from ledgerpress.ledger.decode import Blank, NotJson, decode_block, decode_line
from ledgerpress.ledger.fields import RowMapper
from ledgerpress.ledger.problems import Problems
from ledgerpress.ledger.segments import read_chunks
from ledgerpress.model.entries import Line, Unreadable
from ledgerpress.model.rules import FieldMapping


class LedgerReader:
    """Iterate once for every line; `problems` is complete when that ends.

    Raises InputError at the end if the ledger was mostly unreadable.
    """

    def __init__(
        self,
        segments: Sequence[Path],
        mapping: FieldMapping,
        on_read: Callable[[int], None] = lambda size: None,
    ) -> None:
        self._segments = segments
        self._mapper = RowMapper(mapping)
        self._on_read = on_read
        self.problems = Problems(segments, mapping, self._mapper)

    def __iter__(self) -> Iterator[Line]:
        number = 0
        for index, segment in enumerate(self._segments, 1):
            before = number
            for block in self._blocks(segment, is_last=index == len(self._segments)):
                for raw, value in zip(block, decode_block(block), strict=True):
                    number += 1
                    line = self._line(number, raw, value)
                    self.problems.see(line, value, segment, number - before)
                    yield line
        self.problems.refuse_if_mostly_unreadable()

    def _line(self, number: int, raw: bytes, value: Any) -> Line:
        if isinstance(value, dict):
            return Line(raw, self._mapper.entry(number, value))
        if value is Blank:
            return Line(raw, None)
        return Line(
            raw, Unreadable(number, value.reason if isinstance(value, NotJson) else "not a JSON object")
        )

    def _blocks(self, segment: Path, *, is_last: bool) -> Iterator[list[bytes]]:
        pieces: list[bytes] = []
        lines = 0
        for chunk in read_chunks(segment, self._on_read):
            pieces.append(chunk)
            if b"\n" in chunk:
                *block, rest = b"".join(pieces).split(b"\n")
                pieces = [rest]
                lines += len(block)
                yield [line.rstrip(b"\r") for line in block]
        tail = b"".join(pieces).rstrip(b"\r")
        value = decode_line(tail)
        if value is Blank:
            return
        if isinstance(value, NotJson) and b"}\r{" in tail:
            raise InputError(f"{segment} ends its lines with CR alone. Save it with LF or CRLF line endings.")
        # Nobody is still writing to a segment that has a successor, so its torn end is a line.
        if isinstance(value, NotJson) and is_last:
            self.problems.see_unfinished(segment, lines + 1, tail)
        else:
            yield [tail]
