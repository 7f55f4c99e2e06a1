"""A JSON file, read whole if it is small and streamed through ijson if it is not."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ijson

from ledgerpress.errors import InputError
from ledgerpress.formats.reading import Record, Records, dig
from ledgerpress.formats.text import head_of, refuse_merge_conflict, text_chunks
from ledgerpress.ledger.decode import DECODER

STREAMED_FROM = 4 << 20
_OUTLINE_ITEMS = 50
_SPACE = re.compile(r"[\s\ufeff]*")
_STRING_OR_CONSTANT = re.compile(r'("(?:[^"\\]++|\\.)*+")|("|NaN|-?Infinity)', re.DOTALL)


class Document:
    """`outline` is the document, though in a big one each list is cut short."""

    def __init__(self, path: Path) -> None:
        self._path = path
        head = head_of(path, STREAMED_FROM)
        self._is_streamed = len(head) >= STREAMED_FROM
        self.outline = self._streamed_outline() if self._is_streamed else parsed(head, path)

    def whole(self) -> Any:
        return parsed("".join(text_chunks(self._path)), self._path) if self._is_streamed else self.outline

    def items(self, *keys: str) -> Iterator[Any]:
        """Every item of the list under these keys."""
        if self._is_streamed:
            yield from ijson.items(_Stream(self._path), ".".join([*keys, "item"]), use_float=True)
        elif isinstance(found := dig(self.outline, *keys), list):
            yield from found

    def records(self, *keys: str) -> Records:
        for number, item in enumerate(self.items(*keys), 1):
            place = f", record {number}" + (f" of '{'.'.join(keys)}'" if keys else "")
            if isinstance(item, dict):
                yield place, item
            elif item is not None:
                raise InputError(f"{self._path}{place}: not a JSON object. Each result must be one.")

    def first(self, *keys: str) -> Record:
        """The first record of the list under these keys, or an empty one."""
        found = dig(self.outline, *keys)
        return found[0] if isinstance(found, list) and found and isinstance(found[0], dict) else {}

    def _streamed_outline(self) -> Any:
        try:
            return _outline(ijson.basic_parse(_Stream(self._path), use_float=True))
        except (ijson.JSONError, ValueError, OverflowError) as error:
            if "premature EOF" in str(error):
                raise _cut_off(self._path) from None
        # The standard library either names the line at fault, or reads what ijson cannot.
        whole = self.whole()
        self._is_streamed = False
        return whole


def _outline(events: Iterator[tuple[str, Any]]) -> Any:
    builder = ijson.ObjectBuilder()
    skipped_depth = 0
    sizes: list[int | None] = [None]
    for event, value in events:
        opens, closes = event.startswith("start_"), event.startswith("end_")
        size = sizes[-1]
        if skipped_depth or (size == _OUTLINE_ITEMS and not closes):
            skipped_depth += opens - closes
            continue
        builder.event(event, value)
        if closes:
            sizes.pop()
        elif size is not None:
            sizes[-1] = size + 1
        if opens:
            sizes.append(0 if event == "start_array" else None)
    return builder.value


class _Stream:
    """The text as a file for ijson, with null for NaN and Infinity, which Python writes and ijson refuses."""

    def __init__(self, path: Path) -> None:
        self._chunks = self._mended(path)

    def read(self, size: int) -> bytes:
        return next(self._chunks, "").encode() if size else b""

    @staticmethod
    def _mended(path: Path) -> Iterator[str]:
        held = ""
        for chunk in text_chunks(path):
            text = held + chunk
            cut = _last_comma_outside_strings(text)
            text, held = text[:cut], text[cut:]
            if text:
                yield _without_constants(text)
        if held:
            yield _without_constants(held)


def _last_comma_outside_strings(text: str) -> int:
    """`text` starts outside a string. 0 if there is no such comma."""
    bare = text.replace("\\\\", "__").replace('\\"', "__")
    end, quotes = len(bare), bare.count('"')
    while (comma := bare.rfind(",", 0, end)) > 0:
        quotes -= bare.count('"', comma, end)
        if quotes % 2 == 0:
            return comma
        end = bare.rfind('"', 0, comma)
        quotes -= 1
    return 0


def _without_constants(text: str) -> str:
    if "NaN" not in text and "Infinity" not in text:
        return text
    return _STRING_OR_CONSTANT.sub(lambda match: match[0] if match[0][0] == '"' else "null", text)


def parsed(text: str, path: Path | str) -> Any:
    """One JSON value, or a list of them where several follow one another, as jq writes them."""
    values: list[Any] = []
    end = _skip_space(text, 0)
    try:
        while end < len(text) or not values:
            value, end = DECODER.raw_decode(text, end)
            values.append(value)
            end = _skip_space(text, end)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be read. Flatten its records.") from None
    except json.JSONDecodeError as error:
        if isinstance(path, Path):
            refuse_merge_conflict(path)
        if error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated string"):
            raise _cut_off(path) from None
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
    if error.msg.startswith("Invalid \\"):
        return "Double each backslash in a string."
    if error.msg.startswith("Invalid control"):
        return "Write a line break or tab in a string as \\n or \\t."
    return "Check the quotes and commas there."


def _cut_off(path: Path | str) -> InputError:
    return InputError(f"{path} is cut off before its JSON ends. Wait for its writer, or get a whole copy.")
