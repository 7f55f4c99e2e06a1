"""A JSON file, read whole if it is small and streamed through ijson if it is not."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ijson

from ledgerpress.convert import limits
from ledgerpress.convert.json_stream import streamed_items, streamed_outline
from ledgerpress.convert.records import Record, Records, dig, objects_in
from ledgerpress.convert.text import head_of, refuse_merge_conflict
from ledgerpress.errors import InputError
from ledgerpress.ledger.decode import SyntaxFault, json_integer, syntax_fault

STREAMED_FROM = 4 << 20

# NaN and Infinity are null, as they are when streamed, so that a file's size changes none of its rows.
_DECODER = json.JSONDecoder(parse_int=json_integer, parse_constant=lambda name: None)
_REMEDIES = {
    SyntaxFault.BACKSLASH: "Double each backslash in a string.",
    SyntaxFault.CONTROL: "Write a line break or tab in a string as \\n or \\t.",
}
_SPACE = re.compile(r"[\s\ufeff]*")


class Document:
    """`outline` is the parsed document, except that each list of a streamed one is cut short."""

    def __init__(self, path: Path) -> None:
        self._path = path
        head = head_of(path, STREAMED_FROM)
        self._is_streamed = len(head) >= STREAMED_FROM
        self.outline = self._streamed_outline() if self._is_streamed else parsed(head, path)

    def whole(self) -> Any:
        if self._is_streamed:
            text = head_of(self._path, limits.PIECE_BYTES + 1)
            if len(text) > limits.PIECE_BYTES:
                raise limits.too_long(
                    str(self._path),
                    "JSON that cannot be streamed",
                    "Check that it is one valid JSON value with its results in a list, or use JSON Lines",
                )
            # The outline may be nearly as big as the document, so it is freed first.
            self.outline = None
            self.outline, self._is_streamed = parsed(text, self._path), False
        return self.outline

    def items(self, *keys: str) -> Iterator[Any]:
        """Yields every item of the list under these keys."""
        if self._is_streamed:
            yield from streamed_items(self._path, keys)
        elif isinstance(found := dig(self.outline, *keys), list):
            yield from found

    def records(self, *keys: str) -> Records:
        within = f" of '{'.'.join(keys)}'" if keys else ""
        for number, item in enumerate(self.items(*keys), 1):
            place = f", record {number}{within}"
            if isinstance(item, dict):
                yield place, item
            elif item and item == objects_in(item):
                # A list of lists, such as one for each trial.
                yield from ((f"{place}, item {index}", each) for index, each in enumerate(item, 1))
            elif item is not None:
                raise InputError(f"{self._path}{place}: not a JSON object. Each result must be one.")

    def has(self, *keys: str) -> bool:
        """Whether the document is an object with all of these keys."""
        return isinstance(self.outline, dict) and self.outline.keys() >= set(keys)

    def first(self, *keys: str) -> Record:
        """Returns the first record of the list under these keys, or an empty one."""
        found = dig(self.outline, *keys)
        return found[0] if isinstance(found, list) and found and isinstance(found[0], dict) else {}

    def _streamed_outline(self) -> Any:
        try:
            return streamed_outline(self._path)
        except (ijson.JSONError, ValueError, OverflowError) as error:
            if "premature EOF" in str(error):
                raise cut_off(self._path) from None
        # The standard library either names the line at fault, or reads what ijson cannot.
        return self.whole()


def parsed(text: str, path: Path | str) -> Any:
    """Parses one JSON value, or returns a list where several follow one another, as jq writes them."""
    values: list[Any] = []
    end = _skip_space(text, 0)
    try:
        while end < len(text) or not values:
            value, end = _DECODER.raw_decode(text, end)
            values.append(value)
            end = _skip_space(text, end)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be read. Flatten its records.") from None
    except json.JSONDecodeError as error:
        if isinstance(path, Path):
            refuse_merge_conflict(path)
        if error.pos >= len(text.rstrip()) or syntax_fault(error) is SyntaxFault.CUT_OFF:
            raise cut_off(path) from None
        raise InputError(
            f"{path}:{error.lineno}: not valid JSON at column {error.colno}. {_remedy(text, error)}"
        ) from None
    if len(values) == 1:
        return values[0]
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _skip_space(text: str, start: int) -> int:
    match = _SPACE.match(text, start)
    return match.end() if match else start


def _remedy(text: str, error: json.JSONDecodeError) -> str:
    here = text[error.pos : error.pos + 40]
    if re.match(r",?\s*[\]}]", here):
        return "Remove the comma before the closing bracket."
    if here.startswith("```"):
        return "Remove the Markdown fence around it."
    if here.startswith(("//", "/*", "#")):
        return "Remove the comment: JSON has none."
    if here.startswith(("'", "True", "False", "None")):
        return "This looks like printed Python. Write it with json.dump."
    return _REMEDIES.get(syntax_fault(error), "Check the quotes and commas there.")


def cut_off(path: Path | str) -> InputError:
    return InputError(f"{path} is cut off before its JSON ends. Wait for its writer, or get a whole copy.")
