"""Text as a reader would see it, with a way back to the positions in the text as it is stored."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

# UTF-16 that is read as UTF-8 has a NUL beside each letter. Python and pytest print a NUL as \x00 and #x00.
FILLER = r"\x1b\[[0-9;]{0,40}+[mK]|\x00|(?:\\{1,4}+|#)x00"
_FILLER = re.compile(FILLER)
_JSON_ESCAPE = re.compile(
    r'\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|["\\/bfnrt])'
)


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def edited(text: str, edits: Iterable[Edit]) -> str:
    """Returns the text with the edits made. They must be in order, and must not overlap."""
    pieces, position = [], 0
    for edit in edits:
        pieces += [text[position : edit.start], edit.text]
        position = edit.end
    return "".join([*pieces, text[position:]])


class View:
    """`text` is `stored` with each match of the pattern replaced by its meaning."""

    def __init__(self, stored: str, pattern: re.Pattern[str], meaning: Callable[[str], str]) -> None:
        self._stored, self._pattern, self._meaning = stored, pattern, meaning
        self.text = pattern.sub(lambda match: meaning(match[0]), stored)

    @cached_property
    def _shifts(self) -> tuple[list[int], list[int]]:
        """The positions in `text` that follow a match, and how much further on each is as stored."""
        positions, shifts = [0], [0]
        for match in self._pattern.finditer(self._stored):
            shifts.append(shifts[-1] + len(match[0]) - len(self._meaning(match[0])))
            positions.append(match.end() - shifts[-1])
        return positions, shifts

    def stored_at(self, position: int) -> int:
        positions, shifts = self._shifts
        return position + shifts[bisect_right(positions, position) - 1]


def has_filler(text: str) -> bool:
    return "\x1b" in text or "\0" in text or "x00" in text


def without_filler(text: str) -> View:
    """Drops colour codes and NULs, which a reader does not see or reads past."""
    return View(text, _FILLER, lambda filler: "")


@lru_cache(1024)
def _escaped_character(escape: str) -> str:
    return str(json.loads(f'"{escape}"'))


def unescaped(json_text: str) -> View:
    return View(json_text, _JSON_ESCAPE, _escaped_character)
