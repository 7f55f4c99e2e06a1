"""Finding our table in a TOML file, however an editor saved it."""

import re
import tomllib
from pathlib import Path
from typing import Any

from ledgerpress.errors import InputError
from ledgerpress.model.table import Table
from ledgerpress.system.text import decoded


def own_table(path: Path, data: bytes) -> Table | None:
    text = decoded(data).text
    if path.name != "pyproject.toml":
        return Table(_parse(path, text), str(path))
    # Another tool's faults in the same file are not ours to report.
    if "ledgerpress" not in text:
        return None
    tools = Table(_parse(path, text), str(path)).table("tool")
    return tools.table("ledgerpress") if "ledgerpress" in tools.values else None


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the file's permissions.") from None


def _parse(path: Path, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. {_likely_remedy(text)}") from None


def _likely_remedy(text: str) -> str:
    if re.search(r"\r(?!\n)", text):
        return "Its lines end with CR alone. Save it with LF or CRLF line endings."
    if re.search("^```", text, re.MULTILINE):
        return "Remove the ``` lines that were pasted with it."
    if "\N{NO-BREAK SPACE}" in text:
        return "It holds a no-break space, as pasted text often does. Type the spaces again."
    return "Text goes in straight quotes, and in 'single quotes' if it holds a backslash."
