"""A check's output, in bounded memory."""

import locale
import sys
from collections.abc import Callable

from ledgerpress.leaks.views import Edit, edited
from ledgerpress.system.text import decoded

KEPT_BYTES = 1 << 16
_HALF = KEPT_BYTES // 2
_LONGEST_DROPPED_LINE = 1000

Removals = Callable[[str], list[Edit]]


def note(text: str) -> str:
    """Our own words in `why`, marked off from the check's."""
    return f"[ledgerpress: {text}]"


def on_new_line(text: str, addition: str) -> str:
    return text + ("\n" if text and addition and not text.endswith("\n") else "") + addition


def _decoded(data: bytes) -> str:
    if sys.platform == "win32":
        return decoded(data, locale.getencoding()).text
    return data.decode(errors="backslashreplace")


def _cut_near(data: bytes, limit: int, step: int) -> int:
    """A line's start, if one is near in that direction; else a character's."""
    nearby = range(limit, limit + step * _LONGEST_DROPPED_LINE, step)
    line_starts = (at for at in nearby if data[at - 1] == 0x0A)
    return next(line_starts, 0) or next((at for at in nearby[:4] if data[at] & 0xC0 != 0x80), limit)


def _redacted_part(text: str, start: int, end: int, removals: Removals) -> str:
    edits = [
        Edit(max(edit.start - start, 0), edit.end - start, edit.text)
        for edit in removals(text)
        if edit.start < end and edit.end > start
    ]
    return edited(text[start:end], edits)


class Transcript:
    """Holds twice what it keeps of each end, because half a secret can only be told from its other half."""

    def __init__(self) -> None:
        self._head = b""
        self._tail = bytearray()
        self.size = 0

    def add(self, chunk: bytes) -> None:
        self._head += chunk[: KEPT_BYTES - len(self._head)]
        self._tail += chunk[-KEPT_BYTES:]
        del self._tail[:-KEPT_BYTES]
        self.size += len(chunk)

    def holds_near_end(self, words: bytes) -> bool:
        return words in self._tail[-_LONGEST_DROPPED_LINE:]

    def text(self, removals: Removals) -> str:
        if self.size <= KEPT_BYTES:
            return _decoded(self._head)
        head, tail = self._head, bytes(self._tail)
        head_end, tail_start = _cut_near(head, _HALF, -1), _cut_near(tail, _HALF, 1)
        opening, after = _decoded(head[:head_end]), _decoded(head[head_end:])
        before, ending = _decoded(tail[:tail_start]), _decoded(tail[tail_start:])
        left_out = self.size - head_end - (len(tail) - tail_start)
        return on_new_line(
            _redacted_part(opening + after, 0, len(opening), removals),
            note(f"output truncated, {left_out:,} of {self.size:,} bytes left out here")
            + "\n"
            + _redacted_part(before + ending, len(before), len(before + ending), removals),
        )
