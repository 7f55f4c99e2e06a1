"""Text as a reader would see it, with a way back to the positions in the text as it is stored."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from typing import NamedTuple

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]{0,40}+[mK]")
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
        edits = [Edit(*match.span(), meaning(match[0])) for match in pattern.finditer(stored)]
        self.text = edited(stored, edits)
        self._positions, self._shifts = [0], [0]
        for edit in edits:
            shift = self._shifts[-1] + edit.end - edit.start - len(edit.text)
            self._positions.append(edit.end - shift)
            self._shifts.append(shift)

    def stored_at(self, position: int) -> int:
        return position + self._shifts[bisect_right(self._positions, position) - 1]


def without_colours(text: str) -> View:
    return View(text, _COLOUR_CODE, lambda code: "")


def unescaped(json_text: str) -> View:
    return View(json_text, _JSON_ESCAPE, lambda escape: json.loads(f'"{escape}"'))
