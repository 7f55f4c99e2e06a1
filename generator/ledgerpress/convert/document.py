"""A JSON file, read whole if it is small and streamed through ijson if it is not."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ijson

from ledgerpress.convert import limits
from ledgerpress.convert.json_stream import streamed_items, streamed_outline
from ledgerpress.convert.json_text import cut_off, parsed
from ledgerpress.convert.reading import Record, Records, dig
from ledgerpress.convert.text import head_of
from ledgerpress.errors import InputError

STREAMED_FROM = 4 << 20


class Document:
    """`outline` is the document, though in a big one each list is cut short."""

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
            # Dropped first, since it may be nearly as big.
            self.outline = None
            self.outline, self._is_streamed = parsed(text, self._path), False
        return self.outline

    def items(self, *keys: str) -> Iterator[Any]:
        """Every item of the list under these keys."""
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
            elif item is not None:
                raise InputError(f"{self._path}{place}: not a JSON object. Each result must be one.")

    def first(self, *keys: str) -> Record:
        """The first record of the list under these keys, or an empty one."""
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
