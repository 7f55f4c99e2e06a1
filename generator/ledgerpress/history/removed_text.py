"""Finds out whether a superseded snapshot's figures quote text that has since left the ledger.

A password has no known shape. All that shows one was removed by hand is that the ledger no longer holds it.
"""

import json
import mmap
import re
from collections.abc import Iterator
from pathlib import Path

from ledgerpress.model.published.figures import FiguresDocument

# A piece ends wherever a signature masks or shortens text, and at what some JSON writers escape.
_PIECE = re.compile(r"""[^\s"'\\/<>&…]{4,}""")
_MASK = re.compile(r"<[a-z]+>|^\([a-z ]+\)$")
_KEYED_BY_NAME = ("goals", "agents", "runs", "tasks")


def _quoted_texts(value: object, key: str = "") -> Iterator[str]:
    """Yields the failures' signatures, and the names of goals, tasks, agents and runs."""
    if isinstance(value, dict):
        yield from value if key in _KEYED_BY_NAME else ()
        for name, member in value.items():
            if key or name not in ("about", "rules"):
                yield from _quoted_texts(member, name)
    elif isinstance(value, list):
        for item in value:
            yield from _quoted_texts(item, key)
    elif isinstance(value, str) and key in ("text", "goal", "task", "agent", "run"):
        yield value


def _pieces(figures: FiguresDocument) -> set[str]:
    return {piece for text in set(_quoted_texts(figures)) for piece in _PIECE.findall(_MASK.sub(" ", text))}


def quotes_removed_text(frozen: FiguresDocument, today: FiguresDocument, raw_file: Path) -> bool:
    # Today's figures account for nearly every piece, which spares a search of the whole ledger for each.
    pieces = _pieces(frozen) - _pieces(today)
    if not pieces or not raw_file.stat().st_size:
        return bool(pieces)
    with raw_file.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as ledger:
        return any(all(ledger.find(spelling) < 0 for spelling in _spellings(piece)) for piece in pieces)


def _spellings(piece: str) -> set[bytes]:
    return {piece.encode(errors="replace"), json.dumps(piece)[1:-1].encode()}
