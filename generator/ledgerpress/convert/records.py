"""Records, and the small functions with which readers pick them apart and build them."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Record = dict[str, Any]
Records = Iterator[tuple[str, Record]]
"""Pairs of a place and a record. The place follows the file's name in a message: `:12`, or `, record 3`."""

_LONGEST_NAME = 120


def dig(value: Any, *keys: str) -> Any:
    """Returns the value under these keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def objects_in(value: Any) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def joined(*parts: Any) -> str:
    """Joins texts into lines, leaving out a message that a later text repeats, as in `Error: MESSAGE`."""
    texts = [str(part).strip("\r\n").rstrip() for part in parts if part is not None and str(part).strip()]
    return "\n".join(
        text
        for index, text in enumerate(texts, 1)
        if not any(_opens_with(later, text) for later in texts[index:])
    )


def _opens_with(later: str, text: str) -> bool:
    before, found, _ = later.strip().partition(text.strip())
    return bool(found) and bool(re.fullmatch(r"([\w.$]+: )?", before))


def present(**fields: Any) -> Record:
    """Returns those of the fields that have a value."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def result(passed: Any, *, goal: Any, task: Any, why: str = "", **more: Any) -> Record:
    """Builds a record under our own field names."""
    return {"goal": goal, "task": task, "passed": passed, "why": why} | present(**more)


def short_name(text: str) -> str:
    """Shortens a long text to a name, with a digest so that different texts get different names."""
    words = " ".join(text.split())
    if len(words) <= _LONGEST_NAME:
        return words
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:8]
    return f"{words[: _LONGEST_NAME - 10]}… {digest}"


def name_of_file(path: Path) -> str:
    return path.name.removesuffix(".gz").removesuffix(".json")
