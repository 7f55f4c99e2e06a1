"""Finding the intent and the receipt that a ledger holds for a --key."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ledgerpress.append.record.request import top_level_keys
from ledgerpress.ledger.segments import read_blocks
from ledgerpress.model.entries import Control, Intent, Row
from ledgerpress.model.rules import FieldMapping


class KeyState(NamedTuple):
    intent_in: Path | None = None
    receipt: Row | Control | None = None


def _plain_part(text: str) -> bytes:
    """Returns the text's longest run of characters that no JSON writer escapes."""
    return max(re.findall(r"[A-Za-z0-9_.: -]+", text), key=len, default="").encode()


def _lines_with(segment: Path, needle: bytes, field_names: list[bytes]) -> Iterator[bytes]:
    def matches(text: bytes) -> bool:
        return needle in text and any(name in text for name in field_names)

    for block in filter(matches, read_blocks(segment)):
        yield from filter(matches, block.removesuffix(b"\n").split(b"\n"))


def key_state(key: str, segments: Sequence[Path], mapping: FieldMapping) -> KeyState:
    """Searches the ledger's bytes for the key, and parses the lines that hold it as the site does."""
    field_names = [_plain_part(name) for name in top_level_keys(mapping, ("intent", "receipt"))]
    state, mapper = KeyState(), None
    for segment in segments:
        for line in _lines_with(segment, _plain_part(key), field_names):
            # These are slow to load, and a new key seldom gets this far.
            from ledgerpress.ledger.decode import decode_line
            from ledgerpress.ledger.fields import RowMapper

            mapper = mapper or RowMapper(mapping)
            value = decode_line(line)
            entry = mapper.entry(0, value) if isinstance(value, dict) else None
            if isinstance(entry, Intent) and entry.key == key:
                state = KeyState(segment)
            elif isinstance(entry, Row | Control):
                result = entry.result if isinstance(entry, Control) else entry
                if result.receipt == key:
                    return state._replace(receipt=entry)
    return state
